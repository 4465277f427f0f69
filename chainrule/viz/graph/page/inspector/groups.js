// Groups of nodes: what lies in them, what they read and hand on, and where a node lies.

import { FLAG, has, isNode, isPlainNumber, operandsOf, usesOf } from "./graph.js";
import { integer, listAt, remembered, tables } from "./tables.js";

/** Of a sheet, this many Values or fewer are listed one by one, unless they are all of it. */
const FEW_CELLS = 40;

/** @param {number} group */
export const childrenOf = (group) =>
  listAt(tables.groups.counts, tables.groups.children, group - tables.nodes.names.length);
/** @param {number} item */
export const parentOf = (item) => integer(tables.groups.parents, item);

/** The groups that an item lies in, outermost first. @param {number} item */
export function placeOf(item) {
  const found = [];
  for (let outer = parentOf(item); outer >= 0; outer = parentOf(outer)) found.unshift(outer);
  return found;
}

/**
 * A function that tells these items apart by a group that each lies in, such as step 3; or by −1.
 * @param {number[]} items
 */
export function contextsOf(items) {
  const places = [...new Set(items.map(parentOf))].map((at) =>
    at < 0 ? [] : [...placeOf(at), at],
  );
  const depth = places[0]?.findIndex((group, i) => places.some((other) => other[i] !== group));
  return (/** @type {number} */ item) => {
    return placeOf(item)[depth < 0 ? places[0].length : depth] ?? -1;
  };
}

/** Every node in a group, at any depth. */
export const nodesIn = remembered((/** @type {number} */ group) => {
  const waiting = [group];
  /** @type {number[]} */
  const nodes = [];
  for (const item of waiting) {
    if (isNode(item)) nodes.push(item);
    else for (const child of childrenOf(item)) waiting.push(child);
  }
  return nodes;
});

/** The nodes of a group that are used outside it. */
export const exitsOf = remembered((/** @type {number} */ group) => {
  const inside = new Set(nodesIn(group));
  const { output, usesLeftOut } = tables.nodes;
  return nodesIn(group).filter(
    (node) =>
      node === output || node in usesLeftOut || usesOf(node).some(({ user }) => !inside.has(user)),
  );
});

/** What a group reads from outside: its weights and its other inputs, as sheets where they can be. */
export const readsOf = remembered((/** @type {number} */ group) => {
  const inside = new Set(nodesIn(group));
  const isRoot = group === tables.groups.root;
  const sources = isRoot
    ? [...tables.nodes.names.keys()].filter((node) => has(node, FLAG.leaf))
    : [...new Set(nodesIn(group).flatMap(operandsOf))].sort((a, b) => a - b);
  const outside = sources.filter((node) => !inside.has(node) && !isPlainNumber(node));
  const counts = new Map();
  for (const node of outside) counts.set(parentOf(node), (counts.get(parentOf(node)) ?? 0) + 1);
  const listed = (/** @type {number} */ node) => {
    const [sheet, count] = [parentOf(node), counts.get(parentOf(node))];
    if (!(sheet in tables.groups.sheets)) return node;
    return count > FEW_CELLS || count === childrenOf(sheet).length ? sheet : node;
  };
  const [weights, inputs] = [true, false].map((wanted) => [
    ...new Set(outside.filter((node) => has(node, FLAG.weight) === wanted).map(listed)),
  ]);
  return { weights, inputs };
});
