// The inputs as the reader has set them, and the gradient steps that they have taken.

import { announce, state } from "../scripts/state.js";
import { inputs, output, recorded, replay, unpacked } from "./graph.js";
import { Readings } from "./readings.js";

export const given = [...recorded];
/** The inputs that a gradient step moves. */
export const learning = new Set(unpacked(replay?.learning ?? []));
/** @type {number[]} The output before the first step, and after each. */
export const history = [];
/** @type {Readings | null} */
let passes = null;

/** Both passes for the inputs as they are. */
export function current() {
  passes ??= new Readings(given);
  return passes;
}

/** @param {number} node */
export const isEdited = (node) => !Object.is(given[node], recorded[node]);

export function show() {
  state.numbers = inputs.some(isEdited) ? current() : null;
  announce("numbers");
}

/** @param {[node: number, value: number][]} changes */
export function edit(changes) {
  for (const [node, value] of changes) given[node] = value;
  passes = null;
  history.length = 0;
  show();
}

export const reset = () => edit(inputs.map((node) => [node, recorded[node]]));

/**
 * Move each learning input against its gradient. Returns why that cannot be done, if it cannot.
 * @param {number} rate
 */
export function descend(rate) {
  const before = current();
  const moved = [...learning].map((node) => [node, given[node] - rate * before.gradient(node)]);
  if (!moved.length) return "Tick an input for the step to move.";
  if (!moved.every(([, value]) => Number.isFinite(value))) {
    return "This step would give inf or nan. Reset, and try a smaller rate or other inputs.";
  }
  if (moved.every(([node, value]) => value === given[node])) {
    return "A step changes nothing: rate × gradient is 0, or too small to count.";
  }
  if (!history.length) history.push(before.value(output));
  for (const [node, value] of moved) given[node] = value;
  passes = null;
  history.push(current().value(output));
  return "";
}
