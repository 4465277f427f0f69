// The paths from the chosen box to the output: lit in the picture, and listed in the panel.

import { byId } from "./dom.js";
import { camera, picture } from "./stage.js";
import { on, state } from "./state.js";

function showPaths() {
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
  byId("paths").hidden = chosen === null;
  if (chosen === null) return;
  const { about, products, gradientAt } = view.boxes[chosen];
  const known = products.length && (gradientAt ?? 0) <= state.step - Number(state.hiding);
  const rule = `Its gradient is the ${products.length > 1 ? "sum of their products" : "product along it"}:`;
  byId("paths").textContent = known ? [`${about} ${rule}`, ...products].join("\n") : about;
}

on("chosen", showPaths);
