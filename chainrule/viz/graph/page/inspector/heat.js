// An array on the stage: heat maps of its value and its gradient, from which an entry is picked.

import { element } from "../scripts/dom.js";
import { number } from "../scripts/notation.js";
import {
  coordinates,
  entryAt,
  entryName,
  read,
  shapeOf,
  sizeOf,
  spot,
  tightName,
} from "./graph.js";
import { note, span } from "./lists.js";
import { tables } from "./tables.js";
import { tiling } from "./tiling.js";
import { pick } from "./trail.js";

/**
 * @import { Spot } from "./graph.js"
 * @typedef {ReturnType<typeof tiling>} Tiling
 * @typedef {"values" | "gradients"} Which
 */

/** In pixels: between the two maps, and for the words above each. */
const [BETWEEN, CAPTION] = [16, 30];

/** @param {HTMLCanvasElement} canvas @param {Tiling} tiles @param {Spot} at @param {Which} which */
function paint(canvas, { cells, wide, tall, width, height }, at, which) {
  const numbers = cells.map(({ entry }) => read(which, spot(at.item, entry)));
  const largest = numbers.reduce(
    (/** @type {number} */ most, x) =>
      Number.isFinite(x) ? Math.max(most, Math.abs(x ?? 0)) : most,
    0,
  );
  const colour = (/** @type {string} */ name) =>
    getComputedStyle(document.body).getPropertyValue(`--${name}`);
  const [ink, paper, rule] = ["ink", "paper", "rule"].map(colour);
  const { positive, negative, faintest } = tables.colours;
  Object.assign(canvas, {
    width: Math.ceil(width * devicePixelRatio),
    height: Math.ceil(height * devicePixelRatio),
  });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `${Math.max(Math.min(wide / 5.8, tall / 2), 12)}px system-ui, sans-serif`;
  Object.assign(pen, {
    textAlign: "center",
    textBaseline: "middle",
    strokeStyle: rule,
    lineWidth: 0.5,
  });
  const texts = tall >= 16 ? numbers.map((x) => (x === null ? "·" : number(x))) : [];
  const written =
    texts.length && texts.every((text) => pen.measureText(text).width < 1.1 * wide - 6);
  for (const [i, { x, y }] of cells.entries()) {
    const entry = numbers[i];
    const broken = entry !== null && !Number.isFinite(entry);
    if (entry || broken) {
      const strength = faintest + (1 - faintest) * (Math.abs(entry) / largest);
      pen.globalAlpha = broken ? 1 : strength * (written ? 0.62 : 1);
      pen.fillStyle = broken ? ink : entry > 0 ? positive : negative;
      pen.fillRect(x, y, wide, tall);
      pen.globalAlpha = 1;
    }
    if (entry !== null && (tall >= 7 || !entry)) pen.strokeRect(x, y, wide, tall);
    pen.fillStyle = broken ? paper : ink;
    if (written) pen.fillText(texts[i], x + wide / 2, y + tall / 2 + 1, wide - 6);
  }
  const chosen = cells.find(({ entry }) => entry === at.entry) ?? cells[0];
  Object.assign(pen, { strokeStyle: ink, lineWidth: 2.5 });
  const margin = tall < 12 ? 2.5 : -0.5; // The frame must not cover a small cell.
  pen.strokeRect(chosen.x - margin, chosen.y - margin, wide + 2 * margin, tall + 2 * margin);
  return largest;
}

/** A field for each index of the chosen entry. @param {Spot} at */
function indexFields(at) {
  const shape = shapeOf(at.item);
  const fields = shape.map((size, axis) =>
    element("input", {
      type: "number",
      min: "0",
      max: `${size - 1}`,
      ariaLabel: `Index on axis ${axis}, from 0 to ${size - 1}`,
      oninput() {
        const place = coordinates(at.entry, shape).with(axis, fields[axis].valueAsNumber);
        if (fields[axis].value && fields[axis].validity.valid) pick(at, entryAt(place, shape));
      },
      onblur() {
        fields[axis].valueAsNumber = coordinates(at.entry, shape)[axis];
      },
    }),
  );
  return /** @type {HTMLInputElement[]} */ (fields);
}

/**
 * Fill `parent` with the maps. Returns a function that paints them again.
 * @param {HTMLElement} parent @param {Spot} at Its entry changes as the reader picks.
 */
export function showHeatMaps(parent, at) {
  const shape = shapeOf(at.item);
  const array = tables.nodes.arrays[at.item];
  /** @type {Which[]} */
  const kinds =
    tables.backward && (!array || array.gradients) ? ["values", "gradients"] : ["values"];
  const fields = indexFields(at);
  const canvases = kinds.map((which) =>
    element("canvas", { role: "img", ariaLabel: `Heat map of ${which}` }),
  );
  const captions = kinds.map((which) =>
    element("figcaption", { className: which === "values" ? "value" : "downstream" }),
  );
  const figures = kinds.map((_, i) => element("figure", {}, captions[i], canvases[i]));
  const maps = element(
    "div",
    {
      className: "maps",
      tabIndex: 0,
      role: "application",
      ariaLabel: "Heat maps. The arrow keys pick an entry",
    },
    ...figures,
  );
  const swatch = (/** @type {string} */ colour) =>
    Object.assign(span("", " ■ "), { style: `color: ${colour}` });
  const { positive, negative } = tables.colours;
  parent.replaceChildren(
    element(
      "p",
      { className: "indices" },
      element("b", {}, tightName(at.item)),
      "[",
      ...fields.flatMap((field) => [",", field]).slice(1),
      "]",
      span("muted", `of ${shape.join(" × ")}`),
    ),
    maps,
    note(
      "Pick an entry.",
      swatch(negative),
      "negative",
      swatch(positive),
      "positive □ exactly 0. ",
      tables.groups.sheets[at.item]?.note ?? "",
    ),
  );

  /** @type {Tiling} */
  let tiles;
  for (const [i, canvas] of canvases.entries()) {
    const under = (/** @type {MouseEvent} */ { offsetX, offsetY }) =>
      tiles.cells.find(
        ({ x, y }) =>
          x <= offsetX && offsetX < x + tiles.wide && y <= offsetY && offsetY < y + tiles.tall,
      );
    canvas.onclick = (event) => pick(at, under(event)?.entry ?? at.entry);
    canvas.onmousemove = (event) => {
      const hovered = spot(at.item, under(event)?.entry ?? at.entry);
      const found = read(kinds[i], hovered);
      canvas.title =
        found === null ? "" : `${"∇".repeat(i)}${entryName(hovered)} = ${number(found)}`;
    };
  }
  maps.onkeydown = (event) => {
    const down = shape.length > 1 ? (shape.at(-1) ?? 1) : tiles.columns;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -down, ArrowDown: down }[event.key];
    if (!step) return;
    event.preventDefault();
    if (at.entry + step >= 0 && at.entry + step < sizeOf(shape)) pick(at, at.entry + step);
  };

  return () => {
    const [width, height, count] = [maps.clientWidth - 6, maps.clientHeight - 6, kinds.length];
    const share = (/** @type {number} */ room) => (room - BETWEEN * (count - 1)) / count;
    const beside = tiling(shape, at.entry, share(width), Math.max(height - CAPTION, 40));
    const stacked = tiling(shape, at.entry, width, Math.max(share(height) - CAPTION, 20));
    const area = (/** @type {Tiling} */ each) => each.wide * each.tall * each.cells.length ** 2;
    tiles = area(beside) >= area(stacked) ? beside : stacked;
    maps.classList.toggle("stacked", tiles === stacked);
    for (const [i, which] of kinds.entries()) {
      const largest = paint(canvases[i], tiles, at, which);
      const scale = span("muted", ` up to ±${number(largest)}`);
      captions[i].replaceChildren(
        `${i ? "gradient" : "value"}${tiles.window}`,
        largest ? scale : "",
      );
    }
    for (const [axis, index] of coordinates(at.entry, shape).entries()) {
      if (fields[axis].valueAsNumber !== index && fields[axis] !== document.activeElement)
        fields[axis].valueAsNumber = index;
    }
  };
}
