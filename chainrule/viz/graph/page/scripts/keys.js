// The keyboard. Most keys press the button that they name.

import { frontCamera } from "./camera.js";
import { byId } from "./dom.js";
import { boxOf } from "./stage.js";
import { choose, state } from "./state.js";

/** @type {Record<string, string[]>} Page Up and Page Down are what a lecturer's clicker sends. */
const KEYS = {
  next: ["arrowright", "arrowdown", "pagedown", "enter"],
  back: ["arrowleft", "arrowup", "pageup"],
  first: ["home"],
  last: ["end"],
  play: [" "],
  speed: ["s"],
  ask: ["h", "g"],
  vary: ["w"],
  smaller: ["["],
  larger: ["]"],
  in: ["+", "="],
  out: ["-"],
  fit: ["0"],
  theme: ["d"],
  full: ["f"],
};
/** @type {Record<string, [number, number]>} */
const PANS = { arrowright: [60, 0], arrowleft: [-60, 0], arrowdown: [0, 60], arrowup: [0, -60] };

/**
 * Whether the key belongs to the control that has the focus.
 * @param {HTMLInputElement} target
 * @param {string} key
 */
function isTaken(target, key) {
  if (key.startsWith("page")) return false;
  // An empty guess lets the keys through, unless they could start a number.
  if (target.matches("input.asked")) return target.value !== "" || /^[-+0]$/.test(key);
  if (target.matches("#slider")) return false;
  if (target.matches("[type=range]")) return /^(arrow|home|end)/.test(key);
  if (target.matches("input, select")) return true;
  return target.matches("button, a, summary") && (key === " " || key === "enter");
}

/**
 * A frame keeps keys from the notebook around it, so we hand on those that leave a cell.
 * @param {KeyboardEvent} event
 */
function handOn({ key, shiftKey, ctrlKey, altKey, metaKey }) {
  if (window === parent) return;
  parent.postMessage({ key, shiftKey, ctrlKey, altKey, metaKey }, "*");
}

addEventListener("keydown", (event) => {
  const [key, box] = [event.key.toLowerCase(), boxOf(event)];
  const target = /** @type {HTMLInputElement} */ (event.target);
  const command = event.ctrlKey || event.metaKey || event.altKey;
  const button = Object.keys(KEYS).find((id) => KEYS[id].includes(key));
  if (event.defaultPrevented) return;
  if (key === "enter" && (event.shiftKey || command)) handOn(event);
  else if (key === "escape" && state.chosen !== null) choose(null);
  else if (key === "escape") return handOn(event);
  else if (command || isTaken(target, key)) return;
  else if (key === "enter" && box !== null) choose(box);
  else if (event.shiftKey && key in PANS) frontCamera().pan(...PANS[key]);
  else if (button) byId(button).click();
  else return;
  event.preventDefault();
});

// After a click, Space must play, and not press the same button again.
addEventListener("click", ({ target, detail }) => {
  const button = /** @type {Element} */ (target).closest("button, [type=checkbox]");
  if (detail && button instanceof HTMLElement && button === document.activeElement) button.blur();
});
