// The step's sentence, large enough for a lecture room.

import { byId, element } from "./dom.js";
import { askFor, isSolved, startGuessing } from "./guess.js";
import { on, state, textOf } from "./state.js";

/** @import { Piece } from "./data.js" */

const SIZES = [0.7, 0.85, 1, 1.2, 1.45, 1.75];
const [caption, sentence] = [byId("caption"), byId("sentence")];
let size = SIZES.indexOf(1);

/** @param {Piece} piece */
function written(piece) {
  const [text, role, look] = piece;
  const span = element(look === "bold" || look === "answer" ? "b" : "span", {}, textOf(piece));
  span.style.color = `var(--${role})`;
  // A derivative is a piece of its own, and stays on one line. So do a number and its name.
  // A line may end after the comma between two of them.
  if (/^[∂∇]|^ = $|^[^ ]+ ?$/.test(text) && !/^[,:;] $/.test(text)) span.className = "whole";
  return span;
}

/**
 * A piece as the reader sees it while there are results to guess.
 * @param {Piece} piece
 */
function guarded(piece) {
  const [, role, look] = piece;
  if (look === "answer" && !isSolved(piece)) return askFor(piece, show);
  if (look !== "secret") return written(piece);
  if (role !== "local") return "";
  const { sentence: pieces } = state.view.steps[state.step];
  const known = pieces.some((other) => other[1] === "local" && isSolved(other));
  return written(known ? piece : [" = ?", role, ""]);
}

function show(focus = true) {
  const pieces = state.view.steps[state.step].sentence;
  sentence.replaceChildren(...pieces.map(state.hiding ? guarded : written));
  // A derivative that is longer than a whole line is set smaller.
  for (const span of sentence.querySelectorAll("span")) {
    if (span.className !== "whole" || span.textContent.length < 12) continue;
    const share = (0.9 * sentence.clientWidth) / span.offsetWidth;
    if (share < 1) span.style.fontSize = `${share}em`;
  }
  // On a phone, a field that took the focus would bring up the keyboard at every step.
  const typing = focus && document.hasFocus() && matchMedia("(pointer: fine)").matches;
  if (typing && !document.activeElement?.matches("input")) sentence.querySelector("input")?.focus();
}

/** Make room for the longest sentence, so that the picture keeps still from step to step. */
export function makeRoom() {
  const length = (/** @type {Piece[]} */ pieces) => pieces.map(textOf).join("").length;
  const longest = state.view.steps
    .map((step) => step.sentence)
    .sort((a, b) => length(b) - length(a));
  const trial = element("p", { className: "trial" });
  trial.style.width = `${sentence.clientWidth}px`;
  caption.append(trial);
  const heights = longest.slice(0, 4).map((pieces) => {
    trial.replaceChildren(...pieces.map(written));
    return trial.offsetHeight + 1;
  });
  trial.remove();
  caption.style.setProperty("--tallest", `${Math.max(...heights)}px`);
}

/** @param {number} by */
export function resizeText(by) {
  size = Math.min(Math.max(size + by, 0), SIZES.length - 1);
  caption.style.setProperty("--size", `${SIZES[size]}`);
  byId("smaller").ariaDisabled = `${size === 0}`;
  byId("larger").ariaDisabled = `${size === SIZES.length - 1}`;
  makeRoom();
}

on("step", () => {
  startGuessing();
  show();
});
on("numbers", () => {
  startGuessing();
  show(false);
});
addEventListener("resize", makeRoom);
document.addEventListener("fullscreenchange", makeRoom);
