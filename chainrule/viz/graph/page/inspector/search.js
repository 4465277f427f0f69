// Finding a weight, a node or a call by its name.

import { byId, element } from "../scripts/dom.js";
import { spelling } from "../scripts/notation.js";
import {
  entryAt,
  entryName,
  FLAG,
  has,
  isNode,
  isPlainNumber,
  nameOf,
  shapeOf,
  spot,
} from "./graph.js";
import { parentOf, placeOf, readsOf } from "./groups.js";
import { counted, span } from "./lists.js";
import { integers, load, remembered, tables } from "./tables.js";
import { ANY, open } from "./trail.js";

/** @import { Spot } from "./graph.js" */

const MOST_SHOWN = 30;

const spellings = remembered((/** @type {string[]} */ names) =>
  [...names, ...tables.groups.names].map(spelling),
);
const pathSpelling = remembered(spelling);

/** Whole names before their starts before their insides; and in each, weights first. @param {string} typed */
function matches(typed) {
  const wanted = spelling(typed);
  const { names, paths, arrays } = tables.nodes;
  const closeness = (/** @type {string} */ name) =>
    name === wanted ? 0 : name.startsWith(wanted) ? 1 : name.includes(wanted) ? 2 : 3;
  /** @type {number[][]} */
  const ranks = Array.from({ length: 13 }, () => []);
  for (const [item, name] of spellings(names).entries()) {
    const close = Math.min(
      closeness(name),
      item in paths ? closeness(pathSpelling(paths[item])) : 3,
    );
    if (close === 3 || isPlainNumber(item) || item === tables.groups.root) continue;
    const isWeight = has(item, FLAG.weight);
    const kind =
      item in tables.groups.sheets || (isWeight && item in arrays)
        ? 0
        : !isNode(item)
          ? 1
          : isWeight
            ? 2
            : 3;
    ranks[nameOf(item) === typed.trim() ? 0 : 1 + 4 * close + kind].push(item);
  }
  return ranks.flat();
}

/** @param {string} typed @returns {Spot[]} */
function find(typed) {
  if (!typed.trim()) return readsOf(tables.groups.root).weights.map((item) => spot(item, ANY));
  const whole = matches(typed).map((item) => spot(item, ANY));
  // W[3, 5] and W[3][5] name an entry, and so does W[-1, 0].
  const start = typed.search(/\[[-−\d\s,[\]]*$/);
  const indices = (typed.slice(start).replaceAll("−", "-").match(/-?\d+/g) ?? []).map(Number);
  if (start < 1 || !indices.length) return whole;
  const entries = matches(typed.slice(0, start)).flatMap((item) => {
    const shape = shapeOf(item);
    const place = shape.map((size, axis) => (indices[axis] < 0 ? size : 0) + (indices[axis] ?? 0));
    const fits =
      indices.length <= shape.length && place.every((i, axis) => i >= 0 && i < shape[axis]);
    return fits ? [spot(item, entryAt(place, shape))] : [];
  });
  const isExact =
    whole.length &&
    !entries.some(({ item }) => item in tables.groups.sheets) &&
    nameOf(whole[0].item) === typed.trim();
  return isExact ? [...whole, ...entries] : [...entries, ...whole];
}

const results = element("div", { id: "found", role: "listbox", hidden: true });
export const searchField = element("input", {
  type: "search",
  placeholder: "Search",
  title: "Find by name (/)",
  ariaLabel: "Find a weight, a node or a call by name",
  role: "combobox",
  ariaExpanded: "false",
  autocomplete: "off",
  autocapitalize: "off",
  spellcheck: false,
});
searchField.setAttribute("aria-controls", "found");
byId("search").append(searchField, results);

/** @type {Spot[]} */
let found = [];
let active = 0;

/** @param {boolean} shown */
function showResults(shown) {
  results.hidden = !shown;
  searchField.ariaExpanded = `${shown}`;
}

/** @param {number} index */
function highlight(index) {
  active = index;
  for (const [i, option] of [...results.children].entries()) option.ariaSelected = `${i === index}`;
  searchField.setAttribute("aria-activedescendant", `found-${index}`);
  results.children[index]?.scrollIntoView({ block: "nearest" });
}

/** @param {Spot} at */
function go(at) {
  searchField.value = "";
  showResults(false);
  // A Value that is one of a table opens among its neighbours.
  const sheet = tables.groups.sheets[parentOf(at.item)];
  open(sheet ? spot(parentOf(at.item), integers(sheet.cells).indexOf(at.item)) : at);
}

async function update() {
  await load();
  const all = find(searchField.value);
  found = all.slice(0, MOST_SHOWN);
  const options = found.map((at, i) => {
    const place = tables.nodes.paths[at.item] ?? placeOf(at.item).map(nameOf).join(" › ");
    const name = element("b", {}, at.entry === ANY ? nameOf(at.item) : entryName(at));
    const about = [shapeOf(at.item).join("×"), place].filter(Boolean).join(", ");
    return element(
      "div",
      { id: `found-${i}`, role: "option", onclick: () => go(at) },
      name,
      " ",
      span("muted", about),
    );
  });
  const rest = all.length - found.length;
  let remark = rest ? `${counted(rest, "more name")}. Type more to find them.` : "";
  if (!all.length)
    remark = searchField.value.trim()
      ? "Nothing in this page has that name."
      : "Type the name of a node.";
  results.replaceChildren(...options, remark && element("p", { className: "muted" }, remark));
  showResults(document.activeElement === searchField);
  highlight(0);
}

searchField.oninput = update;
searchField.onfocus = () => {
  searchField.select();
  update();
};
searchField.onblur = () => showResults(false);
results.onmousedown = (/** @type {Event} */ event) => event.preventDefault(); // Or the field would lose focus first.
searchField.onkeydown = async (/** @type {KeyboardEvent} */ event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || event.shiftKey || !(step || ["Enter", "Escape"].includes(event.key)))
    return;
  event.preventDefault();
  await load();
  if (event.key === "Escape") (byId("inspector").querySelector("h2") ?? byId("stage")).focus();
  else if (step && found.length) highlight((active + step + found.length) % found.length);
  else if (!step && found[active]) go(found[active]);
};
