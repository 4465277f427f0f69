// Pan and zoom. The picture never changes; only the part of it that is in view does.

import { shapesIn } from "./dom.js";

// Below the first scale, we show part of the graph and follow the steps. To show all of one
// step, we go down to the second.
const [READABLE, LEGIBLE] = [0.7, 0.55];
const [LARGEST_FIT, LARGEST_ZOOM] = [1.7, 5];
// In the picture's units: the space round what is followed, and how much of a box stays in view.
const [AIR, KEPT] = [14, 24];

/** @typedef {{x: number, y: number, width: number, height: number}} Area */

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** @param {Area[]} areas */
function around(areas) {
  const [x, y] = [Math.min(...areas.map((a) => a.x)), Math.min(...areas.map((a) => a.y))];
  const width = Math.max(...areas.map((a) => a.x + a.width)) - x;
  const height = Math.max(...areas.map((a) => a.y + a.height)) - y;
  return { x: x - AIR, y: y - AIR, width: width + 2 * AIR, height: height + 2 * AIR };
}

/** @type {Camera[]} */
let cameras = [];

/** The camera of the picture that the reader sees. */
export const frontCamera = () => cameras.findLast((each) => each.stage.clientWidth) ?? cameras[0];

export class Camera {
  width = 1;
  height = 1;
  x = 0;
  y = 0;
  scale = 1;
  /** @type {number | null} The reader's own scale, once they have zoomed. */
  zoomed = null;
  /** Whether they have asked for the whole picture, however small that makes it. */
  whole = false;
  /** Where a drag has got to. It may lie in an empty part of the picture, unlike the view. */
  aim = [0, 0];
  /** @type {Area[]} */
  landmarks = [];
  glide = 0;
  dragged = false;

  /** @param {HTMLElement} stage */
  constructor(stage) {
    this.stage = stage;
    cameras = [...cameras.filter((each) => each.stage.isConnected), this];
    this.listen();
  }

  get svg() {
    return /** @type {SVGSVGElement} */ (this.stage.firstElementChild);
  }

  get fitting() {
    const largest = LARGEST_FIT * Math.max(1, innerWidth / 1200);
    return Math.min(this.scaleFor(this), largest);
  }

  /** The scale to return to between steps. */
  get usual() {
    if (this.zoomed) return this.zoomed;
    const wide = Math.max(1, innerWidth / 1400);
    if (this.whole || this.fitting >= READABLE * wide) return this.fitting;
    return clamp(this.stage.clientWidth / this.width, 0.85 * wide, wide);
  }

  /** @param {{width: number, height: number}} area */
  scaleFor({ width, height }) {
    return Math.min(this.stage.clientWidth / width, this.stage.clientHeight / height);
  }

  view(scale = this.scale) {
    return [this.stage.clientWidth / scale, this.stage.clientHeight / scale];
  }

  /**
   * Put the point (x, y) of the picture in the middle, as far as its edges allow.
   * @param {number} x
   * @param {number} y
   */
  move(x, y, scale = this.scale) {
    cancelAnimationFrame(this.glide);
    // A notebook may lay the page out while it is hidden.
    if (!this.fitting) return;
    this.scale = scale;
    const [w, h] = this.view();
    const [slackX, slackY] = [Math.max(this.width - w, 0) / 2, Math.max(this.height - h, 0) / 2];
    this.x = clamp(x, this.width / 2 - slackX, this.width / 2 + slackX);
    this.y = clamp(y, this.height / 2 - slackY, this.height / 2 + slackY);
    this.aim = [this.x, this.y];
    const box = `${this.x - w / 2} ${this.y - h / 2} ${w} ${h}`;
    // Setting it lays all of the picture out again, even if it is the same.
    if (box !== this.svg.getAttribute("viewBox")) this.svg.setAttribute("viewBox", box);
  }

  /**
   * As `move`, but never to where no box is in view.
   * @param {number} x
   * @param {number} y
   */
  steer(x, y, scale = this.scale) {
    this.move(x, y, scale);
    if (!this.fitting) return;
    if (!this.landmarks.length)
      this.landmarks = shapesIn(this.svg, ".node > :first-child").map((n) => n.getBBox());
    const { aim } = this;
    const [across, down] = this.view().map((size) => Math.max(size / 2 - KEPT, 0));
    const places = this.landmarks.map((box) => [
      clamp(aim[0], box.x - across, box.x + box.width + across),
      clamp(aim[1], box.y - down, box.y + box.height + down),
    ]);
    const distance = (/** @type {number[]} */ [a, b]) => Math.hypot(a - aim[0], b - aim[1]);
    const [nearest = aim] = places.sort((a, b) => distance(a) - distance(b));
    this.move(nearest[0], nearest[1]);
    this.aim = aim;
  }

  fit() {
    [this.zoomed, this.whole] = [null, true];
    this.move(this.width / 2, this.height / 2, this.fitting);
  }

  /** Start on a new picture. */
  open() {
    this.width = Number(this.svg.getAttribute("width"));
    this.height = Number(this.svg.getAttribute("height"));
    [this.zoomed, this.whole, this.landmarks] = [null, false, []];
    this.steer(0, 0, this.usual);
  }

  resize() {
    this.steer(this.x, this.y, this.usual);
  }

  /** @param {number} dx @param {number} dy */
  pan(dx, dy) {
    this.steer(this.aim[0] + dx / this.scale, this.aim[1] + dy / this.scale);
  }

  /**
   * Zoom, keeping still whatever is under the pointer.
   * @param {number} factor
   * @param {MouseEvent} [at]
   */
  zoom(factor, at) {
    const frame = this.stage.getBoundingClientRect();
    const dx = at ? at.clientX - frame.x - frame.width / 2 : 0;
    const dy = at ? at.clientY - frame.y - frame.height / 2 : 0;
    this.zoomed = clamp(this.scale * factor, this.fitting / 2, LARGEST_ZOOM);
    const shift = 1 / this.scale - 1 / this.zoomed;
    this.steer(this.x + dx * shift, this.y + dy * shift, this.zoomed);
    this.aim = [this.x, this.y];
  }

  /**
   * Glide to these elements, if they are not all in view. The first matters most, and one that
   * cannot be shown together with those before it is left out.
   * @param {SVGGraphicsElement[]} elements
   */
  follow(elements, atOnce = false) {
    if (!elements.length || !this.fitting) return;
    const smallest = this.zoomed ?? Math.min(this.usual, LEGIBLE * Math.max(1, innerWidth / 1400));
    /** @type {Area[]} */
    const shown = [];
    for (const area of elements.map((element) => element.getBBox())) {
      if (!shown.length || this.scaleFor(around([...shown, area])) >= smallest) shown.push(area);
    }
    const area = around(shown);
    const scale = this.zoomed ?? Math.min(this.usual, this.scaleFor(area));
    const [w, h] = this.view(scale);
    const x = clamp(this.x, area.x + area.width - w / 2, area.x + w / 2);
    const y = clamp(this.y, area.y + area.height - h / 2, area.y + h / 2);

    const [from, start] = [{ x: this.x, y: this.y, scale: this.scale }, performance.now()];
    const still = atOnce || matchMedia("(prefers-reduced-motion)").matches;
    const advance = () => {
      const done = still ? 1 : Math.min((performance.now() - start) / 250, 1);
      /** @type {(a: number, b: number) => number} */
      const eased = (a, b) => a + (b - a) * done * (2 - done);
      this.move(eased(from.x, x), eased(from.y, y), eased(from.scale, scale));
      if (done < 1) this.glide = requestAnimationFrame(advance);
    };
    advance();
  }

  listen() {
    /** @type {Map<number, PointerEvent>} */
    const pointers = new Map();
    /** @type {(a: MouseEvent, b: MouseEvent) => number} */
    const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    this.stage.addEventListener("pointerdown", (event) => {
      if (event.button === 0 && !event.defaultPrevented) pointers.set(event.pointerId, event);
      [this.dragged, this.aim] = [false, [this.x, this.y]];
    });
    addEventListener("pointermove", (event) => {
      const before = pointers.get(event.pointerId);
      if (!before || (!this.dragged && distance(event, before) < 4)) return;
      this.dragged = true;
      this.stage.setPointerCapture(event.pointerId);
      const other = [...pointers.values()].find((pointer) => pointer !== before);
      if (other) this.zoom(distance(event, other) / (distance(before, other) || 1), other);
      else this.pan(before.clientX - event.clientX, before.clientY - event.clientY);
      pointers.set(event.pointerId, event);
    });
    for (const end of /** @type {const} */ (["pointerup", "pointercancel"])) {
      addEventListener(end, (event) => pointers.delete(event.pointerId));
    }
    // In a notebook the wheel must go on scrolling the notebook, so there only Ctrl takes it.
    /** @param {WheelEvent} event */
    const wheel = (event) => {
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-event.deltaY / 300), event);
      else if (window === top || document.fullscreenElement) this.pan(event.deltaX, event.deltaY);
      else return;
      event.preventDefault();
    };
    this.stage.addEventListener("wheel", wheel, { passive: false });
  }
}
