// Pan and zoom. The picture never changes; only the part of it that is in view does.

const READABLE = 0.75; // Below this scale, open on part of the graph and follow the steps.
const LARGEST_FIT = 1.7;
const LARGEST_ZOOM = 6;

class Camera {
  constructor(stage, svg) {
    const { width, height } = svg.viewBox.baseVal;
    Object.assign(this, { stage, svg, width, height, x: width / 2, y: height / 2, scale: 1 });
    this.dragged = false;
    this.listen();
  }

  get fitting() {
    const { clientWidth, clientHeight } = this.stage;
    return Math.min(clientWidth / this.width, clientHeight / this.height, LARGEST_FIT);
  }

  // Put the point (x, y) of the picture in the middle, as far as its edges allow.
  move(x, y, scale = this.scale) {
    cancelAnimationFrame(this.glide);
    if (!this.fitting) return; // A notebook may lay the page out while it is hidden.
    this.scale = Math.min(Math.max(scale, this.fitting / 2), LARGEST_ZOOM);
    const [w, h] = this.view();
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
    if (this.fitting >= READABLE) return this.fit();
    const scale = Math.max(Math.min(this.stage.clientWidth / this.width, 1), 0.85);
    const [w, h] = [this.stage.clientWidth / scale, this.stage.clientHeight / scale];
    this.move(Math.min(w, this.width) / 2, Math.min(h, this.height) / 2, scale);
  }

  pan(dx, dy) {
    this.move(this.x + dx / this.scale, this.y + dy / this.scale);
  }

  // Zoom, keeping still whatever is under `at`, a pointer's position.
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
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, (event) => pointers.delete(event.pointerId));
    }
    // In a notebook the wheel must go on scrolling the notebook, so there only Ctrl takes it.
    const wheel = (event) => {
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-event.deltaY / 300), event);
      else if (window === top || document.fullscreenElement) this.pan(event.deltaX, event.deltaY);
      else return;
      event.preventDefault();
    };
    this.stage.addEventListener("wheel", wheel, { passive: false });
  }
}
