// A group on the stage: the picture that Python laid out, with this group's names and numbers.

import { Camera } from "../scripts/camera.js";
import { element, shape, shapesIn } from "../scripts/dom.js";
import { isNode, nameOf, spot } from "./graph.js";
import { childrenOf } from "./groups.js";
import { summary } from "./lists.js";
import { integer, listAt, tables } from "./tables.js";
import { ANY, open, trail } from "./trail.js";

const frame = element("div", { className: "map" });
const camera = new Camera(frame);

/** @param {number} item @returns {string | undefined} */
export const pictureOf = (item) =>
  isNode(item)
    ? undefined
    : tables.maps.pictures[integer(tables.maps.pictureOf, item - tables.nodes.names.length)];

/** @param {SVGGraphicsElement} line @param {string} text @param {string} className */
function write(line, text, className) {
  const piece = /** @type {SVGTextContentElement} */ (shape("tspan", { class: className }, text));
  line.append(piece);
  const letters = [...text];
  const width = () => /** @type {SVGTextContentElement} */ (line).getComputedTextLength();
  for (
    let kept = Math.min(letters.length, 40);
    kept > 1 && width() > tables.maps.textWidth;
    kept--
  ) {
    // The end of a name is what tells it from its neighbours.
    const [head, tail] = className === "name" ? [0, kept] : [kept, 0];
    piece.textContent = `${letters.slice(0, head).join("")}…${letters.slice(letters.length - tail).join("")}`;
  }
}

/**
 * Fill `parent` with the picture. Returns a function that writes its numbers again.
 * @param {HTMLElement} parent @param {import("./graph.js").Spot} at
 */
export function showMap(parent, at) {
  const { counts, sources } = tables.maps;
  const items = [
    ...listAt(counts, sources, at.item - tables.nodes.names.length),
    ...childrenOf(at.item),
  ];
  frame.innerHTML = pictureOf(at.item) ?? ""; // It holds no text of the user's.
  parent.replaceChildren(frame);
  camera.svg.setAttribute("role", "group");
  camera.svg.ariaLabel = `Inside ${nameOf(at.item)}`;
  const boxes = shapesIn(frame, ".node");
  for (const [i, box] of boxes.entries()) {
    const go = () => {
      trail.length = trail.indexOf(at) + 1;
      open(spot(items[i], ANY));
    };
    Object.assign(box, { tabIndex: 0, role: "button" });
    box.onclick = () => camera.dragged || go();
    box.onkeyup = (event) => event.key === "Tab" && camera.follow([box]);
    box.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      go();
    };
  }
  camera.open();

  let size = `${frame.clientWidth} ${frame.clientHeight}`;
  return () => {
    const before = size;
    size = `${frame.clientWidth} ${frame.clientHeight}`;
    if (size !== before) camera.open();
    for (const [i, box] of boxes.entries()) {
      const [item, lines] = [items[i], shapesIn(box, "text")];
      const { about, value, gradient } = summary(item);
      const [first, second, third] = lines;
      for (const line of lines) line.replaceChildren();
      write(first, nameOf(item), "name");
      write(second, about, "muted");
      third.append(
        shape("tspan", { class: "value" }, value),
        value && gradient && "  ",
        shape("tspan", { class: "downstream" }, gradient),
      );
      const wide = /** @type {SVGTextContentElement} */ (third).getComputedTextLength();
      third.style.fontSize =
        wide > tables.maps.textWidth
          ? `${Math.floor((13 * tables.maps.textWidth) / wide)}px`
          : third.style.fontSize;
      box.ariaLabel = nameOf(item);
      box.classList.toggle("picked", item === trail.at(-1)?.item);
    }
  };
}
