// The lake, drawn in the table's own centimetres.

import { SEATS, button, html, pause, range, svg } from "../dom.js";
import { Camera } from "./camera.js";

export const PLANKS = [
  ["white", "#fdfbf3"], ["yellow", "#f7d23e"], ["orange", "#f08a33"],
  ["red", "#d9453b"], ["green", "#58a84e"], ["purple", "#6a4fb3"],
].map(([name, fill]) => ({ name, fill }));

const [ISLAND, STONE, PLANK_WIDTH, END] = [7, 2, 2.5, 20];
const CORNERS = [[-2.6, 2.2], [2.6, -2.8], [2.6, 2.2], [-2.6, -2.8]]; // where rabbits sit on an island
const ZOOM = 1.5;

const disc = (kind, cx, cy, r) => svg("circle", { class: kind, cx, cy, r });
const upright = (...parts) => svg("g", { class: "upright" }, ...parts);
const move = (element, x, y, turn = 0) => (element.style.transform = `translate(${x}px, ${y}px) rotate(${turn}rad)`);

export class Lake {
  onTap = null;
  #isBridging = false;

  constructor(parent, { rules, generated, rabbits }) {
    this.rules = rules;
    this.goal = rules.distance + 2 * ISLAND;
    this.planks = rules.planks.map((width, index) =>
      svg("rect", { class: "plank", y: -PLANK_WIDTH / 2, width, height: PLANK_WIDTH, rx: 0.3, fill: PLANKS[index].fill }),
    );
    this.stones = rabbits.map(() => disc("stone", 0, 0, STONE));
    this.rabbits = rabbits.map((_, seat) => svg("g", { class: "rabbit" }, bunny(SEATS[seat].colour)));
    this.carrots = range(rabbits.length - 1).map((rank) => carrot(this.goal + [0, -3.4, 3.4][rank], 1.5, 1 - rank * 0.2));
    this.loose = disc("stone", 0, 0, STONE);
    this.splash = disc("splash", 0, 0, 3);
    this.arrow = svg("path", { class: "arrow", d: "M0 -.3h2v-.9l1.8 1.2l-1.8 1.2v-.9h-2z" });
    this.table = svg(
      "g",
      {},
      svg("rect", { class: "water", x: -END, y: -rules.width / 2, width: this.goal + 2 * END, height: rules.width, rx: 2 }),
      [...rules.obstacles, ...generated].map(obstacle),
      [0, this.goal].flatMap((x) => [disc("beach", x, 0, ISLAND), disc("meadow", x, 0, ISLAND - 1.1)]),
      this.carrots, this.stones, this.splash, this.planks, this.loose, this.rabbits, this.arrow,
    );
    this.picture = svg("svg", { class: "lake", role: "img", "aria-label": "The lake" }, this.table);
    const bounds = { start: -END, length: this.goal + 2 * END, width: rules.width };
    this.camera = new Camera(this.picture, this.table, bounds, { onTap: (spot) => this.onTap?.(spot), onZoom: () => this.#isBridging || this.#layPlanks() });
    const control = (sign, label, onclick) => button(sign, onclick, { class: "repeatable", "aria-label": label, title: label });
    const controls = [
      control("+", "Zoom in", () => this.zoom(1)),
      control("−", "Zoom out", () => this.zoom(-1)),
      control("◎", "Find the rabbit", () => this.camera.follow(this.home.spot)),
    ];
    parent.append(html("div", { class: "view" }, this.picture, html("div", { class: "zoom" }, controls)));
    this.hold(null);
    this.point(null);
  }

  close = () => this.camera.close();

  zoom(steps) {
    this.camera.zoom(ZOOM ** steps);
    this.camera.follow(this.home.spot);
  }

  /** What the mover stands on, and the direction of the carrots from there. */
  get home() {
    const { at } = this.position.rabbits[this.position.to_move];
    const [spot, radius] = Array.isArray(at) ? [at, STONE] : [[at === "start" ? 0 : this.goal, 0], ISLAND];
    return { spot, radius, angle: Math.atan2(-spot[1], this.goal - spot[0]) };
  }

  show(position) {
    const isNewTurn = position.turn !== this.position?.turn;
    const { rabbits, to_move: mover } = (this.position = position);
    if (isNewTurn) this.camera.follow(this.home.spot);
    rabbits.forEach(({ at }, seat) => {
      const onIsland = [(at === "start" ? 0 : this.goal) + CORNERS[seat][0], CORNERS[seat][1]];
      move(this.rabbits[seat], ...(Array.isArray(at) ? at : onIsland));
      if (Array.isArray(at)) move(this.stones[seat], ...at);
      this.stones[seat].classList.toggle("away", !Array.isArray(at));
      this.rabbits[seat].classList.toggle("mover", seat === mover);
    });
    this.#isBridging = false;
    this.#layPlanks();
    this.carrots.forEach((it, rank) => it.classList.toggle("away", rabbits.some(({ place }) => place === rank + 1)));
    this.hold(null);
  }

  /** While only a part of the lake is in view, the rolled plank lies beside the mover's gap, or in the risk game all six do,
   * in pairs. They always lie on the table, so that dragging it cannot turn one into a ruler. */
  #layPlanks() {
    const [{ plank }, { spot: [x, y], radius }, lengths] = [this.position, this.home, this.rules.planks];
    const [inward, last] = [y < 0 ? 1 : -1, lengths.length - 1];
    const place = (index) => {
      if (this.camera.showsAll || (plank !== null && index !== plank)) return [3 - END, -(ISLAND + 3.5 + index * (PLANK_WIDTH + 1.1))];
      if (index === plank) return [x + radius - lengths[index] / 2, y + inward * (radius + 4)];
      const row = Math.min(index, last - index);
      return [index === row ? x - 1 - lengths[index] : x, y + inward * (ISLAND + 1.5 + row * (PLANK_WIDTH + 0.4))];
    };
    this.planks.forEach((element, index) => {
      move(element, ...place(index));
      element.setAttribute("class", `plank${index === plank ? " rolled" : ""}`);
    });
  }

  /** The stone that is not yet anyone's. */
  hold(spot) {
    this.loose.classList.toggle("away", !spot);
    if (spot) move(this.loose, ...spot);
  }

  /** An arrow beside the mover, some degrees to the left of the carrots. */
  point(degrees) {
    this.arrow.classList.toggle("away", degrees === null);
    if (degrees === null) return;
    const angle = this.home.angle + (degrees * Math.PI) / 180;
    move(this.arrow, ...this.beside(0.5, angle), angle);
  }

  /** A spot that is some way from the edge of what the mover stands on. */
  beside(gap, angle = this.home.angle) {
    const { spot: [x, y], radius } = this.home;
    return [x + (radius + gap) * Math.cos(angle), y + (radius + gap) * Math.sin(angle)];
  }

  async tryBridge({ span: [[x0, y0], [x1, y1]], stone, plank, held, seat }) {
    const [element, length, angle] = [this.planks[plank], this.rules.planks[plank], Math.atan2(y1 - y0, x1 - x0)];
    this.#isBridging = true;
    this.hold(stone);
    await pause(500);
    element.classList.add("rolled");
    move(element, x0, y0, angle);
    await pause(1000);
    if (held) {
      move(this.rabbits[seat], ...(stone ?? [x1, y1]));
    } else {
      const reach = Math.min(length, Math.hypot(x1 - x0, y1 - y0));
      move(this.splash, x0 + reach * Math.cos(angle), y0 + reach * Math.sin(angle));
      element.classList.add("sunk");
      this.splash.classList.add("shown");
    }
    await pause(800);
    this.splash.classList.remove("shown");
  }
}

function obstacle({ circle, box }) {
  if (circle) return disc("obstacle", ...circle);
  return svg("rect", { class: "obstacle", x: box[0], y: box[1], width: box[2] - box[0], height: box[3] - box[1] });
}

function bunny(fill) {
  const oval = (cx, cy, rx, ry, paint = fill) => svg("ellipse", { cx, cy, rx, ry, fill: paint });
  const coat = svg("g", { class: "coat" }, oval(-0.65, -1.9, 0.45, 1.2), oval(0.65, -1.9, 0.45, 1.2), oval(0, 0, 1.45, 1.3));
  return upright(coat, oval(-0.55, -0.2, 0.2, 0.2, "#22303c"), oval(0.55, -0.2, 0.2, 0.2, "#22303c"), oval(0, 0.5, 0.42, 0.3, "white"));
}

function carrot(x, y, size) {
  const leaves = svg("path", { d: "M0 -2l-1.2 -2M0 -2v-2.2M0 -2l1.2 -2", stroke: "#2f8043", "stroke-width": 0.6 });
  const root = svg("path", { d: "M-1.3 -1.8q1.3 -1.2 2.6 0L0 3.2z", fill: "#f07f2f" });
  return svg("g", { transform: `translate(${x} ${y}) scale(${size})` }, upright(leaves, root));
}
