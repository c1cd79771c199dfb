// The road, which runs up the screen and scrolls with the play.

import { ARROWS, SEATS, chip, html, pause, range } from "../dom.js";
import { face } from "./cards.js";
import { carsOf } from "./targets.js";

const RUN_OUT = 3;
const SIGNS = { oncoming: "▼", crossing_left: "◀︎", crossing_right: "▶︎" };
const MARKS = ["stalled", "recovering", "boosted"];

export class Road {
  #cars = [];
  #targets = [];

  constructor(parent, { lanes, length, car_lengths: rows }) {
    this.length = length;
    this.ghost = html("div", { class: "piece ghost", hidden: true });
    const marks = range(Math.floor((length - 1) / 5) + 1).map((n) => this.#put(html("div", { class: "piece milestone" }, n * 5), { row: n * 5 }));
    const finish = this.#put(html("div", { class: "piece finish" }), { row: length, lanes });
    const style = `--all-lanes:${lanes};--all-rows:${length + RUN_OUT + Math.max(...rows, 3)}`;
    this.tarmac = html("div", { class: "tarmac", style, onkeydown: (event) => this.#arrow(event) }, marks, finish, this.ghost);
    this.window = html("div", { class: "road" }, this.tarmac);
    this.overview = html("div", { class: "overview", title: "The whole road. Click to look there.", onclick: this.#jump });
    this.frame = html("div", { class: "frame" }, this.window, this.overview);
    parent.append(this.frame);
  }

  /** Cars keep their elements, so that they glide. The view follows what `seat` has just moved. */
  show(position, seat) {
    const unmatched = [...this.#cars];
    let changed = null;
    this.#cars = carsOf(position).map((car) => {
      const index = unmatched.findIndex((old) => isSameCar(old, car));
      const old = index < 0 ? null : unmatched.splice(index, 1)[0];
      const element = old?.element ?? this.tarmac.appendChild(html("div"));
      const sign = car.kind === "racer" ? car.seat + 1 : SIGNS[car.kind] ?? "AB"[car.index];
      element.className = ["piece car", car.kind, ...MARKS.filter((mark) => car[mark])].join(" ");
      element.replaceChildren(html("i", { style: `--seat:${SEATS[car.seat]?.colour}` }, html("b", {}, sign)));
      if (!old || (!SIGNS[car.kind] && (old.row !== car.row || old.lane !== car.lane))) changed = car;
      return { ...car, element: this.#put(element, car) };
    });
    unmatched.forEach((old) => old.element.remove());
    this.overview.replaceChildren(...this.#cars.map((car) => this.#dot(car)).reverse());
    this.tarmac.classList.toggle("sandy", position.racers.some((racer) => racer.sand));
    const isNewTurn = position.turn !== this.turn;
    this.turn = position.turn;
    if (isNewTurn) this.look(position.racers[position.to_move].row, true);
    else if (changed && seat !== undefined) this.look(changed.row);
  }

  /** Scroll a row into view; with `always`, to a little below the middle even if it is in view. */
  look(row, always = false) {
    const height = this.window.clientHeight;
    const y = (this.length + RUN_OUT - row) * parseFloat(getComputedStyle(this.tarmac).getPropertyValue("--field"));
    const isInView = y > this.window.scrollTop + height * 0.1 && y < this.window.scrollTop + height * 0.75;
    if (always || !isInView) this.window.scrollTo({ top: y - height * 0.55, behavior: this.hasLooked ? "smooth" : "instant" });
    this.hasLooked = true;
  }

  async flash(card, seat) {
    const shown = this.frame.appendChild(html("div", { class: `card flash ${card.kind}` }, chip(seat), face(card)));
    await pause(1000);
    shown.remove();
  }

  /** Mark places with buttons. `nearTo` picks the one that the keyboard starts from. */
  offer(targets, take, nearTo) {
    this.#targets.forEach((target) => target.element.remove());
    this.ghost.hidden = true;
    this.#targets = targets.map((target) => {
      const twins = targets.filter((other) => other.lane === target.lane && other.row === target.row);
      const preview = () => Object.assign(this.#put(this.ghost, target), { hidden: false });
      const element = html(
        "button",
        { class: `piece target${target.hits ? " hits" : ""} by-${target.kind}`, "aria-label": target.label, title: target.label, tabindex: -1 },
        target.mark,
      );
      Object.assign(element, { onclick: () => take(target), onfocus: preview, onpointerenter: preview });
      const place = { lane: target.lane + twins.indexOf(target) / twins.length, row: target.row, lanes: 1 / twins.length };
      return { ...target, ...place, element: this.tarmac.appendChild(this.#put(element, place)) };
    });
    if (!targets.length) return;
    const first = nearTo ? nearest(this.#targets, (it) => Math.abs(it.lane - nearTo.lane) + Math.abs(it.row - nearTo.row)) : this.#targets[0];
    first.element.tabIndex = 0;
    first.element.focus({ preventScroll: true });
    this.look(first.row);
  }

  /** Leave only the outline of a place that has been taken. */
  keep(target) {
    this.offer([]);
    this.#put(this.ghost, target).hidden = false;
  }

  #dot({ kind, seat, row }) {
    const dot = kind === "racer" ? chip(seat) : html("span", { class: kind });
    dot.style.top = `${(100 * (this.length - row)) / this.length}%`;
    return dot;
  }

  #jump = ({ clientY }) => {
    const { top, height } = this.overview.getBoundingClientRect();
    this.look(this.length * (1 - (clientY - top) / height), true);
  };

  #arrow(event) {
    const here = this.#targets.find((target) => target.element === event.target);
    if (!here || !ARROWS[event.key]) return;
    event.preventDefault();
    const [right, up] = ARROWS[event.key];
    const ahead = (it) => (it.lane - here.lane) * right + (it.row - here.row) * up;
    const aside = (it) => Math.abs((it.lane - here.lane) * up + (it.row - here.row) * right);
    nearest(this.#targets.filter((it) => ahead(it) > 0), (it) => ahead(it) + 4 * aside(it))?.element.focus();
  }

  #put(element, { lane = 0, row, lanes = 1, rows = 1 }) {
    const place = { lane, down: this.length + RUN_OUT - 1 - row, lanes, rows };
    for (const [name, value] of Object.entries(place)) element.style.setProperty(`--${name}`, value);
    return element;
  }
}

const nearest = (things, distance) => things.toSorted((a, b) => distance(a) - distance(b))[0];

/** Cars have no names, so traffic is known by its kind and by having moved only a little, its own way. */
function isSameCar(old, car) {
  if (old.kind !== car.kind || old.seat !== car.seat) return false;
  const [across, ahead] = [car.lane - old.lane, car.row - old.row];
  if (car.kind === "oncoming") return !across && Math.abs(ahead) <= 2;
  if (car.kind === "police") return (!across && !ahead) || (old.index === car.index && ahead >= 0 && Math.abs(across) <= 1);
  return car.kind === "racer" || (!ahead && Math.abs(across) <= 2);
}
