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

/**
 * Write a line of a box. If it is too wide, make it a little smaller, and then cut its middle out.
 * @param {SVGGraphicsElement} line @param {Record<string, string>} pieces Their texts, by class.
 * @param {number} [room]
 */
function write(line, pieces, room = tables.maps.textWidth) {
  const spans = Object.entries(pieces).map(([name, text]) => shape("tspan", { class: name }, text));
  line.replaceChildren(...spans);
  line.style.fontSize = "";
  const fit = () => room / /** @type {SVGTextElement} */ (line).getComputedTextLength();
  if (fit() < 1) line.style.fontSize = `${Math.max(fit(), 0.84)}em`;
  const letters = [...(spans[0].textContent ?? "")];
  for (let kept = Math.min(letters.length >> 1, 16); kept > 0 && fit() < 0.96; kept--) {
    spans[0].textContent = [...letters.slice(0, kept), "…", ...letters.slice(-kept)].join("");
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
  const repeats = shapesIn(frame, ".edge:has(rect)").map((wire) => ({
    line: shapesIn(wire, "text")[0],
    room: Number(shapesIn(wire, "rect")[0].getAttribute("width")) - 6,
    item: items[Number(wire.textContent)],
  }));
  camera.open();

  return () => {
    camera.resize();
    for (const { line, room, item } of repeats) write(line, { name: nameOf(item) }, room);
    for (const [i, box] of boxes.entries()) {
      const [item, lines] = [items[i], shapesIn(box, "text")];
      const { about, value, gradient } = summary(item);
      write(lines[0], { name: nameOf(item) });
      write(lines[1], { muted: about });
      write(lines[2], { value, downstream: value && gradient ? `  ${gradient}` : gradient });
      box.ariaLabel = nameOf(item);
      box.classList.toggle("picked", item === trail.at(-1)?.item);
    }
  };
}
