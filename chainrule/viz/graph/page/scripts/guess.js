// Guess first: each result is a field, and the reader is told whether a guess is right.

import { data } from "./data.js";
import { byId, element } from "./dom.js";
import { number, parsed } from "./notation.js";
import { state, textOf } from "./state.js";
import { next, play, reveal } from "./steps.js";

/** @import { Piece } from "./data.js" */

/** @type {Record<string, string>} */
const NAMES = { value: "value", local: "local gradient", downstream: "gradient" };
/** @type {Set<Piece>} */
const solved = new Set();
const verdict = byId("verdict");

/** @param {Piece} piece */
export const isSolved = (piece) => solved.has(piece);

/** @param {string} text */
function say(text, right = false) {
  verdict.textContent = text;
  verdict.className = right ? "right" : "wrong";
}

export function startGuessing() {
  solved.clear();
  say("");
}

const pieces = () => state.view.steps[state.step].sentence;

/**
 * Whether a guess is the answer, as well as it can be found from the rounded numbers on show.
 * @param {number} guess
 * @param {Piece} piece
 */
function matches(guess, piece) {
  const text = textOf(piece);
  const answer = Number(parsed(text));
  if (number(guess) === text || Object.is(guess, answer)) return true;
  const exact = !/[.e]/.test(text) && !pieces().some((each) => textOf(each).includes("≈"));
  if (exact || !Number.isFinite(answer)) return false;
  if (data.decimals !== null && Math.abs(guess - answer) <= 1.5 * 10 ** -data.decimals) return true;
  const share = Math.min(Math.max(10 ** (1 - data.digits), 0.01), 0.05);
  return Math.abs(guess - answer) <= share * Math.abs(answer) || guess === +answer.toPrecision(2);
}

/**
 * What to say of a wrong guess. Each slip that it names gives that very number.
 * @param {number} guess
 * @param {Piece} piece
 */
function advice(guess, piece) {
  if (matches(-guess, piece)) return "Not quite: check the sign.";
  const answers = pieces().filter(([, , look]) => look === "answer");
  const before = answers[answers.indexOf(piece) - 1];
  if (!before || !matches(guess, before)) return "Not quite. Try again, or step on to see it.";
  if (before[1] === "local") return "Not quite: multiply the local gradient by the upstream.";
  return "Not quite: add what is already there.";
}

/**
 * A field for a number; for an array or a range, a button that shows it.
 * @param {Piece} piece
 * @param {() => void} redraw
 */
export function askFor(piece, redraw) {
  const name = NAMES[piece[1]];
  if (typeof parsed(textOf(piece)) === "string") {
    return element(
      "button",
      { className: "asked", ariaLabel: `Show the ${name}`, onclick: next },
      "?",
    );
  }
  const field = element("input", {
    className: "asked",
    placeholder: "?",
    ariaLabel: `Your guess at the ${name}`,
    autocomplete: "off",
    enterKeyHint: "done",
  });
  field.style.color = `var(--${piece[1]})`;
  field.addEventListener("input", () => {
    play(false);
    field.ariaInvalid = null;
  });
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || !field.value.trim()) return;
    event.preventDefault();
    const guess = parsed(field.value);
    if (typeof guess === "string" || !matches(guess, piece)) {
      field.ariaInvalid = "true";
      field.select();
      return say(typeof guess === "string" ? guess : advice(guess, piece));
    }
    solved.add(piece);
    const others = [...byId("sentence").querySelectorAll("input")].filter((each) => each !== field);
    if (others.length) redraw();
    else reveal();
    // What was typed in the other fields is kept.
    byId("sentence")
      .querySelectorAll("input")
      .forEach((each, index) => {
        each.value = others[index].value;
      });
    say(`Right: ${textOf(piece)}.`, true);
  });
  return field;
}
