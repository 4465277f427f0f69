/** The playground: from what is typed, or what the link holds, to the stepper. */

import { Editor } from "./editor.js";
import { page } from "./elements.js";
import { asLink, fromLink, settingsIn } from "./link.js";
import { clearOutput, drawOutput, print } from "./output.js";
import { Python } from "./python.js";
import { framed } from "./sandbox.js";

/** @typedef {import("./link.js").Contents} Contents */

/** @type {{examples: import("./link.js").Example[], scripts: string[]}} Written by the build. */
const { examples, scripts } = await (
  await fetch(new URL("catalogue.json", import.meta.url))
).json();
const FROM_A_LINK = "This program came from a link. Read it, then press Run.";

const editor = new Editor(page.editor, edited);
const python = new Python(showProgress, print);
/** Counts runs and stops, so that an answer that comes too late is dropped. */
let turn = 0;
let linkTimer = 0;
/** The program that the user has agreed to run. Another one waits for the Run button. */
let agreed = "";
/** The stepper's step and changed inputs, the contents that they are for, and whether it has them. */
let place = { settings: "", of: "", shown: true };

/** @returns {Contents} */
function contents() {
  const style = page.style.value;
  if (document.body.dataset.mode === "python") return { python: editor.text, style };
  return { expression: page.expression.value, values: page.values.value, style };
}

/** @param {Contents} given */
function fill(given) {
  if ("python" in given) editor.text = given.python;
  else [page.expression.value, page.values.value] = [given.expression, given.values];
  page.style.value = given.style;
  const mode = "python" in given ? "python" : "expression";
  document.body.dataset.mode = mode;
  for (const choice of page.modes.querySelectorAll("input")) choice.checked = choice.value === mode;
}

function saveInLink() {
  const typed = contents();
  history.replaceState(null, "", asLink(typed, place.of === asLink(typed) ? place.settings : ""));
}

function edited() {
  clearTimeout(linkTimer);
  linkTimer = setTimeout(saveInLink, 300);
}

/** @param {number} bytes */
function showProgress(bytes) {
  if (document.body.dataset.state !== "idle") {
    page.status.textContent = `Loading Python… ${Math.round(bytes / 1e6)} MB`;
  }
}

/**
 * @param {"loading" | "running" | "idle"} state
 * @param {string} status
 */
function enter(state, status) {
  document.body.dataset.state = state;
  page.stop.disabled = state === "idle";
  page.status.textContent = status;
}

/** @param {string} message */
function showNoGraph(message) {
  page.empty.textContent = message;
  page.result.replaceChildren(page.empty);
}

/** Ends any run, and clears what it left. */
function reset() {
  python.stop();
  clearOutput();
  page.error.hidden = true;
  editor.markError();
  return ++turn;
}

/** @param {import("./python.js").Result} result */
function show({ html, note, values, error, line }) {
  enter("idle", html ? (note ?? "") : "");
  drawOutput();
  page.error.textContent = error ?? "";
  page.error.hidden = !error;
  editor.markError(line);
  if (values) page.values.value = values;
  if (html) {
    place = { settings: place.settings, of: asLink(contents()), shown: true };
    page.result.replaceChildren(framed(html, scripts, place.settings));
  } else if (!error || page.empty.isConnected) {
    showNoGraph(note || "There is no graph, because of the error.");
  }
  page.result.classList.toggle("stale", !html);
  saveInLink();
}

async function run() {
  const [mine, asked] = [reset(), contents()];
  if ("python" in asked) agreed = asked.python;
  // A run starts from the first step, unless it is the first run of a link.
  if (place.shown || place.of !== asLink(asked)) place = { settings: "", of: "", shown: true };
  saveInLink();
  enter("loading", "Loading Python…");
  page.result.classList.add("stale");
  if (page.empty.isConnected)
    showNoGraph("Python runs in your browser. It takes a moment to start.");
  const started = await python.ready;
  if (mine !== turn) return;
  enter("running", "Running…");
  const narrow = page.result.clientWidth < 600;
  const result = started.error ? started : await python.run({ ...asked, narrow });
  if (mine === turn) show(result);
}

/** An expression is parsed and never run, so it needs no consent. */
function runIfAgreed(message = "Press Run.") {
  const asked = contents();
  if (!("python" in asked) || asked.python === agreed) return run();
  reset();
  enter("idle", "");
  showNoGraph(message);
}

function openLink() {
  clearTimeout(linkTimer);
  const found = fromLink(location.hash);
  const example = "example" in found && examples.find(({ name }) => name === found.example);
  const given = "example" in found ? (example || examples[0]).contents : found;
  agreed = "example" in found && "python" in given ? given.python : "";
  fill(given);
  place = { settings: settingsIn(location.hash), of: asLink(contents()), shown: false };
  runIfAgreed(FROM_A_LINK);
  if (!agreed && "python" in given) page.status.textContent = "Not run yet.";
}

for (const label of ["Expressions", "Python"]) {
  const group = Object.assign(document.createElement("optgroup"), { label });
  const members = examples.filter((each) => "python" in each.contents === (label === "Python"));
  group.append(...members.map(({ name, title }) => new Option(title, name)));
  page.examples.append(group);
}
// Each mode starts with its first example.
for (const first of [examples.find((each) => "python" in each.contents), examples[0]]) {
  if (first) fill(first.contents);
}

page.examples.onchange = () => {
  // A new entry in the history, so that Back returns to what was typed.
  saveInLink();
  location.hash = `example=${page.examples.value}`;
  clearTimeout(linkTimer);
  page.examples.value = "";
};
page.modes.onchange = ({ target }) => {
  document.body.dataset.mode = /** @type {HTMLInputElement} */ (target).value;
  saveInLink();
  runIfAgreed();
};
page.style.onchange = () => {
  saveInLink();
  runIfAgreed();
};
page.expression.oninput = page.values.oninput = edited;
page.form.onsubmit = (event) => {
  event.preventDefault();
  run();
};
page.stop.onclick = () => {
  turn++;
  python.stop();
  enter("idle", "Stopped.");
  if (page.empty.isConnected) showNoGraph("");
};
page.share.onclick = async () => {
  saveInLink();
  try {
    await navigator.clipboard.writeText(location.href);
    page.status.textContent = "The link is copied.";
  } catch {
    page.status.textContent = "Copy the link from the address bar.";
  }
};
addEventListener(
  "keydown",
  (event) => {
    const inExpression = event.target === page.expression && !event.shiftKey;
    const inEditor = event.shiftKey && page.editor.contains(/** @type {Node} */ (event.target));
    const withKey = event.ctrlKey || event.metaKey;
    if (event.key !== "Enter" || event.isComposing || !(withKey || inExpression || inEditor))
      return;
    event.preventDefault();
    event.stopPropagation();
    run();
  },
  { capture: true },
);
addEventListener("message", ({ source, data }) => {
  const isStepper = source === page.result.querySelector("iframe")?.contentWindow;
  if (!isStepper || typeof data.settings !== "string" || !place.of || !place.shown) return;
  place.settings = data.settings;
  edited();
});
addEventListener("hashchange", openLink);
openLink();
