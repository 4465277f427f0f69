// The inspector: it shows the last place of the trail in the panel, and on the stage if it can.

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
  byId("panel").scrollTop = 0;
  if (!trail.length && state.chosen !== null) choose(null);
  // If what had the focus has gone, the keys should work on what has come.
  const isGone =
    !before?.isConnected || before === searchField || (stage.inert && stage.contains(before));
  const maps = shown === trail.at(-1) ? layer.querySelector(".maps") : null;
  if (isGone)
    /** @type {HTMLElement} */ (maps ?? panel.querySelector("h2") ?? stage).focus({
      preventScroll: true,
    });
});

on("chosen", async () => {
  if (state.chosen === null || state.hiding) return trail.length && closeQuietly();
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

// An edit shows before the next frame is painted, so no old number is ever seen.
let frame = 0;
on("numbers", () => {
  cancelAnimationFrame(frame);
  if (trail.length) frame = requestAnimationFrame(show);
});
new ResizeObserver(() => layer.hidden || repaint()).observe(layer);
new MutationObserver(() => repaint()).observe(document.documentElement, {
  attributeFilter: ["class"],
});

/** In the panel, the arrows walk over its links, and do not step the picture away. @param {string} key */
function walk(key) {
  const links = [...panel.querySelectorAll("button")].filter(
    (button) => button.offsetParent && !button.closest(".heading"),
  );
  const at = links.indexOf(/** @type {HTMLButtonElement} */ (document.activeElement));
  if (key === "ArrowLeft") backTo(trail.length - 1);
  else if (key === "ArrowRight") links[at]?.click();
  else links[key === "ArrowDown" ? at + 1 : at - 1]?.focus();
}

document.addEventListener("keydown", (event) => {
  const target = /** @type {Element} */ (event.target);
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const isInside = panel.contains(target) || layer.contains(target);
  const isTyping = target.matches("input:not([type=range]), select, textarea");
  if (event.key === "Escape" && trail.length && (isInside || stage.inert || trail.length > 2)) {
    // From a box of the picture, one press goes back to the picture alone.
    backTo(trail.length === 2 && state.chosen !== null ? 0 : trail.length - 1);
  } else if (isTyping) return;
  else if (event.key === "/") searchField.focus();
  else if (isInside && event.key.startsWith("Arrow")) walk(event.key);
  else return;
  event.preventDefault();
});

showTrail();
