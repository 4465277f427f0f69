// An item in a few words and numbers, and lists of items.

import { element } from "../scripts/dom.js";
import { number } from "../scripts/notation.js";
import {
  definitionOf,
  FLAG,
  gradientsOf,
  has,
  isNode,
  nameOf,
  read,
  shapeOf,
  spot,
  tightName,
} from "./graph.js";
import { contextsOf, exitsOf, nodesIn } from "./groups.js";
import { tables } from "./tables.js";
import { ANY, open } from "./trail.js";

const FIRST_SHOWN = 20;

/** @param {string} className @param {(Node | string)[]} children */
export const span = (className, ...children) => element("span", { className }, ...children);
/** @param {(Node | string)[]} children */
export const note = (...children) => element("p", { className: "muted" }, ...children);
/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** The norm of the gradients of these nodes, or null if the page lacks some. @param {number[]} nodes */
function gradientNorm(nodes) {
  const parts = nodes.filter((node) => has(node, FLAG.gradient)).map(gradientsOf);
  if (!parts.length || parts.includes(null)) return null;
  let norm = 0;
  for (const part of parts) for (const gradient of part ?? []) norm = Math.hypot(norm, gradient);
  return norm;
}

/**
 * What an item is, its value or shape, and its gradient.
 * @param {number} item
 * @returns {{about: string, value: string, gradient: string}}
 */
export function summary(item) {
  const isSheet = item in tables.groups.sheets;
  const [sign, state] = tables.groups.states[item] ?? ["∇"];
  const ends = state ?? (isNode(item) ? [item] : isSheet ? nodesIn(item) : exitsOf(item));
  const shape = shapeOf(isSheet || ends.length !== 1 ? item : ends[0]);
  let about = isNode(item) ? definitionOf(item, tightName).join("") : "";
  if (about) about = `= ${about}`;
  else if (isNode(item)) about = tables.nodes.paths[item] ?? "";
  else if (nodesIn(item).length === 1) {
    const [node] = nodesIn(item);
    about = `${nameOf(node)} ${summary(node).about}`;
  } else {
    const areLeaves = has(nodesIn(item)[0], FLAG.leaf);
    about = counted(
      nodesIn(item).length,
      areLeaves ? (shapeOf(nodesIn(item)[0]).length ? "array" : "Value") : "operation",
    );
  }
  if (ends.length === 1 && !shape.length) {
    const [value, gradient] = [read("values", spot(ends[0])), read("gradients", spot(ends[0]))];
    return {
      about,
      value: number(value ?? NaN),
      gradient: gradient === null ? "" : `${sign} ${number(gradient)}`,
    };
  }
  const norm = gradientNorm(ends);
  const value = shape.length === 1 ? `(${shape})` : shape.join("×");
  return { about, value, gradient: norm === null ? "" : `‖${sign}‖ ${number(norm)}` };
}

/** Such as "step 3 › ". @param {number} group It may be −1. */
export const within = (group) => (group < 0 ? "" : span("muted", `${nameOf(group)} › `));

/** @param {number} item @param {number} context */
function row(item, context) {
  const { about, value, gradient } = summary(item);
  const name = element("b", {}, nameOf(item));
  return element(
    "button",
    { className: "row", onclick: () => open(spot(item, ANY)) },
    span("what", within(context), name, " ", span("muted", about)),
    span("value", value),
    span("downstream", gradient),
  );
}

/** A titled list, which shows more of its items when asked. @param {string} title @param {number[]} items */
export function list(title, items) {
  if (!items.length) return [];
  // Where names repeat, as the calls of one layer do, their places tell them apart.
  const repeats = new Set(items.map(nameOf)).size < items.length;
  const contextOf = repeats ? contextsOf(items) : () => -1;
  const more = element("button", { className: "worded more" });
  const rows = element("div", { className: "rows" }, more);
  let shown = 0;
  const showMore = () => {
    const added = items.slice(shown, shown + Math.max(FIRST_SHOWN, 2 * shown));
    const made = added.map((item) => row(item, contextOf(item)));
    more.before(...made);
    if (shown) made[0].focus();
    shown += added.length;
    more.hidden = shown === items.length;
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
  };
  more.onclick = showMore;
  showMore();
  return [element("h3", {}, title), rows];
}
