// Where the reader is, and the way back. With an empty trail the inspector is closed.

import { element } from "../scripts/dom.js";
import { entryName, gradientsOf, nameOf, shapeOf, spot } from "./graph.js";
import { integers, load, tables } from "./tables.js";

/** @import { Spot } from "./graph.js" */

/** @type {Spot[]} */
export const trail = [];
/** "moved" when the trail changes, and "picked" when only its last entry does. */
export const moves = new EventTarget();

/** In place of an entry: let the inspector choose one. */
export const ANY = -1;

/** The entry with the largest gradient, which is the first that a reader would ask about. */
function steepest(/** @type {number} */ item) {
  const gradients = gradientsOf(item) ?? new Float64Array();
  // Of a sheet with no gradients, take a Value that is in the graph.
  const sheet = tables.groups.sheets[item];
  let best = sheet ? integers(sheet.cells).findIndex((node) => node >= 0) : 0;
  for (let entry = 0; entry < gradients.length; entry++) {
    if (Number.isNaN(gradients[entry])) return entry;
    if (Math.abs(gradients[entry]) > Math.abs(gradients[best])) best = entry;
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
