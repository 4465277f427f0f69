// The nodes: their names, their numbers and their edges.

import { state } from "../scripts/state.js";
import { float, floats, integer, integers, listAt, remembered, starts, tables } from "./tables.js";

/** @typedef {{item: number, entry: number}} Spot A node or group, and one entry if it has many. */

// As in node_table.py.
export const FLAG = { leaf: 1, weight: 2, plain: 4, gradient: 8, loose: 16 };

/** @param {number} item @returns {Spot} */
export const spot = (item, entry = 0) => ({ item, entry });
/** @param {number} item */
export const isNode = (item) => item < tables.nodes.names.length;
/** @param {number} item @param {number} flag */
export const has = (item, flag) => isNode(item) && (integer(tables.nodes.flags, item) & flag) > 0;
/** @param {number} item */
export const shapeOf = (item) =>
  (tables.nodes.arrays[item] ?? tables.groups.sheets[item])?.shape ?? [];
/** Such as the 2 of x·2. @param {number} item */
export const isPlainNumber = (item) => has(item, FLAG.plain) && !shapeOf(item).length;
/** @param {number[]} shape */
export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/** @param {number} entry @param {number[]} shape */
export const coordinates = (entry, shape) =>
  shape.map((size, axis) => Math.floor(entry / sizeOf(shape.slice(axis + 1))) % size);
/** @param {number[]} place @param {number[]} shape */
export const entryAt = (place, shape) => place.reduce((sum, i, axis) => sum * shape[axis] + i, 0);

/** @param {number} item */
export const nameOf = (item) =>
  tables.nodes.names[item] ?? tables.groups.names[item - tables.nodes.names.length];
/** The name as it stands in a formula. @param {number} item */
export const tightName = (item) => (has(item, FLAG.loose) ? `(${nameOf(item)})` : nameOf(item));

/** Such as W[0, 3]. @param {Spot} at @param {(number | string)[]} [place] */
export function entryName({ item, entry }, place = coordinates(entry, shapeOf(item))) {
  return place.length ? `${tightName(item)}[${place.join(", ")}]` : tightName(item);
}

/** A sheet's entry is a node of its own, or −1 if it is not in the graph. @param {Spot} at */
export function resolved(at) {
  const sheet = tables.groups.sheets[at.item];
  return sheet ? spot(integer(sheet.cells, at.entry)) : at;
}

/** The node's number in `state.numbers`. @param {number} node */
export const liveNumber = (node) => integer(tables.nodes.numbers, node);

/**
 * An entry's value or gradient, after any edit. It is null if there is none in the page.
 * @param {"values" | "gradients"} which @param {Spot} at
 */
export function read(which, at) {
  const { item, entry } = resolved(at);
  if (item < 0 || (which === "gradients" && !has(item, FLAG.gradient))) return null;
  const array = tables.nodes.arrays[item];
  if (array) return array[which] && float(array[which], entry);
  if (!state.numbers || has(item, FLAG.plain)) return float(tables.nodes[which], item);
  return state.numbers[which === "values" ? "value" : "gradient"](liveNumber(item));
}

/**
 * Every entry's gradient, with 0 where there is none. It is null if the page leaves them out.
 * @param {number} item
 */
export function gradientsOf(item) {
  const array = tables.nodes.arrays[item];
  if (array) return array.gradients && floats(array.gradients);
  const length = sizeOf(shapeOf(item));
  return Float64Array.from({ length }, (_, entry) => read("gradients", spot(item, entry)) ?? 0);
}

/** @param {number} node */
export const operandsOf = (node) => listAt(tables.edges.counts, tables.edges.sources, node);
/** Edges are numbered node by node. @param {number} node */
export const firstEdge = (node) => starts(tables.edges.counts)[node];
/** @param {number} edge @returns {import("./tables.js").Way | undefined} */
export const wayOf = (edge) => tables.edges.ways[integer(tables.edges.wayOf, edge)];

/** For each node its first use, and for each edge its node and the next use of the same source. */
const useLists = remembered((/** @type {typeof tables.edges} */ { counts, sources }) => {
  const first = new Int32Array(tables.nodes.names.length).fill(-1);
  const [next, users] = [new Int32Array(sources[1]), new Int32Array(sources[1])];
  const [from, begins] = [integers(sources), starts(counts)];
  for (let node = counts[1] - 1; node >= 0; node--) {
    for (let edge = begins[node + 1] - 1; edge >= begins[node]; edge--) {
      [users[edge], next[edge], first[from[edge]]] = [node, first[from[edge]], edge];
    }
  }
  return { first, next, users };
});

/** Each edge on which an op took this node, in forward order. @param {number} node */
export function usesOf(node) {
  const { first, next, users } = useLists(tables.edges);
  const found = [];
  for (let edge = first[node]; edge >= 0; edge = next[edge]) {
    found.push({ edge, user: users[edge], position: edge - firstEdge(users[edge]) });
  }
  return found;
}

/** The position that stands for an op's result. */
export const RESULT = -1;

/**
 * A formula, with each gap filled in.
 * @template Filling
 * @param {string} formula @param {(position: number) => Filling} fill
 */
export const filled = (formula, fill) =>
  formula.split(/[\ue000\ue001]/).map((piece, i) => (i % 2 ? fill(Number(piece)) : piece));

/** The position of the operand that is the whole formula, or else null. @param {string} formula */
export function loneGap(formula) {
  const found = /^\ue000(-?\d+)\ue001$/.exec(formula);
  return found && Number(found[1]);
}

/**
 * How a node was made. It is empty for a leaf.
 * @template Filling
 * @param {number} node @param {(operand: number) => Filling} fill
 */
export function definitionOf(node, fill) {
  const operands = operandsOf(node);
  if (!operands.length) return [];
  const text = tables.edges.texts[integer(tables.edges.definitions, node)];
  return filled(text, (position) => fill(operands[position]));
}
