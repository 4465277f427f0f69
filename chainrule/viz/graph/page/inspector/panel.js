// What the side panel says of the place where the reader is.

import { element } from "../scripts/dom.js";
import { number } from "../scripts/notation.js";
import {
  definitionOf,
  entryName,
  FLAG,
  has,
  isNode,
  isPlainNumber,
  nameOf,
  operandsOf,
  read,
  resolved,
  shapeOf,
  sizeOf,
  spot,
  tightName,
} from "./graph.js";
import { childrenOf, nodesIn, placeOf, readsOf } from "./groups.js";
import { counted, list, note, span } from "./lists.js";
import { spelledOut } from "./sum.js";
import { integers, tables } from "./tables.js";
import { ANY, backTo, link, trail } from "./trail.js";

/** @import { Spot } from "./graph.js" */

/** @param {Spot} at */
export function titleOf(at) {
  const { item } = resolved(at);
  if (item >= 0 && !shapeOf(item).length) return nameOf(item);
  return sizeOf(shapeOf(at.item)) ? entryName(at) : nameOf(at.item);
}

/** The groups around an item. A sheet opens at the item's own cell. @param {number} item */
function whereabouts(item) {
  const around = placeOf(item).filter((group) => group !== trail.at(-1)?.item);
  const links = around.flatMap((group) => {
    const sheet = tables.groups.sheets[group];
    return [
      " › ",
      link(spot(group, sheet ? integers(sheet.cells).indexOf(item) : ANY), nameOf(group)),
    ];
  });
  const path = tables.nodes.paths[item];
  const words = [
    ...(links.length ? ["In ", ...links.slice(1), ". "] : []),
    ...(path ? [`The model's ${path}.`] : []),
  ];
  return words.length ? [note(...words)] : [];
}

/** @param {number} group */
function aboutGroup(group) {
  const { weights, inputs } = readsOf(group);
  const isRoot = group === tables.groups.root;
  const inside = list(isRoot ? "Steps" : "Inside", childrenOf(group));
  const lists = [list("Weights", weights), list("Inputs", inputs)];
  return [
    note(`${counted(nodesIn(group).length, "node")}. Choose a line to open it.`),
    ...whereabouts(group),
    // A long list would push a short one out of sight.
    ...(isRoot || weights.length < childrenOf(group).length
      ? [lists[0], inside, lists[1]]
      : [inside, ...lists]
    ).flat(),
  ];
}

/** @param {Spot} at */
function aboutEntry(at) {
  const { item } = at;
  if (item < 0) return [note("This Value is not in the graph: the result does not depend on it.")];
  const isEmpty = !sizeOf(shapeOf(item));
  const [value, gradient] = isEmpty ? [null, null] : [read("values", at), read("gradients", at)];
  const operands = [...new Set(operandsOf(item))].filter((operand) => !isPlainNumber(operand));
  const definition = definitionOf(item, (operand) =>
    isPlainNumber(operand) ? tightName(operand) : link(spot(operand, ANY), tightName(operand)),
  );
  const numbers = [
    value === null ? "" : span("value", `value ${number(value)}`),
    gradient === null ? "" : span("downstream", `gradient ${number(gradient)}`),
  ];
  let missing = "";
  if (isEmpty) missing = "This array has no entries.";
  else if (value === null || (gradient === null && has(item, FLAG.gradient)))
    missing = "This page leaves its numbers out.";
  else if (!tables.backward) missing = "This page shows the forward pass only.";
  else if (gradient === null)
    missing = has(item, FLAG.plain)
      ? "It is plain data, so it takes no gradient."
      : "No gradient has been sent to it.";
  const isCut = !definition.length && !has(item, FLAG.leaf);
  return [
    element("p", { className: "numbers" }, ...numbers),
    ...(definition.length ? [element("p", {}, `${nameOf(item)} = `, ...definition)] : []),
    ...whereabouts(item),
    ...(missing ? [note(missing)] : []),
    ...(gradient === null ? [] : spelledOut(at, gradient)),
    ...(isCut ? [note("This page leaves out how it was made.")] : []),
    // A long formula is cut short, so then its operands are listed.
    ...(definition.join("").includes("…") ? list("Made from", operands) : []),
  ];
}

/** @param {string} sign @param {string} title @param {number} length */
const backButton = (sign, title, length) =>
  element("button", { title, ariaLabel: title, onclick: () => backTo(length) }, sign);

/** @param {Spot} at */
export function panelFor(at) {
  const isEntry = isNode(at.item) || at.item in tables.groups.sheets;
  const heading = element(
    "div",
    { className: "heading" },
    trail.length > 1 ? backButton("‹", "Back (Escape)", trail.length - 1) : "",
    element("h2", { tabIndex: -1 }, titleOf(at)),
    backButton("✕", "Close", 0),
  );
  return [
    heading,
    ...(isEntry ? aboutEntry(resolved(at)) : aboutGroup(at.item)),
    ...(tables.leftOut ? [element("p", { className: "left-out" }, tables.leftOut)] : []),
  ];
}
