// Which part of the lake is in view. On a narrow screen the lake stands on end.

import { NARROW, byId } from "../dom.js";

const USUAL = { length: 136, width: 80 }; // the table of the basic game, whose scale is good to aim at
const [CLOSEST, DRAG, LEAST_WIDTH] = [0.4, 8, 62];

export class Camera {
  #now = null;

  /** `table` is the picture's one group, and `bounds` are its { start, length, width } in centimetres. */
  constructor(picture, table, bounds, onTap) {
    Object.assign(this, { picture, table, onTap });
    this.bounds = { ...bounds, width: Math.max(bounds.width, LEAST_WIDTH) };
    this.frame = { length: Math.min(this.bounds.length, USUAL.length), width: Math.min(this.bounds.width, USUAL.width) };
    this.widest = Math.max(this.bounds.length / this.frame.length, this.bounds.width / this.frame.width);
    this.view = { x: 0, y: 0, scale: 1 };
    picture.onpointerdown = this.#grab;
    NARROW.addEventListener("change", this.#draw);
  }

  close = () => NARROW.removeEventListener("change", this.#draw);

  zoom(factor) {
    this.#go({ scale: Math.min(Math.max(this.view.scale / factor, CLOSEST), this.widest) });
    this.keepInView(this.subject);
  }

  /** With more in view ahead of the spot than behind it. */
  follow([x, y]) {
    this.subject = [x, y];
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
    this.picture.classList.toggle("pannable", this.view.scale < this.widest);
    cancelAnimationFrame(this.nextFrame);
    if (!isThere) this.nextFrame = requestAnimationFrame(this.#draw);
  };

  #spotAt = ({ clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(this.table.getScreenCTM().inverse());

  /** A press that moves drags the lake, and one that does not is a tap. */
  #grab = (press) => {
    if (!press.isPrimary || press.button) return;
    const held = this.#spotAt(press);
    let isDrag = false;
    this.picture.setPointerCapture(press.pointerId);
    this.picture.onpointermove = (event) => {
      isDrag ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > DRAG;
      const under = this.#spotAt(event);
      if (isDrag) this.#go({ x: this.#now.x + held.x - under.x, y: this.#now.y + held.y - under.y }, false);
    };
    this.picture.onpointerup = () => isDrag || this.onTap([held.x, held.y]);
    this.picture.onlostpointercapture = () => (this.picture.onpointermove = this.picture.onpointerup = null);
  };
}
