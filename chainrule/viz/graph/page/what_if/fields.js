// The inputs: a row for each in the panel, and their boxes in the picture, which can be dragged.

import { byId, element } from "../scripts/dom.js";
import { number, parsed, spelling } from "../scripts/notation.js";
import { boxOf, camera, picture } from "../scripts/stage.js";
import { on, state } from "../scripts/state.js";
import { edit, given, isEdited, learning } from "./edits.js";
import { frozen, inputs, recorded, replay } from "./graph.js";

const [MOST_ROWS, FEW_ROWS] = [40, 12];
/** A slider has this many notches to each side of 0. A drag takes so many pixels for each. */
const [NOTCHES, PIXELS] = [100, 3];

export const names = new Map(inputs.map((node, index) => [node, replay?.names[index] ?? ""]));
const rows = element("div", { className: "inputs" });
const rest = element("p", { className: "note" });
const filter = element("input", {
  type: "search",
  placeholder: `Find one of ${inputs.length.toLocaleString("en")} inputs`,
  ariaLabel: "Find an input",
  hidden: inputs.length <= FEW_ROWS,
});
export const problem = element("p", { className: "problem", role: "status" });
export const fields = [filter, rows, rest];

/** @type {Map<number, {row: HTMLElement, field: HTMLInputElement, update: () => void}>} */
const shown = new Map();

/**
 * How far a slider reaches: a round number that is at least twice the value.
 * @param {number} value
 */
function reach(value) {
  const size = Number.isFinite(value) && value ? Math.min(2 * Math.abs(value), 1e300) : 2;
  const power = 10 ** Math.floor(Math.log10(size));
  const round = ([1, 2, 5].find((first) => first * power >= size) ?? 10) * power;
  return size > 0.02 ? Math.max(round, 2) : round;
}

/** @type {(notches: number, far: number) => number} Without a float's stray last digits. */
const atNotch = (notches, far) => Number(((notches * far) / NOTCHES).toPrecision(12));

/** @param {number} node */
function rowFor(node) {
  const name = names.get(node) ?? "";
  let far = reach(recorded[node]);
  const field = element("input", {
    ariaLabel: `Value of ${name}`,
    autocomplete: "off",
    spellcheck: false,
  });
  const slider = element("input", {
    type: "range",
    min: `${-NOTCHES}`,
    max: `${NOTCHES}`,
    ariaLabel: `Drag ${name}`,
  });
  const tick = element("input", {
    type: "checkbox",
    checked: learning.has(node),
    disabled: frozen.has(node),
    hidden: !replay?.backward,
    ariaLabel: `A gradient step moves ${name}`,
    title: frozen.has(node) ? "It takes no gradient" : "A gradient step moves it",
    onchange: () => (tick.checked ? learning.add(node) : learning.delete(node)),
  });
  const row = element(
    "div",
    {},
    element("label", { title: name }, tick, element("b", {}, name)),
    slider,
    field,
  );

  function update() {
    const value = given[node];
    if (Math.abs(value) > far) far = reach(value);
    slider.value = `${Math.round((NOTCHES * value) / far)}`;
    slider.ariaValueText = number(value);
    row.classList.toggle("edited", isEdited(node));
    if (field === document.activeElement && Object.is(parsed(field.value), value)) return;
    // A number that was typed is shown in full. One from a gradient step has too many digits.
    const short = Number.isFinite(value) && `${value}`.length <= 8;
    field.value = short ? `${value}`.replaceAll("-", "−") : number(value);
    field.ariaInvalid = null;
  }
  slider.oninput = () => edit([[node, atNotch(slider.valueAsNumber, far)]]);
  field.oninput = () => {
    const value = parsed(field.value);
    field.ariaInvalid = `${typeof value === "string"}`;
    if (typeof value === "number") edit([[node, value]]);
  };
  field.onchange = () => {
    const value = parsed(field.value);
    if (typeof value === "string")
      problem.textContent = `${name} is still ${number(given[node])}. ${value}`;
  };
  field.onfocus = () => field.select();
  field.onblur = update;
  field.onkeydown = (event) => {
    const notches = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (notches) edit([[node, atNotch((NOTCHES * given[node]) / far + notches, far)]]);
  };
  update();
  return { row, field, update };
}

/** The chosen input is always listed. Then come those with a box, and then the others. */
export function listInputs() {
  const boxed = new Set(state.view.boxes.map((box) => box.node));
  const chosen = state.chosen === null ? null : state.view.boxes[state.chosen].node;
  const found = inputs.filter(
    (node) => node === chosen || spelling(names.get(node) ?? "").includes(spelling(filter.value)),
  );
  const rank = (/** @type {number} */ node) =>
    found.length <= MOST_ROWS
      ? 0
      : node === chosen
        ? 0
        : boxed.has(node)
          ? 1
          : learning.has(node)
            ? 2
            : 3;
  const listed = [...found].sort((a, b) => rank(a) - rank(b)).slice(0, MOST_ROWS);
  if (`${listed}` !== `${[...shown.keys()]}`) {
    shown.clear();
    for (const node of listed) shown.set(node, rowFor(node));
    rows.replaceChildren(...[...shown.values()].map(({ row }) => row));
  }
  for (const [node, { row }] of shown) row.classList.toggle("chosen", node === chosen);
  const row = shown.get(chosen ?? -1)?.row;
  if (row) rows.scrollTop = row.offsetTop - rows.clientHeight / 2;
  const more = found.length - listed.length;
  rest.textContent = more
    ? `${more.toLocaleString("en")} more: find them by name.`
    : found.length
      ? ""
      : "No input has that name.";
}

/** @param {PointerEvent} start */
function drag(start) {
  const box = boxOf(start);
  const node = box === null ? null : state.view.boxes[box].node;
  if (node === null || !names.has(node) || byId("what-if").hidden || start.button !== 0) return;
  start.preventDefault();
  const far = reach(Math.max(Math.abs(recorded[node]), Math.abs(given[node]) / 2));
  const first = Number.isFinite(given[node]) ? Math.round((NOTCHES * given[node]) / far) : 0;
  const ended = new AbortController();
  /** @param {PointerEvent} event */
  const move = (event) => {
    const pixels = event.clientX - start.clientX;
    if (event.pointerId !== start.pointerId || (!camera.dragged && Math.abs(pixels) < 4)) return;
    camera.dragged = true;
    edit([[node, atNotch(first + Math.round(pixels / PIXELS), far)]]);
  };
  byId("stage").addEventListener(
    "pointermove",
    (event) => camera.dragged && byId("stage").setPointerCapture(event.pointerId),
    ended,
  );
  addEventListener("pointermove", move, ended);
  for (const end of ["pointerup", "pointercancel"])
    addEventListener(end, () => ended.abort(), ended);
}

filter.oninput = listInputs;
byId("stage").addEventListener("pointerdown", drag, { capture: true });
state.view.boxes.forEach(({ node }, box) => {
  picture.boxes[box].classList.toggle("input", names.has(node ?? -1));
});
on("chosen", () => byId("what-if").hidden || listInputs());
on("numbers", () => {
  problem.textContent = "";
  for (const { update } of shown.values()) update();
});
