// The terms whose sum is the gradient of one entry. Python gave every number and every index map.

import { state } from "../scripts/state.js";
import { firstEdge, liveNumber, RESULT, read, sizeOf, spot, usesOf, wayOf } from "./graph.js";
import { float, integer, integers, tables } from "./tables.js";

/**
 * @import { Spot } from "./graph.js"
 * @import { Factors, Grid, Index, Way } from "./tables.js"
 *
 * @typedef {object} Term
 * @property {number} user The node that sends it.
 * @property {number} position Where the entry's own node stands among that node's operands.
 * @property {Way} way
 * @property {number[]} point Its place in the way's grid, if there is one.
 * @property {number | null} upstream Null, as `local` is, for a term that stands for many.
 * @property {number | null} local
 * @property {number | null} product Null if the page does not hold it.
 */

/** @param {Index} index @param {number[]} point */
function follow([strides, table], point) {
  let offset = 0;
  for (let axis = 0; axis < point.length; axis++) offset += strides[axis] * point[axis];
  return table ? integer(table, offset) : offset;
}

/**
 * The entry that a term reads of one of its op's operands, or of its result.
 * @param {Pick<Term, "user" | "way" | "point">} term @param {number} position
 */
export function spotIn({ user, way, point }, position) {
  const node =
    position === RESULT ? user : integer(tables.edges.sources, firstEdge(user) + position);
  return spot(node, way.terms ? follow(way.terms.operands[position], point) : 0);
}

/**
 * Every point of a grid that leads to this entry of an operand.
 * @param {Grid} grid @param {number} position @param {number} entry
 */
function* pointsOf({ sizes, operands }, position, entry) {
  const [strides, table] = operands[position];
  const offsets = table ? [] : [entry];
  const listed = table ? integers(table) : new Int32Array();
  for (let at = listed.indexOf(entry); at >= 0; at = listed.indexOf(entry, at + 1))
    offsets.push(at);
  const axes = [...sizes.keys()];
  const fixed = axes.filter((axis) => strides[axis]).sort((a, b) => strides[b] - strides[a]);
  const free = axes.filter((axis) => !strides[axis]).reverse();
  const count = sizeOf(free.map((axis) => sizes[axis]));
  const tabled = Object.values(operands).filter((index) => index[1]);
  for (let offset of offsets) {
    const point = sizes.map(() => 0);
    for (const axis of fixed) {
      point[axis] = Math.floor(offset / strides[axis]);
      offset %= strides[axis];
    }
    if (offset || fixed.some((axis) => point[axis] >= sizes[axis])) continue;
    for (let left = count; left > 0; left--) {
      // A filter's weight that meets the padding makes no term.
      if (tabled.every((index) => follow(index, point) >= 0)) yield [...point];
      // Count on, as an odometer does.
      for (const axis of free) {
        point[axis] = (point[axis] + 1) % sizes[axis];
        if (point[axis]) break;
      }
    }
  }
}

/** @param {Grid} grid @param {number[]} point @param {number} entry The input's, at that point. */
function localAt({ operands, factors, across }, point, entry) {
  const product = (/** @type {Factors} */ each) =>
    each.reduce((all, [numbers, index]) => all * float(numbers, follow(index, point)), 1);
  if (!across.length || follow(operands[RESULT], point) === entry) return product(factors);
  return across.reduce((sum, each) => sum + product(each), 0);
}

/** @param {Spot} at An entry of a node. */
export function termsOf(at) {
  /** @type {Term[]} */
  const terms = [];
  const isNan = Number.isNaN(read("gradients", at));
  for (const { edge, user, position } of usesOf(at.item)) {
    const way = wayOf(edge);
    if (!way) continue;
    if (way.unsplit) {
      const product = way.sent ? float(way.sent, at.entry) : null;
      terms.push({ user, position, way, point: [], upstream: null, local: null, product });
      continue;
    }
    for (const point of way.terms ? pointsOf(way.terms, position, at.entry) : [[]]) {
      const upstream = read("gradients", spotIn({ user, way, point }, RESULT)) ?? 0;
      const local = way.terms
        ? localAt(way.terms, point, at.entry)
        : (state.numbers?.local(liveNumber(user), position) ?? float(tables.edges.locals, edge));
      // If 0 × inf left no nan in the gradient, then Python found that the zero wins.
      const product = !isNan && (upstream === 0 || local === 0) ? 0 : upstream * local;
      terms.push({ user, position, way, point, upstream, local, product });
    }
  }
  return terms;
}

/** @param {Term[]} terms */
export const total = (terms) => terms.reduce((sum, { product }) => sum + (product ?? 0), 0);

/** Whether the terms in the page are all that there is to this gradient. @param {Spot} at */
export const isWhole = ({ item }) =>
  !(item in tables.nodes.leftovers || item in tables.nodes.usesLeftOut);

/** Whether the op has no derivative here, so that its slope is a convention. @param {Term} term */
export function isAtKink({ user, position, way }) {
  return state.numbers
    ? state.numbers.convention(liveNumber(user), position) === "kink"
    : Boolean(way.kink);
}
