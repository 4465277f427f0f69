// The inspector's keys. Those that it does not take go on to the page, and step the picture.

import { byId } from "../scripts/dom.js";
import { state } from "../scripts/state.js";
import { searchField } from "./search.js";
import { backTo, trail } from "./trail.js";

/** In the panel, the arrows walk over its links. @param {string} key */
function walk(key) {
  const links = [...byId("inspector").querySelectorAll("button")].filter(
    (button) => button.offsetParent && !button.closest(".heading"),
  );
  const at = links.indexOf(/** @type {HTMLButtonElement} */ (document.activeElement));
  if (key === "ArrowLeft") backTo(trail.length - 1);
  else if (key === "ArrowRight") links[at]?.click();
  else links[key === "ArrowDown" ? at + 1 : at - 1]?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, shiftKey } = event;
  const target = /** @type {Element} */ (event.target);
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const isInside = Boolean(target.closest("#inspector, #opened, #trail")) && trail.length > 0;
  const isTyping = target.matches("input:not([type=range]), select, textarea");
  if (key === "Escape" && trail.length && (isInside || !isTyping)) {
    // From a box of the picture, one press goes back to the picture alone.
    backTo(trail.length === 2 && state.chosen !== null ? 0 : trail.length - 1);
  } else if (isTyping) return;
  else if (key === "/") searchField.focus();
  else if (!isInside || shiftKey) return;
  else if (key.startsWith("Arrow")) walk(key);
  else if (key !== "Enter" || target.matches("button")) return; // A stray Enter must not step.
  event.preventDefault();
});
