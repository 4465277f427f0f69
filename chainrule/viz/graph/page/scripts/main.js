// The buttons and keys, and the first view.

import "./paths.js";
import { byId, element } from "./dom.js";
import { boxOf, camera, showView } from "./stage.js";
import { announce, choose, on, state } from "./state.js";

const slider = /** @type {HTMLInputElement} */ (byId("slider"));
const root = document.documentElement;
const SPEEDS = [1, 2, 4, 0.5];
const STEP_MILLISECONDS = 1800;
let [speed, timer] = [0, 0];

const last = () => state.view.steps.length - 1;
const finished = () => state.step === last() && !state.hiding;
/** @param {import("./data.js").Piece} piece */
const isResult = ([, role]) => role === "value" || role === "downstream";

on("step", () => {
  const step = state.view.steps[state.step];
  const spans = step.sentence.map((piece) => {
    const [text, role, bold] = piece;
    const hidden = state.hiding && isResult(piece);
    const span = element(bold ? "b" : "span", {}, hidden ? "?" : text);
    span.style.color = `var(--${role})`;
    if (hidden) Object.assign(span, { className: "asked", onclick: byHand(next) });
    return span;
  });
  byId("sentence").replaceChildren(...spans);
  byId("phase").textContent = document.body.dataset.phase = step.phase;
  slider.valueAsNumber = state.step;
  slider.ariaValueText = `Step ${state.step + 1}, ${step.phase}`;
  byId("count").textContent = `${state.step + 1} / ${last() + 1}`;
  for (const id of ["first", "back"]) byId(id).ariaDisabled = `${state.step === 0}`;
  for (const id of ["next", "last"]) byId(id).ariaDisabled = `${finished()}`;
  byId("ask").ariaPressed = `${state.asking}`;
});

on("view", () => {
  const turn = state.view.steps.findIndex((step) => step.phase === "backward");
  slider.max = `${last()}`;
  slider.style.setProperty("--turn", `${turn < 0 ? 100 : (100 * (turn - 0.5)) / last()}%`);
});

/** @param {number} step */
function go(step) {
  state.step = Math.min(Math.max(step, 0), last());
  state.hiding = state.asking && state.view.steps[state.step].sentence.some(isResult);
  choose(null);
  announce("step");
}

function next() {
  if (state.hiding) {
    state.hiding = false;
    announce("step");
  } else if (state.step < last()) go(state.step + 1);
}

/** @param {boolean} playing */
function play(playing) {
  clearInterval(timer);
  const tick = () => {
    next();
    if (finished()) play(false);
  };
  timer = playing ? setInterval(tick, STEP_MILLISECONDS / SPEEDS[speed]) : 0;
  byId("play").ariaPressed = `${playing}`;
}

/** @param {() => void} action */
const byHand = (action) => () => {
  play(false);
  action();
};

/** @param {boolean} dark */
function setDark(dark) {
  root.classList.toggle("dark", dark);
  byId("theme").ariaPressed = `${dark}`;
}

/** @type {Record<string, () => void>} */
const actions = {
  first: byHand(() => go(0)),
  back: byHand(() => go(state.step - 1)),
  next: byHand(next),
  last: byHand(() => go(last())),
  play() {
    const starting = !timer;
    if (starting && finished()) go(0);
    else if (starting) next();
    play(starting && !finished());
  },
  speed() {
    speed = (speed + 1) % SPEEDS.length;
    byId("speed").textContent = `${SPEEDS[speed]}×`;
    play(timer > 0);
  },
  ask() {
    state.asking = !state.asking;
    go(state.step);
  },
  in: () => camera.zoom(1.3),
  out: () => camera.zoom(1 / 1.3),
  fit: () => camera.fit(),
  theme: () => setDark(!root.classList.contains("dark")),
  full() {
    if (document.fullscreenElement) document.exitFullscreen();
    else if (document.fullscreenEnabled) root.requestFullscreen();
  },
};

/** @type {Record<string, string>} */
const KEYS = {
  arrowright: "next",
  arrowdown: "next",
  pagedown: "next",
  arrowleft: "back",
  arrowup: "back",
  pageup: "back",
  home: "first",
  end: "last",
  " ": "play",
  s: "speed",
  h: "ask",
  "+": "in",
  "=": "in",
  "-": "out",
  0: "fit",
  d: "theme",
  f: "full",
};
/** @type {Record<string, [number, number]>} */
const PANS = { arrowright: [60, 0], arrowleft: [-60, 0], arrowdown: [0, 60], arrowup: [0, -60] };

addEventListener("keydown", (event) => {
  const [key, box] = [event.key.toLowerCase(), boxOf(event)];
  const target = /** @type {Element} */ (event.target);
  const presses = key === " " || key === "enter";
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input:not(#slider), select") || (presses && target.matches("button"))) return;
  if (presses && box !== null) choose(box);
  else if (key === "escape") choose(null);
  else if (event.shiftKey && key in PANS) camera.pan(...PANS[key]);
  else if (key in KEYS) actions[KEYS[key]]();
  else return;
  event.preventDefault();
});

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
slider.addEventListener(
  "input",
  byHand(() => go(slider.valueAsNumber)),
);

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
darkScheme.addEventListener("change", () => setDark(darkScheme.matches));
setDark(darkScheme.matches);
byId("full").hidden = !document.fullscreenEnabled;
for (const id of ["controls", "caption", "bar"]) byId(id).hidden = false;
showView(state.view, 0);
