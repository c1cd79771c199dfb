// The road, which runs up the screen and scrolls with the play.

import { ARROWS, SEATS, SMALL, chip, html, pause, range } from "../dom.js";
import { face } from "./cards.js";
import { carsOf } from "./targets.js";

const RUN_OUT = 3;
const SIGNS = { oncoming: "▼", crossing_left: "◀︎", crossing_right: "▶︎" };
const MARKS = ["stalled", "recovering", "boosted"];
const TOUCH = matchMedia("(pointer: coarse)");

export class Road {
  #cars = new Map(); // by the engine's ids
  #targets = [];
  #hinted = [];
  #row = 0; // the one last looked at

  constructor(parent, { lanes, length, car_lengths: rows }) {
    this.length = length;
    this.ghost = html("div", { class: "piece ghost", hidden: true });
    const marks = range(Math.floor((length - 1) / 5) + 1).map((n) => this.#put(html("div", { class: "piece milestone" }, n * 5), { row: n * 5 }));
    const finish = this.#put(html("div", { class: "piece finish" }), { row: length, lanes });
    const style = `--all-lanes:${lanes};--all-rows:${length + RUN_OUT + Math.max(...rows, 3)}`;
    this.tarmac = html("div", { class: "tarmac", style, onkeydown: (event) => this.#arrow(event) }, marks, finish, this.ghost);
    const numbers = html("div", { class: "lanes", "aria-hidden": "true" }, range(lanes).map((lane) => html("span", {}, lane + 1)));
    this.window = html("div", { class: "road" }, this.tarmac, numbers);
    this.overview = html("div", { class: "overview", title: "The whole road. Click to look there.", onclick: this.#jump });
    this.frame = html("div", { class: "frame" }, this.window, this.overview);
    parent.append(this.frame);
    new ResizeObserver(() => this.look(this.#row)).observe(this.window);
  }

  /** Cars keep their elements, so that they glide. The view follows the car that `events` move or place. */
  show(position, ids, events = []) {
    const [before, cars] = [this.#cars, carsOf(position)];
    const drawn = cars.map((car, index) => {
      const element = before.get(ids[index])?.element ?? this.tarmac.appendChild(html("div"));
      const sign = car.kind === "racer" ? car.seat + 1 : SIGNS[car.kind] ?? "AB"[car.index];
      element.className = ["piece car", car.kind, ...MARKS.filter((mark) => car[mark])].join(" ");
      element.replaceChildren(html("i", { style: `--seat:${SEATS[car.seat]?.colour}` }, html("b", {}, sign)));
      return [ids[index], { ...car, element: this.#put(element, car) }];
    });
    this.#cars = new Map(drawn);
    before.forEach(({ element }, id) => this.#cars.has(id) || element.remove());
    this.overview.replaceChildren(...cars.map((car) => this.#dot(car)).reverse());
    const changed = events.find(({ type }) => type === "moved" || type === "placed");
    this.tarmac.classList.toggle("sandy", position.racers.some((racer) => racer.sand));
    const isNewTurn = position.turn !== this.turn;
    this.turn = position.turn;
    if (isNewTurn) this.look(position.racers[position.to_move].row, true);
    else if (changed) this.look(changed.row);
  }

  /** Scroll a row into view; with `always`, to a little below the middle even if it is in view. */
  look(row, always = false) {
    const height = this.window.clientHeight;
    const y = (this.length + RUN_OUT - row) * parseFloat(getComputedStyle(this.tarmac).getPropertyValue("--field"));
    const isInView = y > this.window.scrollTop + height * 0.1 && y < this.window.scrollTop + height * 0.75;
    if (always || !isInView) this.window.scrollTo({ top: y - height * 0.55, behavior: this.hasLooked ? "smooth" : "instant" });
    [this.hasLooked, this.#row] = [true, row];
  }

  async flash(card, seat) {
    const shown = this.frame.appendChild(html("div", { class: `card flash ${card.kind}` }, chip(seat), face(card)));
    await pause(1000);
    shown.remove();
  }

  /** Outline the places of a hint, numbered in order. */
  hint(places) {
    this.#hinted.forEach((element) => element.remove());
    let number = 0;
    this.#hinted = places.map((place) => this.#put(html("div", { class: "piece hinted" }, html("b", {}, place.hits ? "hit" : ++number)), place));
    this.tarmac.append(...this.#hinted);
    if (places.length) this.look(places[0].row, true);
  }

  /** Mark places with buttons. `take` learns whether the press was precise, which one by a finger or on a small
   * screen is not. `nearTo` picks the place that the keyboard starts from. */
  offer(targets, take, nearTo) {
    this.#targets.forEach((target) => target.element.remove());
    [this.ghost.hidden, this.isPinned] = [true, false];
    this.#targets = targets.map((target) => {
      const twins = targets.filter((other) => other.lane === target.lane && other.row === target.row);
      const preview = () => Object.assign(this.#put(this.ghost, target), { hidden: false });
      const element = html(
        "button",
        { class: `piece target${target.hits ? " hits" : ""} by-${target.kind}`, "aria-label": target.label, title: target.label, tabindex: -1 },
        target.mark,
      );
      const onclick = ({ detail, pointerType }) => {
        element.focus({ preventScroll: true });
        take(target, !detail || !(pointerType === "touch" || SMALL.matches || TOUCH.matches));
      };
      Object.assign(element, { onclick, onfocus: preview, onpointerenter: () => this.isPinned || preview() });
      const place = { lane: target.lane + twins.indexOf(target) / twins.length, row: target.row, lanes: 1 / twins.length };
      return { ...target, ...place, element: this.tarmac.appendChild(this.#put(element, place)) };
    });
    if (!targets.length) return;
    const first = nearTo ? nearest(this.#targets, (it) => Math.abs(it.lane - nearTo.lane) + Math.abs(it.row - nearTo.row)) : this.#targets[0];
    first.element.tabIndex = 0;
    first.element.focus({ preventScroll: true });
    this.look(first.row);
  }

  /** Hold the outline on a place, wherever the pointer goes. */
  pin(target) {
    [this.#put(this.ghost, target).hidden, this.isPinned] = [false, true];
  }

  /** Leave only the outline of a place that has been taken. */
  keep(target) {
    this.offer([]);
    this.pin(target);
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
