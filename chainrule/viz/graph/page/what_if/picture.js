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
ruler.font = `${SIZE}px ${camera.svg.getAttribute("font-family")}`;
/** @type {Record<number, number>} By character code. */
const widths = {};

/** @param {string} text */
function widthOf(text) {
  let total = 0;
  for (let i = 0; i < text.length; i++) {
    widths[text.charCodeAt(i)] ??= ruler.measureText(text[i]).width;
    total += widths[text.charCodeAt(i)];
  }
  return total;
}

/**
 * @typedef {{text: SVGElement, room: number, width: number, size: number}} Line
 * @typedef {{node: Text, line: Line, recorded: string, shown: string}} Slot
 */

/** @type {Map<number, Slot[]>} For each reading, its span; or its parts, if it has several lines. */
const slots = new Map();
/** @type {Map<Element, Record<string, string | null>>} The attributes that an edit has replaced. */
const originals = new Map();

const lines = shapesIn(camera.svg, "[data-room]").map((text) => {
  const width = widthOf(text.textContent);
  const line = {
    text,
    width,
    room: Math.max(Number(text.dataset.room), width) + SLACK,
    size: SIZE,
  };
  for (const span of shapesIn(text, "[data-reading]")) {
    const node = /** @type {Text} */ (span.firstChild ?? span.appendChild(new Text()));
    const [reading, recorded] = [Number(span.dataset.reading), node.data];
    slots.set(reading, [...(slots.get(reading) ?? []), { node, line, recorded, shown: recorded }]);
  }
  return line;
});

/**
 * Share a text's words among its lines as they were shared before. The last takes the rest.
 * @param {string} text
 * @param {Slot[]} parts
 */
function shared(text, parts) {
  if (parts.length === 1) return [text.trim()];
  const words = text.trim().split(" ");
  return parts.map(({ recorded }, index) => {
    const count = index < parts.length - 1 ? recorded.trim().split(" ").length : words.length;
    return words.splice(0, count).join(" ");
  });
}

/** @param {Slot} slot @param {string} text */
function write(slot, text) {
  if (text === slot.shown) return;
  slot.line.width += widthOf(text) - widthOf(slot.shown);
  slot.node.data = slot.shown = text;
}

function writeNumbers() {
  for (const [reading, parts] of slots) {
    const texts = state.numbers && shared(state.numbers.read(reading), parts);
    parts.forEach((slot, index) => {
      const { recorded } = slot;
      const [before, after] = [recorded[0] === " " ? " " : "", recorded.at(-1) === " " ? " " : ""];
      write(slot, texts ? before + texts[index] + after : recorded);
    });
  }
  for (const line of lines) {
    const size = Math.min(Math.floor((2 * SIZE * line.room) / Math.max(line.width, 1)) / 2, SIZE);
    if (size !== line.size) line.text.style.fontSize = size < SIZE ? `${size}px` : "";
    line.size = size;
  }
}

/** @param {Element} element @param {string} name @param {string} value */
function replace(element, name, value) {
  const before = element.getAttribute(name);
  if ((before ?? "none") === value) return;
  originals.set(element, { [name]: before, ...originals.get(element) });
  element.setAttribute(name, value);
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
    const path = picture.wires[wire].children[0];
    const width = Number.isFinite(sizes[wire]) ? 0.9 + 2.1 * Math.sqrt(sizes[wire] / largest) : 1.2;
    if (flow !== undefined) replace(path, "stroke-width", width.toFixed(1));
    if (edge) replace(path, "stroke-dasharray", current().convention(...edge) ? "5 3" : "none");
  });
}

const charts = [...slots].flatMap(([reading, [{ line }]]) => {
  const [kind, ...parts] = /** @type {Part} */ (state.view.readings[reading][1] ?? []);
  const box = kind === "extent" && line.text.closest(".node");
  return box ? { box, parts } : [];
});

/** As in `loop_captions.py`: a bar for each step of a loop, on a log scale. */
function drawCharts() {
  for (const { box, parts } of charts) {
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

on("numbers", redraw);
on("step", drawCharts);
