// The "What if" panel: the inputs, gradient steps, and the plot.

import "./picture.js";
import { data } from "../scripts/data.js";
import { byId, element } from "../scripts/dom.js";
import { onLink, writeLink } from "../scripts/link.js";
import { number, parsed } from "../scripts/notation.js";
import { on, state } from "../scripts/state.js";
import { go, last } from "../scripts/steps.js";
import { current, descend, edit, given, history, isEdited, reset, show } from "./edits.js";
import { fields, listInputs, names, problem } from "./fields.js";
import { inputs, output, recorded, replay } from "./graph.js";
import { plot } from "./plot.js";

/** An address holds the edits if there are no more than this. */
const MOST_LINKED = 400;
/** A run starts slowly enough to watch, and speeds up to this many steps in a frame. */
const [FIRST_PAUSE, MOST_AT_ONCE] = [120, 5];

/** In frames. A run that is forgotten stops after about a minute. */
const LONGEST_RUN = 2400;

const panel = byId("what-if");
const name = replay?.name ?? "";
/** @type {(text: string, onclick: () => void, className?: string) => HTMLButtonElement} */
const button = (text, onclick, className = "mode") =>
  element("button", { className: `worded ${className}`, onclick }, text);

const result = element("b");
const count = element("span", { className: "note" });
const dashes = element("p", { className: "note" });
const chart = element("div", { className: "plot" });
const rate = element("input", { value: "0.1", ariaLabel: "Learning rate", autocomplete: "off" });
const runButton = button("Run", () => run(!timer));
const resetButton = button("Reset", () => reset(), "");
const toEnd = button("Show both passes", () => go(last()), "end");
let timer = 0;

/** Take some gradient steps, and say whether more can follow. */
function step(times = 1) {
  const size = parsed(rate.value);
  const valid = typeof size === "number" && Number.isFinite(size);
  rate.ariaInvalid = `${!valid}`;
  let why = valid ? "" : `The rate is not clear. ${typeof size === "string" ? size : ""}`;
  const until = performance.now() + 10;
  for (let done = 0; !why && done < times && (!done || performance.now() < until); done++) {
    why = descend(Number(size));
  }
  show();
  problem.textContent = why;
  return !why;
}

/** @param {boolean} running */
function run(running) {
  clearTimeout(timer);
  timer = 0;
  runButton.textContent = running ? "Pause" : "Run";
  runButton.ariaPressed = `${running}`;
  let taken = 0;
  const tick = () => {
    timer = setTimeout(tick, Math.max(FIRST_PAUSE - 5 * taken, 25));
    taken += 1;
    if (!step(Math.min(Math.ceil(taken / 60), MOST_AT_ONCE)) || taken === LONGEST_RUN) run(false);
  };
  if (running) tick();
}

function showResult() {
  if (panel.hidden || !replay) return;
  // While results are being guessed, the output would give the last one away.
  const hidden =
    state.asking && state.view.steps[state.step].phase !== "backward" && state.step < last();
  result.textContent = hidden ? "?" : number(current().value(output));
  toEnd.hidden =
    state.asking || !replay.backward || state.view.steps[state.step].phase !== "forward";
  const steps = history.length - 1;
  count.textContent =
    steps > 0 ? `after ${steps.toLocaleString("en")} step${steps > 1 ? "s" : ""}` : "";
  /** @type {Set<unknown>} */
  const used = new Set(state.view.wires.map(({ edge }) => edge && current().convention(...edge)));
  const met = Object.entries(replay.conventions).filter(
    ([mark]) => used.has(mark) && !state.asking,
  );
  dashes.textContent = met
    .map(([mark, meaning]) => `A dashed arrow, † ${mark}: ${meaning}.`)
    .join(" ");
  chart.replaceChildren(...(steps > 0 ? [plot(history, name)] : []));
}

function contents() {
  if (!replay) return [element("h2", {}, "What if"), element("p", {}, `${data.fixed}`)];
  const stepButton = button("Gradient step", () => {
    run(false);
    step();
  });
  stepButton.title = "Each ticked input becomes itself − rate × its gradient";
  const training = element(
    "div",
    { className: "training", hidden: !replay.backward },
    stepButton,
    runButton,
    element("label", {}, "rate", rate),
  );
  return [
    element("div", { className: "top" }, element("h2", {}, "What if"), resetButton),
    element("p", { className: "note" }, "Type a number, or drag its slider or its box."),
    ...fields,
    element("p", { className: "result" }, element("span", {}, `${name} = `, result), count),
    training,
    problem,
    chart,
    dashes,
    toEnd,
    element(
      "p",
      { className: "note" },
      "This replays the recorded graph: a Python ",
      element("code", {}, "if"),
      " keeps its branch, and a constant its value.",
    ),
  ];
}

/** @param {boolean} open */
function setOpen(open) {
  panel.hidden = !open;
  byId("vary").ariaPressed = `${open}`;
  document.body.classList.toggle("varying", open && Boolean(replay));
  if (!open) return run(false);
  if (!panel.children.length) panel.append(...contents());
  if (replay) listInputs();
  showResult();
}

byId("vary").addEventListener("click", () => {
  // At the first step there is nothing yet to follow an edit.
  if (panel.hidden && replay && state.step === 0 && !state.asking) go(last());
  setOpen(Boolean(panel.hidden));
});

resetButton.ariaDisabled = "true";
on("step", showResult);
on("numbers", () => {
  if (!history.length) run(false);
  showResult();
  const edited = inputs.filter(isEdited);
  resetButton.ariaDisabled = `${!edited.length}`;
  byId("vary").classList.toggle("edited", edited.length > 0);
  const linked = edited.length <= MOST_LINKED ? edited : [];
  writeLink(
    ".",
    linked.map((node) => [`.${names.get(node)}`, `${given[node]}`]),
  );
});

onLink((settings) => {
  const wanted = inputs.map((node) => parsed(settings.get(`.${names.get(node)}`) ?? ""));
  if (wanted.some((value) => typeof value === "number")) setOpen(true);
  else if (!state.numbers) return;
  edit(inputs.map((node, i) => [node, typeof wanted[i] === "number" ? wanted[i] : recorded[node]]));
});
