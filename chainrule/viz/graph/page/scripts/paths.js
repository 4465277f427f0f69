// The paths from the chosen box to the output: lit in the picture, and listed in the panel.

import { byId, element } from "./dom.js";
import { camera, picture } from "./stage.js";
import { on, state, textOf } from "./state.js";

function lightPaths() {
  const { chosen, view } = state;
  const reached = new Set([chosen]);
  // Wires are listed in forward order, so one pass finds all that a box leads to.
  view.wires.forEach(({ source, target }, wire) => {
    if (reached.has(source)) reached.add(target);
    picture.wires[wire].classList.toggle("reached", reached.has(source));
  });
  picture.boxes.forEach((element, box) => {
    element.classList.toggle("reached", reached.has(box));
    element.classList.toggle("picked", box === chosen);
    element.setAttribute("aria-pressed", `${box === chosen}`);
  });
  camera.svg.classList.toggle("picking", chosen !== null);
}

function listPaths() {
  byId("paths").hidden = state.chosen === null;
  if (state.chosen === null) return;
  const { about, paths, gradientAt } = state.view.boxes[state.chosen];
  const known = paths.length > 0 && (gradientAt ?? 0) <= state.step - Number(state.hiding);
  const rule = paths.length > 1 ? "sum of their products" : "product along it";
  const rows = paths.map(([route, product]) =>
    element("li", {}, element("span", {}, route), " ", element("b", {}, textOf(product))),
  );
  byId("paths").replaceChildren(
    element("h2", {}, "Paths"),
    element("p", {}, known ? `${about} Its gradient is the ${rule}:` : about),
    element("ul", {}, ...(known ? rows : [])),
  );
}

on("chosen", lightPaths);
for (const change of /** @type {const} */ (["chosen", "step", "numbers"])) on(change, listPaths);
