// Pan and zoom. The picture never changes; only the part of it that is in view does.

const READABLE = 0.75; // Below this scale, open on part of the graph and follow the steps.
const LARGEST_FIT = 1.7;
const LARGEST_ZOOM = 6;

export class Camera {
  width = 1;
  height = 1;
  x = 0;
  y = 0;
  scale = 1;
  glide = 0;
  dragged = false;

  /** @param {HTMLElement} stage */
  constructor(stage) {
    this.stage = stage;
    this.listen();
  }

  get svg() {
    return /** @type {SVGSVGElement} */ (this.stage.firstElementChild);
  }

  get fitting() {
    const { clientWidth, clientHeight } = this.stage;
    return Math.min(clientWidth / this.width, clientHeight / this.height, LARGEST_FIT);
  }

  // Put the point (x, y) of the picture in the middle, as far as its edges allow.
  /** @param {number} x @param {number} y */
  move(x, y, scale = this.scale) {
    cancelAnimationFrame(this.glide);
    if (!this.fitting) return; // A notebook may lay the page out while it is hidden.
    this.scale = Math.min(Math.max(scale, this.fitting / 2), LARGEST_ZOOM);
    const [w, h] = this.view();
    /** @type {(middle: number, size: number, view: number) => number} */
    const within = (middle, size, view) => {
      const slack = Math.abs(size - view) / 2;
      return Math.min(Math.max(middle, size / 2 - slack), size / 2 + slack);
    };
    this.x = within(x, this.width, w);
    this.y = within(y, this.height, h);
    this.svg.setAttribute("viewBox", `${this.x - w / 2} ${this.y - h / 2} ${w} ${h}`);
  }

  view() {
    return [this.stage.clientWidth / this.scale, this.stage.clientHeight / this.scale];
  }

  fit(scale = this.fitting) {
    this.move(this.width / 2, this.height / 2, scale);
  }

  open() {
    this.width = Number(this.svg.getAttribute("width"));
    this.height = Number(this.svg.getAttribute("height"));
    if (this.fitting >= READABLE) return this.fit();
    const scale = Math.max(Math.min(this.stage.clientWidth / this.width, 1), 0.85);
    const [w, h] = [this.stage.clientWidth / scale, this.stage.clientHeight / scale];
    this.move(Math.min(w, this.width) / 2, Math.min(h, this.height) / 2, scale);
  }

  /** @param {number} dx @param {number} dy */
  pan(dx, dy) {
    this.move(this.x + dx / this.scale, this.y + dy / this.scale);
  }

  // Zoom, keeping still whatever is under `at`, a pointer's position.
  /** @param {number} factor @param {MouseEvent} [at] */
  zoom(factor, at) {
    const frame = this.stage.getBoundingClientRect();
    const dx = at ? at.clientX - frame.x - frame.width / 2 : 0;
    const dy = at ? at.clientY - frame.y - frame.height / 2 : 0;
    const { x, y, scale } = this;
    this.move(x, y, scale * factor);
    const shift = 1 / scale - 1 / this.scale;
    this.move(x + dx * shift, y + dy * shift);
  }

  // Glide to these elements, if they are not all in view. The first matters most.
  /** @param {SVGGraphicsElement[]} elements */
  follow(elements) {
    if (!elements.length) return;
    const [w, h] = this.view();
    let [x, y] = [this.x, this.y];
    for (const box of elements.map((element) => element.getBBox()).reverse()) {
      x = Math.min(Math.max(x, box.x + box.width + 16 - w / 2), box.x - 16 + w / 2);
      y = Math.min(Math.max(y, box.y + box.height + 16 - h / 2), box.y - 16 + h / 2);
    }
    if (w >= this.width - 1) x = this.x;
    if (h >= this.height - 1) y = this.y;
    const [fromX, fromY, start] = [this.x, this.y, performance.now()];
    const duration = matchMedia("(prefers-reduced-motion)").matches ? 1e-3 : 250;
    const advance = () => {
      const done = Math.min((performance.now() - start) / duration, 1);
      const eased = done * (2 - done);
      this.move(fromX + (x - fromX) * eased, fromY + (y - fromY) * eased);
      if (done < 1) this.glide = requestAnimationFrame(advance);
    };
    advance();
  }

  listen() {
    const pointers = new Map();
    /** @type {(a: MouseEvent, b: MouseEvent) => number} */
    const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    this.stage.addEventListener("pointerdown", (event) => {
      if (event.button === 0) pointers.set(event.pointerId, event);
      this.dragged = false;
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
