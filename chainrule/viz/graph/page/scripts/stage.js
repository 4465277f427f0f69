// The picture on the stage, and which of its parts the current step reveals and lights.

import { Camera } from "./camera.js";
import { byId, shape, shapesIn } from "./dom.js";
import { choose, on, state } from "./state.js";

/** A number or an array, and not a formula. */
const RESULT = /^(‖?∇\S* )?\[?(all )?−?(\d|inf|nan)/;
const stage = byId("stage");
export const camera = new Camera(stage);

/** @param {{width: number, height: number}} size The controls take some of the height. */
const fitting = ({ width, height }) => Math.min(innerWidth / width, (0.72 * innerHeight) / height);
const { turned } = state.view;
if (turned && fitting(turned) > 1.1 * fitting(camera.svg.viewBox.baseVal))
  stage.innerHTML = turned.svg;

/** The elements of the picture, in the order of the view's boxes and wires. */
export const picture = {
  boxes: shapesIn(stage, ".node"),
  wires: shapesIn(stage, ".edge"),
  cued: shapesIn(stage, "[data-from]"),
};

picture.boxes.forEach((element, box) => {
  element.setAttribute("tabindex", "0");
  element.setAttribute("role", "button");
  element.setAttribute("aria-label", state.view.boxes[box].name);
  element.addEventListener("keyup", (event) => event.key === "Tab" && camera.follow([element]));
});
camera.svg.setAttribute("role", "group");
picture.boxes[0].before(shape("g", { id: "glow" }));
camera.svg.append(shape("g", { id: "question" }));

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

/** The boxes that the step is about, then its arrows' labels, and then those arrows' ends. */
function subjects() {
  const { view, step } = state;
  const { boxes, wires } = view.steps[step];
  if (!boxes.length) {
    const inputs = picture.boxes.filter(
      (_, box) => view.boxes[box].node !== null && !view.boxes[box].valueAt,
    );
    // The inputs may all be inside folds.
    return inputs.length ? inputs : picture.boxes;
  }
  const labels = wires.flatMap((wire) => shapesIn(picture.wires[wire], "text"));
  const ends = wires.flatMap((wire) => [view.wires[wire].target, view.wires[wire].source]);
  const elements = (/** @type {number[]} */ list) => list.map((box) => picture.boxes[box]);
  return [...elements(boxes), ...labels, ...elements(ends)];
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
  camera.follow(subjects());
});
on("numbers", () => state.hiding && showNumbers());
stage.addEventListener("click", (event) => camera.dragged || choose(boxOf(event)));
new ResizeObserver(() => {
  camera.resize();
  // A panel may have just covered the chosen box. Otherwise the reader's own view stays.
  if (state.chosen !== null) camera.follow([picture.boxes[state.chosen]], true);
  else if (!camera.zoomed) camera.follow(subjects(), true);
}).observe(stage);
