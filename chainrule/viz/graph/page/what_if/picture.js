// The picture's numbers, wires and charts, written again after each edit.

import { shape, shapesIn } from "../scripts/dom.js";
import { camera, picture } from "../scripts/stage.js";
import { on, state } from "../scripts/state.js";
import { current } from "./edits.js";

/** @import { Part } from "./readings.js" */

/** In pixels: the size of text, and how far a line may reach beyond its room. */
const [SIZE, SLACK] = [13, 5];
const ruler = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);
/** @type {Map<string, number>} */
const widths = new Map();

/** @param {string} text */
function widthOf(text) {
  let total = 0;
  for (const character of text) {
    if (!widths.has(character)) widths.set(character, ruler.measureText(character).width);
    total += widths.get(character) ?? 0;
  }
  return total;
}

/** @typedef {{node: Text, recorded: string}} Slot */

/** @type {Map<number, Slot[]>} For each reading, its span; or its parts, if it has several lines. */
const slots = new Map();
/** @type {{text: SVGElement, room: number, size: number}[]} */
let lines = [];
/** @type {Map<Element, Record<string, string | null>>} The attributes that an edit has replaced. */
const originals = new Map();

function survey() {
  ruler.font = `${SIZE}px ${camera.svg.getAttribute("font-family")}`;
  slots.clear();
  originals.clear();
  for (const span of shapesIn(camera.svg, "[data-reading]")) {
    const node = /** @type {Text} */ (span.firstChild ?? span.appendChild(new Text()));
    const reading = Number(span.dataset.reading);
    slots.set(reading, [...(slots.get(reading) ?? []), { node, recorded: node.data }]);
  }
  lines = shapesIn(camera.svg, "[data-room]").map((text) => {
    const room = Math.max(Number(text.dataset.room), widthOf(text.textContent)) + SLACK;
    return { text, room, size: SIZE };
  });
}

/**
 * Share a text's words among its lines as they were shared before. The last takes the rest.
 * @param {string} text
 * @param {Slot[]} parts
 */
function shared(text, parts) {
  const words = text.trim().split(" ");
  return parts.map(({ recorded }, index) => {
    const count = index < parts.length - 1 ? recorded.trim().split(" ").length : words.length;
    const [before, after] = [recorded.startsWith(" "), recorded.endsWith(" ")];
    return `${before ? " " : ""}${words.splice(0, count).join(" ")}${after ? " " : ""}`;
  });
}

function writeNumbers() {
  for (const [reading, parts] of slots) {
    const texts = state.numbers && shared(state.numbers.read(reading), parts);
    for (const [index, { node, recorded }] of parts.entries()) {
      const text = texts ? texts[index] : recorded;
      if (node.data !== text) node.data = text;
    }
  }
  for (const line of lines) {
    const size = Math.min(
      Math.floor((2 * SIZE * line.room) / widthOf(line.text.textContent)) / 2,
      SIZE,
    );
    if (size !== line.size) line.text.style.fontSize = size < SIZE ? `${size}px` : "";
    line.size = size;
  }
}

/** @param {Element} element @param {string} name @param {string} value */
function replace(element, name, value) {
  const before = element.getAttribute(name);
  originals.set(element, { [name]: before, ...originals.get(element) });
  if (before !== value) element.setAttribute(name, value);
}

/** As in `compose.py`: thicker for a larger gradient, and dashed where a convention decides. */
function drawWires() {
  const { wires, readings } = state.view;
  const sizes = wires.map(({ flow }) =>
    flow === undefined
      ? Number.NaN
      : Math.abs(current().find(/** @type {Part} */ (readings[flow][0]))),
  );
  const largest = Math.max(0, ...sizes.filter(Number.isFinite)) || 1;
  wires.forEach(({ edge, flow }, wire) => {
    const [path] = picture.wires[wire].children;
    const width = Number.isFinite(sizes[wire]) ? 0.9 + 2.1 * Math.sqrt(sizes[wire] / largest) : 1.2;
    if (flow !== undefined) replace(path, "stroke-width", width.toFixed(1));
    if (edge) replace(path, "stroke-dasharray", current().convention(...edge) ? "5 3" : "none");
  });
}

/** As in `loop_captions.py`: a bar for each step of a loop, on a log scale. */
function drawCharts() {
  for (const [reading, [{ node }]] of slots) {
    const [kind, ...parts] = /** @type {Part} */ (state.view.readings[reading][1] ?? []);
    const box = kind === "extent" && node.parentElement?.closest(".node");
    if (!box) continue;
    box.querySelector(".bars")?.remove();
    box.classList.toggle("redrawn", state.numbers !== null);
    if (state.numbers) box.append(bars(box, current().all(/** @type {Part[]} */ (parts))));
  }
}

/** @param {Element} box @param {number[]} sizes */
function bars(box, sizes) {
  const [frame, ...old] = shapesIn(box, "rect").map((rect) => /** @type {SVGRectElement} */ (rect));
  const count = Math.min(sizes.length, 100);
  const pitch = old[0].width.baseVal.value / 0.8;
  const left = frame.x.baseVal.value + (frame.width.baseVal.value - count * pitch) / 2;
  const floor = old[0].y.baseVal.value + old[0].height.baseVal.value;
  const tallest = Math.max(...old.map((rect) => rect.height.baseVal.value));
  const logs = sizes.map(Math.log).filter(Number.isFinite);
  const high = Math.max(...logs);
  const span = Math.max(high - Math.min(...logs), Math.LN10);
  const drawn = Array.from({ length: count }, (_, bar) => {
    const size = sizes[Math.floor((bar * (sizes.length - 1)) / (count - 1))];
    const drop = Number.isFinite(size) ? (high - Math.log(size)) / span : 0;
    const height = size === 0 ? 0 : tallest * (1 - 0.92 * drop);
    const fill = `var(--${Number.isFinite(size) ? "downstream" : "ink"})`;
    const x = left + (bar + 0.1) * pitch;
    return shape("rect", {
      x,
      y: floor - height,
      width: 0.8 * pitch,
      height,
      style: `fill:${fill}`,
    });
  });
  const hidden = old[0].getAttribute("visibility") ?? "visible";
  return shape("g", { class: "bars", visibility: hidden }, ...drawn);
}

function redraw() {
  writeNumbers();
  drawCharts();
  camera.svg.classList.toggle("edited", state.numbers !== null);
  if (state.numbers) return drawWires();
  for (const [element, attributes] of originals) {
    for (const [name, value] of Object.entries(attributes))
      element.setAttribute(name, value ?? "none");
  }
}

survey();
on("view", () => {
  survey();
  redraw();
});
on("numbers", redraw);
on("step", drawCharts);
