// The output as the gradient steps go on.

import { shape } from "../scripts/dom.js";
import { number } from "../scripts/notation.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [300, 104, 58, 292, 10, 84];
const MOST_POINTS = 240;

/**
 * @param {number[]} history
 * @param {string} name
 */
export function plot(history, name) {
  const finite = history.filter(Number.isFinite);
  // The axis always holds 0, so that a loss which hardly moves looks flat.
  const high = finite.reduce((a, b) => Math.max(a, b), 0);
  const low = finite.reduce((a, b) => Math.min(a, b), 0);
  const steps = history.length - 1;
  const stride = Math.ceil(history.length / MOST_POINTS);
  // Of each stretch of steps we keep both extremes, so that a swing does not average away.
  const kept = new Set([0, steps]);
  for (let start = 0; start <= steps; start += stride) {
    const stretch = history.slice(start, start + stride);
    for (const end of [Math.min(...stretch), Math.max(...stretch)])
      kept.add(start + Math.max(stretch.indexOf(end), 0));
  }
  const points = [...kept]
    .sort((a, b) => a - b)
    .filter((step) => Number.isFinite(history[step]))
    .map((step) => [
      LEFT + ((RIGHT - LEFT) * step) / Math.max(steps, 10),
      BOTTOM -
        (BOTTOM - TOP) * (high > low ? (history[step] / 2 - low / 2) / (high / 2 - low / 2) : 0.5),
    ]);
  /** @type {(x: number, y: number, text: string, anchor?: string) => Element} */
  const label = (x, y, text, anchor = "end") =>
    shape("text", { x, y, "text-anchor": anchor }, text);
  return shape(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `${name} went from ${number(history[0])} to ${number(history[steps])}`,
    },
    shape("path", { class: "axes", d: `M${LEFT} ${TOP}V${BOTTOM}H${RIGHT}` }),
    shape("polyline", { points: points.join(" ") }),
    ...points.slice(steps > 30 ? -1 : 0).map(([cx, cy]) => shape("circle", { cx, cy, r: 2.5 })),
    label(LEFT - 6, TOP + 4, number(high)),
    label(LEFT - 6, BOTTOM + 3, high > low ? number(low) : ""),
    label(LEFT, HEIGHT - 4, "step 0", "start"),
    label(RIGHT, HEIGHT - 4, `${Math.max(steps, 10)}`),
  );
}
