// What the parts of the page share, and the events by which they hear of a change.

import { data } from "./data.js";

/**
 * Both passes after an edit, by node number and by an operand's position in its op.
 * @typedef {object} Numbers
 * @property {(node: number) => number} value
 * @property {(node: number) => number} gradient
 * @property {(node: number, position: number) => number} local
 * @property {(node: number, position: number) => number} downstream
 * @property {(node: number, position: number) => string | null} convention As `Edge.convention`.
 * @property {(reading: number) => string} read The text of one of the view's readings.
 */

export const state = {
  view: data.view,
  step: 0,
  /** Whether each result waits for a guess, and whether this step's results are waiting now. */
  asking: false,
  hiding: false,
  /** @type {number | null} The chosen box of the view. */
  chosen: null,
  /** @type {Numbers | null} It is null while the numbers are those that Python recorded. */
  numbers: null,
};

/**
 * A piece of text, with the numbers as they are now.
 * @param {import("./data.js").Piece} piece
 */
export const textOf = ([text, , , reading]) =>
  state.numbers && reading !== undefined ? state.numbers.read(reading) : text;

/** @typedef {"step" | "chosen" | "numbers"} Change */

const changes = new EventTarget();

/** @param {Change} change @param {() => void} listener */
export const on = (change, listener) => changes.addEventListener(change, listener);

/** @param {Change} change */
export const announce = (change) => changes.dispatchEvent(new Event(change));

/** @param {number | null} box */
export function choose(box) {
  state.chosen = box;
  announce("chosen");
}
