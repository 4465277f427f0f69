// Going from step to step, by hand or by a timer.

import { byId } from "./dom.js";
import { announce, choose, on, state } from "./state.js";

const SPEEDS = [1, 2, 4, 0.5];
const STEP_MILLISECONDS = 1800;
const slider = /** @type {HTMLInputElement} */ (byId("slider"));
let [speed, timer] = [0, 0];

export const last = () => state.view.steps.length - 1;
const finished = () => state.step === last() && !state.hiding;

/** @param {number} step */
function arrive(step) {
  state.step = Math.min(Math.max(step, 0), last());
  const { sentence } = state.view.steps[state.step];
  state.hiding = state.asking && sentence.some(([, , look]) => look === "answer");
  choose(null);
  announce("step");
}

export function reveal() {
  state.hiding = false;
  announce("step");
}

function advance() {
  if (state.hiding) reveal();
  else if (state.step < last()) arrive(state.step + 1);
}

/** @param {boolean} playing */
export function play(playing) {
  clearInterval(timer);
  const tick = () => {
    advance();
    if (finished()) play(false);
  };
  timer = playing ? setInterval(tick, STEP_MILLISECONDS / SPEEDS[speed]) : 0;
  byId("play").ariaPressed = `${playing}`;
}

/**
 * Stepping by hand stops the playing.
 * @param {number} step
 */
export function go(step) {
  play(false);
  arrive(step);
}

export function next() {
  play(false);
  advance();
}

export function playOrPause() {
  const starting = !timer;
  if (starting && finished()) arrive(0);
  else if (starting) advance();
  play(starting && !finished());
}

export function changeSpeed() {
  speed = (speed + 1) % SPEEDS.length;
  byId("speed").textContent = `${SPEEDS[speed]}×`;
  play(timer > 0);
}

const turn = state.view.steps.findIndex((step) => step.phase === "backward");
slider.max = `${last()}`;
slider.style.setProperty("--turn", `${turn < 0 ? 100 : (100 * (turn - 0.5)) / last()}%`);

on("step", () => {
  const { phase } = state.view.steps[state.step];
  byId("phase").textContent = document.body.dataset.phase = phase;
  document.body.classList.toggle("hiding", state.hiding);
  slider.valueAsNumber = state.step;
  slider.ariaValueText = `Step ${state.step + 1}, ${phase}`;
  byId("count").textContent = `${state.step + 1} / ${last() + 1}`;
  for (const id of ["first", "back"]) byId(id).ariaDisabled = `${state.step === 0}`;
  for (const id of ["next", "last"]) byId(id).ariaDisabled = `${finished()}`;
  byId("ask").ariaPressed = `${state.asking}`;
});

slider.addEventListener("input", () => go(slider.valueAsNumber));
