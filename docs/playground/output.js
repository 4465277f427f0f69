/** What a program prints. */

import { page } from "./elements.js";

let printed = "";
let waiting = false;

export function drawOutput() {
  waiting = false;
  // After a carriage return, a progress bar writes over its line.
  const lines = printed.split(/\r?\n/).map((line) => line.split("\r").findLast(Boolean));
  page.output.textContent = lines.join("\n");
  page.output.hidden = !printed;
  page.output.scrollTop = page.output.scrollHeight;
}

/** @param {string} text */
export function print(text) {
  printed += text;
  if (!waiting) requestAnimationFrame(drawOutput);
  waiting = true;
}

export function clearOutput() {
  printed = "";
  drawOutput();
}
