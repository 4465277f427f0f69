// Where the reader is, and the way back. With an empty trail the inspector is closed.

import { element } from "../scripts/dom.js";
import { entryName, nameOf, read, shapeOf, sizeOf, spot } from "./graph.js";
import { load, tables } from "./tables.js";

/** @import { Spot } from "./graph.js" */

/** @type {Spot[]} */
export const trail = [];
/** "moved" when the trail changes, and "picked" when only its last entry does. */
export const moves = new EventTarget();

/** In place of an entry: let the inspector choose one. */
export const ANY = -1;

/** The entry with the largest gradient, which is the first that a reader would ask about. */
function steepest(/** @type {number} */ item) {
  let [best, largest] = [0, -2];
  for (let entry = 0, size = sizeOf(shapeOf(item)); entry < size; entry++) {
    const at = spot(item, entry);
    const gradient = read("gradients", at) ?? (read("values", at) === null ? null : 0);
    if (Number.isNaN(gradient)) return entry;
    const steepness = gradient === null ? -1 : Math.abs(gradient);
    if (steepness > largest) [best, largest] = [entry, steepness];
  }
  return best;
}

/** Keep this many places of the trail. @param {number} length */
export function backTo(length) {
  if (!trail.length) return;
  trail.length = Math.max(length, 0);
  moves.dispatchEvent(new Event("moved"));
}

/** Go on to a place. If the trail has been there, go back to it. @param {Spot} to */
export function open({ item, entry }) {
  if (!trail.length) trail.push(spot(tables.groups.root));
  const earlier = trail.findIndex((at) => at.item === item && [ANY, at.entry].includes(entry));
  if (earlier < 0)
    trail.push(spot(item, entry !== ANY ? entry : shapeOf(item).length && steepest(item)));
  backTo(earlier < 0 ? trail.length : earlier + 1);
}

export const openProgram = () => load().then(() => open(spot(tables.groups.root)));

/** Pick another entry of the array at this place of the trail. @param {Spot} at @param {number} entry */
export function pick(at, entry) {
  at.entry = entry;
  trail.length = trail.indexOf(at) + 1;
  moves.dispatchEvent(new Event("picked"));
}

/** A name that leads to its place. @param {Spot} to @param {string} [text] */
export function link(to, text = to.entry === ANY ? nameOf(to.item) : entryName(to)) {
  return element("button", { className: "link", onclick: () => open(to) }, text);
}
