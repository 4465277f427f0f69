// Shows one step of a finished picture. Every number is already in it: nothing is computed here.

const byId = (id) => document.getElementById(id);
const { steps, boxes, wires } = JSON.parse(byId("data").textContent);
const [stage, slider, root] = [byId("stage"), byId("slider"), document.documentElement];
const svg = stage.querySelector("svg");
const boxElements = [...svg.querySelectorAll(".node")];
const wireElements = [...svg.querySelectorAll(".edge")];
const cued = [...svg.querySelectorAll("[data-from]")];
const camera = new Camera(stage, svg);

const SPEEDS = [1, 2, 4, 0.5];
const STEP_MILLISECONDS = 1800;
const last = steps.length - 1;
// `asking`: results wait for a second press. `hiding`: this step's are waiting now.
const state = { step: 0, asking: false, hiding: false, picked: null, speed: 0, timer: null };

const isResult = ([, role]) => role === "value" || role === "downstream";

function shape(tag, attributes) {
  const element = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function showNumbers() {
  const answered = state.step - state.hiding;
  const asked = new Map(); // The first hidden result in each box or label.
  for (const span of cued) {
    const { from, until = Infinity, result } = span.dataset;
    const now = result === undefined ? state.step : answered;
    span.setAttribute("visibility", +from <= now && now < +until ? "visible" : "hidden");
    const owner = span.closest("g");
    const waits = now < +from && +from === state.step && /[\dni]/.test(span.textContent);
    if (waits && !asked.has(owner)) asked.set(owner, span);
  }
  // Where a running total is on show, a question mark would cover it.
  const free = [...asked].filter(([owner]) => !owner.querySelector("[data-until][visibility=visible]"));
  byId("question").replaceChildren(
    ...free.map(([, span]) => {
      const { x, y, width, height } = span.getBBox();
      return Object.assign(shape("text", { x: x + width / 2, y: y + height / 2 }), { textContent: "?" });
    }),
  );
}

function showLights(step) {
  const waiting = (box) => boxes[box].valueAt > state.step;
  boxElements.forEach((element, box) => {
    element.classList.toggle("waiting", waiting(box));
    element.classList.toggle("lit", step.boxes.includes(box));
  });
  wireElements.forEach((element, wire) => {
    const { target, doneAt } = wires[wire];
    element.classList.toggle("waiting", waiting(target));
    element.classList.toggle("done", doneAt !== null && doneAt < state.step);
    element.classList.toggle("lit", step.wires.includes(wire));
  });
  const routes = step.wires.map((wire) => wireElements[wire].firstChild.getAttribute("d"));
  const lines = (name) => routes.map((d) => shape("path", { d, class: name }));
  byId("glow").replaceChildren(...lines("beam"), ...lines("flow"));
}

function showSentence(step) {
  const spans = step.sentence.map((piece) => {
    const [text, role, bold] = piece;
    const span = document.createElement(bold ? "b" : "span");
    const hidden = state.hiding && isResult(piece);
    span.textContent = hidden ? "?" : text;
    span.style.color = `var(--${role})`;
    if (hidden) Object.assign(span, { className: "asked", onclick: byHand(next) });
    return span;
  });
  byId("sentence").replaceChildren(...spans);
  byId("phase").textContent = document.body.dataset.phase = step.phase;
}

function showPaths() {
  const { picked } = state;
  const reached = new Set([picked]);
  // Wires are listed in forward order, so one pass finds all that a box leads to.
  wires.forEach(({ source, target }, wire) => {
    if (reached.has(source)) reached.add(target);
    wireElements[wire].classList.toggle("reached", reached.has(source));
  });
  boxElements.forEach((element, box) => {
    element.classList.toggle("reached", reached.has(box));
    element.classList.toggle("picked", box === picked);
    element.setAttribute("aria-pressed", box === picked);
  });
  svg.classList.toggle("picking", picked !== null);
  byId("paths").hidden = picked === null;
  byId("sentence").hidden = picked !== null;
  if (picked === null) return;
  const { about, products, gradientAt } = boxes[picked];
  const known = products.length && gradientAt <= state.step - state.hiding;
  const rule = `Its gradient is the ${products.length > 1 ? "sum of their products" : "product along it"}:`;
  byId("paths").textContent = known ? [`${about} ${rule}`, ...products].join("\n") : about;
}

function show() {
  const step = steps[state.step];
  state.picked = null;
  showNumbers();
  showLights(step);
  showSentence(step);
  showPaths();
  slider.value = state.step;
  slider.setAttribute("aria-valuetext", `Step ${state.step + 1}, ${step.phase}`);
  byId("count").textContent = `${state.step + 1} / ${steps.length}`;
  for (const id of ["first", "back"]) byId(id).setAttribute("aria-disabled", state.step === 0);
  for (const id of ["next", "last"]) byId(id).setAttribute("aria-disabled", finished());
  byId("ask").setAttribute("aria-pressed", state.asking);
}

function follow() {
  const { boxes: litBoxes, wires: litWires } = steps[state.step];
  const labels = litWires.flatMap((wire) => [...wireElements[wire].querySelectorAll("text")]);
  const lit = litBoxes.map((box) => boxElements[box]);
  camera.follow(steps[state.step].phase === "backward" ? [...labels, ...lit] : lit);
}

const finished = () => state.step === last && !state.hiding;

function go(step) {
  state.step = Math.min(Math.max(step, 0), last);
  state.hiding = state.asking && steps[state.step].sentence.some(isResult);
  show();
  follow();
}

function next() {
  if (state.hiding) {
    state.hiding = false;
    show();
  } else if (state.step < last) {
    go(state.step + 1);
  }
}

function play(playing) {
  clearInterval(state.timer);
  const tick = () => {
    next();
    if (finished()) play(false);
  };
  state.timer = playing ? setInterval(tick, STEP_MILLISECONDS / SPEEDS[state.speed]) : null;
  byId("play").setAttribute("aria-pressed", playing);
}

// Stepping by hand stops the playing.
function byHand(action) {
  return () => {
    play(false);
    action();
  };
}

function pick(box) {
  state.picked = box === state.picked ? null : box;
  showPaths();
}

function setDark(dark) {
  root.classList.toggle("dark", dark);
  byId("theme").setAttribute("aria-pressed", dark);
}

const actions = {
  first: byHand(() => go(0)),
  back: byHand(() => go(state.step - 1)),
  next: byHand(next),
  last: byHand(() => go(last)),
  play() {
    const starting = state.timer === null;
    if (starting && finished()) go(0);
    else if (starting) next();
    play(starting && !finished());
  },
  speed() {
    state.speed = (state.speed + 1) % SPEEDS.length;
    byId("speed").textContent = `${SPEEDS[state.speed]}×`;
    play(state.timer !== null);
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

// Page Up and Page Down are what a lecturer's clicker sends.
const KEYS = {
  arrowright: "next", arrowdown: "next", pagedown: "next", arrowleft: "back", arrowup: "back",
  pageup: "back", home: "first", end: "last", " ": "play", s: "speed", h: "ask",
  "+": "in", "=": "in", "-": "out", 0: "fit", d: "theme", f: "full",
};
const PANS = { arrowright: [60, 0], arrowleft: [-60, 0], arrowdown: [0, 60], arrowup: [0, -60] };

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const box = boxElements.indexOf(event.target);
  const presses = key === " " || key === "enter";
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (presses && event.target.matches("button")) return;
  if (presses && box >= 0) pick(box);
  else if (key === "escape") pick(null);
  else if (event.shiftKey && key in PANS) camera.pan(...PANS[key]);
  else if (key in KEYS) actions[KEYS[key]]();
  else return;
  event.preventDefault();
});

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
slider.addEventListener("input", byHand(() => go(slider.valueAsNumber)));
stage.addEventListener("click", (event) => {
  const box = boxElements.indexOf(event.target.closest(".node"));
  if (!camera.dragged) pick(box < 0 ? null : box);
});
boxElements.forEach((element, box) => {
  element.setAttribute("tabindex", 0);
  element.setAttribute("role", "button");
  element.setAttribute("aria-label", `Paths from ${boxes[box].name}`);
  element.addEventListener("keyup", (event) => event.key === "Tab" && camera.follow([element]));
});

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
darkScheme.addEventListener("change", () => setDark(darkScheme.matches));
setDark(darkScheme.matches);

const turn = steps.findIndex((step) => step.phase === "backward");
slider.max = last;
slider.style.setProperty("--turn", `${turn < 0 ? 100 : (100 * (turn - 0.5)) / last}%`);
svg.setAttribute("role", "group");
boxElements[0].before(shape("g", { id: "glow" }));
svg.append(shape("g", { id: "question" }));
byId("full").hidden = !document.fullscreenEnabled;
for (const part of document.querySelectorAll("header, section")) part.hidden = false;
new ResizeObserver(() => {
  camera.open();
  follow();
}).observe(stage);
show();
