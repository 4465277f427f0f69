// The inspector: it shows the last place of the trail in the panel, and on the stage if it can.

import "./keys.js";
import { byId, element } from "../scripts/dom.js";
import { choose, on, state } from "../scripts/state.js";
import { isNode, nameOf, shapeOf, sizeOf, spot } from "./graph.js";
import { showHeatMaps } from "./heat.js";
import { pictureOf, showMap } from "./map.js";
import { panelFor, titleOf } from "./panel.js";
import { searchField } from "./search.js";
import { load, tables } from "./tables.js";
import { ANY, backTo, moves, open, openProgram, trail } from "./trail.js";

/** @import { Spot } from "./graph.js" */

const [panel, crumbs, stage] = [byId("inspector"), byId("trail"), byId("stage")];
/** It lies over the stage while a group or an array is open. */
const layer = element("div", { id: "opened", hidden: true });
byId("floor").append(layer);

/** @type {Spot | undefined} What the layer shows. */
let shown;
let repaint = () => {};

/** @param {Spot} at */
function hasPicture({ item }) {
  if (!shapeOf(item).length) return Boolean(pictureOf(item));
  return sizeOf(shapeOf(item)) > 0 && (!isNode(item) || Boolean(tables.nodes.arrays[item].values));
}

function showTrail() {
  const buttons = trail.map((at, i) =>
    element(
      "button",
      { className: "worded", onclick: () => backTo(i + 1) },
      i ? titleOf(at) : nameOf(at.item),
    ),
  );
  if (buttons.length) buttons[buttons.length - 1].ariaCurrent = "location";
  const start = element(
    "button",
    { className: "worded start", onclick: openProgram },
    "Look inside",
  );
  crumbs.replaceChildren(...(trail.length ? buttons : [start]));
  crumbs.scrollLeft = crumbs.scrollWidth;
}

function show() {
  const last = trail.at(-1);
  showTrail();
  panel.hidden = !last;
  panel.replaceChildren(...(last ? panelFor(last) : []));
  const pictured = trail.findLast(hasPicture);
  layer.hidden = !pictured;
  // A `body:has` rule would do, but it restyles the whole picture whenever any text changes.
  document.body.classList.toggle("opened", Boolean(pictured));
  stage.inert = Boolean(pictured);
  // The paths that the page lists are those of the chosen box, which the trail may have left.
  document.body.classList.toggle(
    "inside",
    Boolean(last) && (stage.inert || last?.item !== chosenItem()),
  );
  if (pictured !== shown) {
    shown = pictured;
    repaint = () => {};
    if (!pictured) layer.replaceChildren();
    else repaint = (shapeOf(pictured.item).length ? showHeatMaps : showMap)(layer, pictured);
  }
  repaint();
}

const chosenItem = () => (state.chosen === null ? -1 : tables.boxes[state.chosen]);

moves.addEventListener("picked", show);
moves.addEventListener("moved", () => {
  const before = document.activeElement;
  show();
  if (!trail.length && state.chosen !== null) choose(null);
  // If what had the focus has gone, the keys should work on what has come.
  const isCovered = stage.inert && stage.contains(before);
  const isGone = !before?.isConnected || before === searchField || isCovered;
  const maps = shown === trail.at(-1) ? layer.querySelector(".maps") : null;
  const next = /** @type {HTMLElement} */ (maps ?? panel.querySelector("h2") ?? stage);
  if (isGone) next.focus({ preventScroll: true });
  // A click on an input's box is for What if, which stands above us in the side panel.
  const side = byId("panel");
  if (isGone)
    side.scrollTop += panel.getBoundingClientRect().top - side.getBoundingClientRect().top;
});

/** While the reader guesses, a box keeps its gradient to itself until the steps have reached it. */
const isSecret = (/** @type {number} */ box) =>
  state.asking && (state.hiding || (state.view.boxes[box].gradientAt ?? 0) > state.step);

on("chosen", async () => {
  if (state.chosen === null || isSecret(state.chosen)) return trail.length && closeQuietly();
  await load();
  if (chosenItem() < 0) return closeQuietly();
  trail.length = 0;
  open(spot(chosenItem(), ANY));
});

/** Close, and leave the page's choice of box as it is. */
function closeQuietly() {
  const hadFocus = [panel, layer, crumbs].some((part) => part.contains(document.activeElement));
  trail.length = 0;
  show();
  if (hadFocus) stage.focus({ preventScroll: true });
}

/** Show new numbers, and keep the focus where it was. */
function refresh() {
  const stops = () => /** @type {HTMLElement[]} */ ([...panel.querySelectorAll("h2, button")]);
  const focused = stops().indexOf(/** @type {HTMLElement} */ (document.activeElement));
  show();
  stops()[focused]?.focus({ preventScroll: true });
}

// An edit shows before the next frame is painted, so no old number is ever seen.
let frame = 0;
on("numbers", () => {
  cancelAnimationFrame(frame);
  if (trail.length) frame = requestAnimationFrame(refresh);
});
new ResizeObserver(() => layer.hidden || repaint()).observe(layer);
new MutationObserver(() => repaint()).observe(document.documentElement, {
  attributeFilter: ["class"],
});

showTrail();
