// The picture on the stage, and which of its parts the current step reveals and lights.

import { Camera } from "./camera.js";
import { byId, shape, shapesIn } from "./dom.js";
import { announce, choose, on, state } from "./state.js";

/** @import { View } from "./data.js" */

/** A number or an array, and not a formula. */
const RESULT = /^(‖?∇\S* )?\[?(all )?−?(\d|inf|nan)/;
const stage = byId("stage");
export const camera = new Camera(stage);

/** The elements of the picture, in the order of the view's boxes and wires. */
export const picture = {
  boxes: shapesIn(stage, ".node"),
  wires: shapesIn(stage, ".edge"),
  cued: shapesIn(stage, "[data-from]"),
};

state.view.svg = stage.innerHTML;

/**
 * Put a view on the stage, at one of its steps or else at its last.
 * @param {View} view
 */
export function showView(view, step = view.steps.length - 1) {
  if (view !== state.view || byId("glow")) stage.innerHTML = view.svg ?? "";
  Object.assign(state, { view, step, hiding: false });
  picture.boxes = shapesIn(stage, ".node");
  picture.wires = shapesIn(stage, ".edge");
  picture.cued = shapesIn(stage, "[data-from]");
  picture.boxes.forEach((element, box) => {
    element.setAttribute("tabindex", "0");
    element.setAttribute("role", "button");
    element.setAttribute("aria-label", view.boxes[box].name);
    element.addEventListener("keyup", (event) => event.key === "Tab" && camera.follow([element]));
  });
  camera.svg.setAttribute("role", "group");
  picture.boxes[0].before(shape("g", { id: "glow" }));
  camera.svg.append(shape("g", { id: "question" }));
  camera.open();
  announce("view");
  choose(null);
  announce("step");
}

function showNumbers() {
  const answered = state.step - Number(state.hiding);
  /** @type {SVGGraphicsElement[]} */
  const asked = [];
  for (const span of picture.cued) {
    const { from = 0, until = Infinity, result } = span.dataset;
    const now = result === undefined ? state.step : answered;
    const visibility = +from <= now && now < +until ? "visible" : "hidden";
    if (span.getAttribute("visibility") !== visibility) span.setAttribute("visibility", visibility);
    if (now < +from && +from === state.step && RESULT.test(span.textContent)) asked.push(span);
  }
  // Where a running total is on show, a question mark would cover it.
  const free = asked.filter(
    (x) => !x.closest("g")?.querySelector("[data-until][visibility=visible]"),
  );
  byId("question").replaceChildren(
    ...free.map((span) => {
      const { x, y, width, height } = span.getBBox();
      const fill = span.getAttribute("fill") ?? "";
      return shape("text", { x: x + width / 2, y: y + height / 2, fill }, "?");
    }),
  );
}

function showLights() {
  const { boxes, wires, steps } = state.view;
  const step = steps[state.step];
  const waiting = (/** @type {number} */ box) => boxes[box].valueAt > state.step;
  picture.boxes.forEach((element, box) => {
    element.classList.toggle("waiting", waiting(box));
    element.classList.toggle("lit", step.boxes.includes(box));
  });
  picture.wires.forEach((element, wire) => {
    const { target, doneAt } = wires[wire];
    element.classList.toggle("waiting", waiting(target));
    element.classList.toggle("done", doneAt !== null && doneAt < state.step);
    element.classList.toggle("lit", step.wires.includes(wire));
  });
  const routes = step.wires.map((wire) => picture.wires[wire].children[0].getAttribute("d") ?? "");
  const lines = (/** @type {string} */ name) =>
    routes.map((d) => shape("path", { d, class: name }));
  byId("glow").replaceChildren(...lines("beam"), ...lines("flow"));
}

/** Show the boxes that the step is about; and as far as there is room, its arrows. */
function follow(atOnce = false) {
  const { boxes, wires } = state.view.steps[state.step];
  const arrows = wires.map((wire) => picture.wires[wire]);
  const labels = arrows.flatMap((arrow) => shapesIn(arrow, "text"));
  const ends = wires.flatMap((wire) => [
    state.view.wires[wire].target,
    state.view.wires[wire].source,
  ]);
  const elements = (/** @type {number[]} */ list) => list.map((box) => picture.boxes[box]);
  if (state.step === 0)
    ends.push(
      ...state.view.boxes.flatMap((box, i) => (box.node !== null && !box.valueAt ? i : [])),
    );
  const chosen = state.chosen === null ? [] : [state.chosen];
  camera.follow([...elements([...chosen, ...boxes]), ...labels, ...elements(ends)], atOnce);
}

/**
 * The number of the box that holds an event's target, if one does.
 * @param {Event} event
 */
export function boxOf({ target }) {
  const box = picture.boxes.findIndex((element) => element.contains(/** @type {Node} */ (target)));
  return box < 0 ? null : box;
}

on("step", () => {
  showNumbers();
  showLights();
  follow();
});
on("numbers", () => state.hiding && showNumbers());
stage.addEventListener("click", (event) => camera.dragged || choose(boxOf(event)));
new ResizeObserver(() => {
  camera.resize();
  // The reader's own view stays, unless a panel has just covered the box that they chose.
  if (!camera.zoomed) follow(true);
  else if (state.chosen !== null) camera.follow([picture.boxes[state.chosen]], true);
}).observe(stage);
