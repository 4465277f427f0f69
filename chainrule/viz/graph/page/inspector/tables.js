// The tables that feature.py packed. They are unpacked when a reader first looks inside.

import { data } from "../scripts/data.js";
import { unpack } from "./packing.js";

/**
 * @import { Place } from "./packing.js"
 *
 * @typedef {[strides: number[], table: Place | null]} Index As in explain/terms.py.
 * @typedef {[words: string, about: number, silences: boolean]} Zero As in explain/patterns.py.
 * @typedef {[Place, Index][]} Factors
 * @typedef {{sizes: number[], operands: Record<number, Index>, factors: Factors,
 *   across: Factors[]}} Grid
 *
 * @typedef {object} Way How a gradient goes back along an edge. See edge_table.py.
 * @property {string} op
 * @property {string} formula The local gradient, with gaps for names. It may be empty.
 * @property {Zero} zero
 * @property {boolean} [kink]
 * @property {string} [rule] The rule for whole arrays.
 * @property {Grid} [terms]
 * @property {[Place, Zero]} [ignored] The entries that are masked.
 * @property {string} [unsplit] Why it has no terms.
 * @property {Place | null} [sent] What they would add up to.
 *
 * @typedef {object} Tables
 * @property {Record<"numbers" | "flags" | "values" | "gradients", Place> & {
 *   names: string[], paths: Record<number, string>, output: number,
 *   arrays: Record<number, {shape: number[], values: Place | null, gradients: Place | null}>,
 *   leftovers: Record<number, Place | null>, usesLeftOut: Record<number, number>}} nodes
 * @property {Record<"definitions" | "counts" | "sources" | "wayOf" | "locals", Place> & {
 *   texts: string[], ways: Way[]}} edges
 * @property {Record<"counts" | "children" | "parents", Place> & {root: number, names: string[],
 *   states: Record<number, [sign: string, nodes: number[]]>,
 *   sheets: Record<number, {shape: number[], cells: Place, note: string}>}} groups
 * @property {Record<"pictureOf" | "counts" | "sources", Place> & {
 *   pictures: string[], textWidth: number}} maps
 * @property {number[]} boxes The item that each box of the picture opens, or −1.
 * @property {Record<"positive" | "negative", string> & {faintest: number}} colours
 * @property {boolean} backward
 * @property {string} leftOut
 */

export const tables = /** @type {Tables} */ ({});
let pools = { integers: new Int32Array(), floats: new Float64Array() };
/** @type {Promise<void> | undefined} */
let loading;

export function load() {
  loading ??= unpack(/** @type {string} */ (data.inspector)).then((found) => {
    Object.assign(tables, found.tables);
    pools = found;
  });
  return loading;
}

/** @param {Place} place */
export const integers = ([start, length]) => pools.integers.subarray(start, start + length);
/** @param {Place} place */
export const floats = ([start, length]) => pools.floats.subarray(start, start + length);
/** @param {Place} place @param {number} i */
export const integer = (place, i) => pools.integers[place[0] + i];
/** @param {Place} place @param {number} i */
export const float = (place, i) => pools.floats[place[0] + i];

/**
 * A function that works a thing out once for each key.
 * @template Key, Thing
 * @param {(key: Key) => Thing} make
 * @returns {(key: Key) => Thing}
 */
export function remembered(make) {
  const known = new Map();
  return (key) => {
    if (!known.has(key)) known.set(key, make(key));
    return known.get(key);
  };
}

/** Where each of several lists starts, given their lengths, if they lie one after another. */
export const starts = remembered((/** @type {Place} */ counts) => {
  const found = new Int32Array(counts[1] + 1);
  for (const [i, count] of integers(counts).entries()) found[i + 1] = found[i] + count;
  return found;
});

/** The `i`th of those lists. @param {Place} counts @param {Place} all @param {number} i */
export const listAt = (counts, all, i) =>
  i < counts[1] ? [...integers(all).subarray(starts(counts)[i], starts(counts)[i + 1])] : [];
