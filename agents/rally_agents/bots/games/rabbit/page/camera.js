// Which part of the lake is in view. On a narrow screen the lake stands on end.

import { NARROW, byId } from "../dom.js";

const USUAL = { length: 136, width: 80 }; // the table of the basic game, whose scale is good to aim at
const [LEAST_WIDTH, LEAST_IN_VIEW] = [62, 32]; // across the lake, in centimetres
const [DRAG, WHEEL] = [8, 100]; // the pixels that make a press a drag, and that zoom by a factor of e

export class Camera {
  #now = null;
  #fingers = new Map(); // the latest event of each pointer that is down
  #grip = null;

  /** `table` is the picture's one group, and `bounds` are its { start, length, width } in centimetres. */
  constructor(picture, table, bounds, { onTap, onZoom }) {
    Object.assign(this, { picture, table, onTap, onZoom });
    this.bounds = { ...bounds, width: Math.max(bounds.width, LEAST_WIDTH) };
    this.frame = { length: Math.min(this.bounds.length, USUAL.length), width: Math.min(this.bounds.width, USUAL.width) };
    this.widest = Math.max(this.bounds.length / this.frame.length, this.bounds.width / this.frame.width);
    this.view = { x: 0, y: 0, scale: 1 };
    Object.assign(picture, { onpointerdown: this.#press, onpointermove: this.#drag, onpointerup: this.#lift, onpointercancel: this.#lift });
    picture.addEventListener("wheel", this.#pinchOnTouchpad, { passive: false });
    NARROW.addEventListener("change", this.#draw);
  }

  close = () => NARROW.removeEventListener("change", this.#draw);

  get showsAll() {
    return this.view.scale >= this.widest;
  }

  zoom(factor, isSmooth = true) {
    this.#go({ scale: Math.min(Math.max(this.view.scale / factor, LEAST_IN_VIEW / this.frame.width), this.widest) }, isSmooth);
    this.onZoom();
  }

  /** With more in view ahead of the spot than behind it. */
  follow([x, y]) {
    this.#go({ x: x + this.frame.length * this.view.scale * 0.18, y });
  }

  keepInView([x, y]) {
    const { view, frame } = this;
    const isInView = Math.abs(x - view.x) < frame.length * view.scale * 0.45 && Math.abs(y - view.y) < frame.width * view.scale * 0.45;
    if (!isInView) this.follow([x, y]);
  }

  /** A direction on the screen, as one on the table. */
  onTable = ([right, up]) => (NARROW.matches ? [up, -right] : [right, up]);

  #go(change, isSmooth = true) {
    const { x, y, scale } = { ...this.view, ...change };
    const within = (at, middle, whole, part) => Math.min(Math.max(at, middle - Math.max(whole - part, 0) / 2), middle + Math.max(whole - part, 0) / 2);
    const { start, length, width } = this.bounds;
    this.view = { x: within(x, start + length / 2, length, this.frame.length * scale), y: within(y, 0, width, this.frame.width * scale), scale };
    if (!this.#now || !isSmooth || !Number(byId("pace").value)) this.#now = { ...this.view };
    this.#draw();
  }

  /** Each frame closes a part of the way. */
  #draw = () => {
    const keys = Object.keys(this.view);
    const isThere = keys.every((key) => Math.abs(this.view[key] - this.#now[key]) < 0.005);
    for (const key of keys) this.#now[key] += (this.view[key] - this.#now[key]) * (isThere ? 1 : 0.15);
    const { x, y, scale } = this.#now;
    const [length, width] = [this.frame.length * scale, this.frame.width * scale];
    const box = NARROW.matches ? [-y - width / 2, -x - length / 2, width, length] : [x - length / 2, -y - width / 2, length, width];
    this.picture.setAttribute("viewBox", box.join(" "));
    this.table.setAttribute("transform", `${NARROW.matches ? "rotate(-90) " : ""}scale(1 -1)`);
    this.picture.style.setProperty("--turn", NARROW.matches ? "90deg" : "0deg");
    this.picture.classList.toggle("pannable", !this.showsAll);
    cancelAnimationFrame(this.nextFrame);
    if (!isThere) this.nextFrame = requestAnimationFrame(this.#draw);
  };

  #spotAt = ({ clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(this.table.getScreenCTM().inverse());

  /** The point between the fingers, and how far apart they are. */
  get #hand() {
    const [one, other = one] = this.#fingers.values();
    const spread = Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
    return { clientX: (one.clientX + other.clientX) / 2, clientY: (one.clientY + other.clientY) / 2, spread };
  }

  #takeHold(isTap) {
    this.#grip = { ...this.#hand, spot: this.#spotAt(this.#hand), scale: this.#now.scale, isTap };
  }

  /** Brings a spot of the table under a point of the screen. */
  #bring(spot, point) {
    const under = this.#spotAt(point);
    this.#go({ x: this.#now.x + spot.x - under.x, y: this.#now.y + spot.y - under.y }, false);
  }

  /** A press that moves drags the lake, one that does not is a tap, and two fingers zoom. */
  #press = (event) => {
    if (event.button) return;
    if (event.isPrimary) this.#fingers.clear();
    this.#fingers.set(event.pointerId, event);
    this.picture.setPointerCapture(event.pointerId);
    this.#takeHold(this.#fingers.size === 1);
  };

  #drag = (event) => {
    if (!this.#fingers.has(event.pointerId)) return;
    this.#fingers.set(event.pointerId, event);
    const [grip, hand] = [this.#grip, this.#hand];
    grip.isTap &&= Math.hypot(hand.clientX - grip.clientX, hand.clientY - grip.clientY) <= DRAG;
    if (grip.spread) this.zoom((this.view.scale / grip.scale) * (hand.spread / grip.spread), false);
    if (!grip.isTap) this.#bring(grip.spot, hand);
  };

  #lift = ({ pointerId, type }) => {
    if (!this.#fingers.delete(pointerId)) return;
    if (this.#fingers.size) this.#takeHold(false);
    else if (type === "pointerup" && this.#grip.isTap) this.onTap([this.#grip.spot.x, this.#grip.spot.y]);
  };

  /** Browsers report that as a wheel with the Control key. */
  #pinchOnTouchpad = (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    const spot = this.#spotAt(event);
    this.zoom(Math.exp(-event.deltaY / WHEEL), false);
    this.#bring(spot, event);
  };
}
