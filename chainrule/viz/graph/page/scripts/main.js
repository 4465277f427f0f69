// The buttons, and the start of the page.

import "./keys.js";
import "./paths.js";
import { frontCamera } from "./camera.js";
import { byId } from "./dom.js";
import { onLink, writeLink } from "./link.js";
import { makeRoom, resizeText } from "./sentence.js";
import { camera } from "./stage.js";
import { on, state } from "./state.js";
import { changeSpeed, go, last, next, playOrPause } from "./steps.js";

const root = document.documentElement;

/** @param {boolean} dark */
function setDark(dark) {
  root.classList.toggle("dark", dark);
  byId("theme").ariaPressed = `${dark}`;
}

const actions = {
  first: () => go(0),
  back: () => go(state.step - 1),
  next,
  last: () => go(last()),
  play: playOrPause,
  speed: changeSpeed,
  ask() {
    state.asking = !state.asking;
    go(state.step);
  },
  smaller: () => resizeText(-1),
  larger: () => resizeText(1),
  in: () => frontCamera().zoom(1.3),
  out: () => frontCamera().zoom(1 / 1.3),
  fit: () => frontCamera().fit(),
  theme: () => setDark(!root.classList.contains("dark")),
  full() {
    if (document.fullscreenElement) document.exitFullscreen();
    else if (document.fullscreenEnabled) root.requestFullscreen();
  },
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
darkScheme.addEventListener("change", () => setDark(darkScheme.matches));
setDark(darkScheme.matches);
byId("full").hidden = !document.fullscreenEnabled;
for (const id of ["controls", "caption", "zoom", "hint"]) byId(id).hidden = false;
on("chosen", () => {
  if (state.chosen !== null) byId("hint").hidden = true;
});

makeRoom();
camera.open();
go(0);
on("step", () => writeLink("step", state.step ? [["step", `${state.step + 1}`]] : []));
onLink((settings) => go((Number.parseInt(settings.get("step") ?? "", 10) || 1) - 1));
