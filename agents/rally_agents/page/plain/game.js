// A registered game that has no board of its own. The page draws what a seat observes, and lists its moves.

import { button, fillWith, html, pause } from "../dom.js";
import { linesOf, mergedLines, withNews } from "./legend.js";
import { drawLines } from "./lines.js";
import { drawPlanes, sharedPlanes } from "./planes.js";
import { drawSeats, isScore } from "./seats.js";

const MOST_FIXED_PLACES = 12;

const actionName = (action) => action.replaceAll(/[:_]/g, " ");

/** Its positions are those of `plainPosition`, in backends/local.js. */
class Board {
  #isCovered = false;
  #offer = null;

  constructor(board, controls, { rules }, stage) {
    const { tables, layouts } = stage.game;
    const { layout } = tables.find((table) => JSON.stringify(table.rules) === JSON.stringify(rules));
    Object.assign(this, { board, controls, stage }, layouts[layout]);
  }

  show(position) {
    this.position = position;
    const lines = withNews(this.#lines(position), this.#linesBeforeMoveOf(position.seat));
    const drawn = this.planes ? this.#drawPlanes(position) : this.#drawLines(position, lines);
    const cover = this.#isCovered && html("p", { class: "cover" }, "What each player knows is hidden while the screen is passed on.");
    fillWith(this.board.id, ...(drawn.some(Boolean) || position.rewards ? drawn : [cover]), position.state && drawState(position.state));
    fillWith("racers", ...drawSeats(this.stage, position, this.planes ? [] : lines));
  }

  ask({ legal }, play) {
    this.#drawChoices(legal, play);
    this.#offer = { legal, play };
    this.show(this.position);
  }

  withdraw() {
    this.#drawChoices([]);
    this.#offer = null;
    this.show(this.position);
  }

  showHandOf(seat) {
    this.#isCovered = seat === null;
    if (this.position) this.show(this.position);
  }

  animate = () => pause(150);
  close = () => {};
  hint = async ([action]) => actionName(action);

  /** If the game has few actions, each keeps its place, so that none comes under the pointer in place of another. */
  #drawChoices(legal, play) {
    const place = (action) => `order:${this.actions.indexOf(action)}`;
    const others = this.actions.length > MOST_FIXED_PLACES ? [] : this.actions.filter((action) => !legal.includes(action));
    const blanks = others.map((action) => html("span", { style: place(action), "aria-hidden": "true" }, actionName(action)));
    const choices = legal.map((action) => button(actionName(action), () => play([action]), { style: place(action) }));
    this.controls.replaceChildren(html("div", { class: "row choices" }, blanks, choices));
  }

  /** Those in sight. While the screen is covered there are none, but at the end those that all seats see alike. */
  #lines({ observations, isOpen, seat, rewards }) {
    const seenBy = (observer) => linesOf(this.legend, observations[observer], observer, observations.length);
    if (isOpen || (this.#isCovered && rewards)) return mergedLines(observations.map((_, observer) => seenBy(observer)), isOpen);
    return this.#isCovered ? [] : seenBy(seat);
  }

  #linesBeforeMoveOf(viewer) {
    const { past } = this.stage;
    const earlier = past[past.findLastIndex((step, index) => index > 0 && step.seat === viewer) - 1];
    return earlier && !this.#isCovered ? this.#lines(earlier.position) : [];
  }

  /** Until the end, the scores are in the list of seats. */
  #drawLines({ seat, rewards }, lines) {
    const [viewer, name] = [this.#isCovered ? undefined : seat, (each) => this.stage.name(each)];
    return drawLines(lines.filter((line) => rewards || !isScore(line)), { viewer, name, offer: this.#offer });
  }

  #drawPlanes({ observations, isOpen, rewards, seat: viewer = 0 }) {
    const isHidden = this.#isCovered && !isOpen;
    if (isHidden && !rewards) return [];
    const observation = isHidden ? sharedPlanes(observations, viewer, this.planes) : observations[viewer];
    const lines = linesOf(this.legend, observation, viewer, observations.length);
    const before = this.stage.past.at(-2)?.position.observations[viewer];
    return drawPlanes(observation, lines, this.planes, { before, viewer, offer: this.#offer });
  }
}

function drawState(state) {
  const rows = Object.entries(state).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, JSON.stringify(value))));
  return html("details", {}, html("summary", {}, "The whole record"), html("dl", { class: "features" }, rows));
}

/** `described` is what `export/web_plain.py` says of the game. */
export const plainGame = (name, described) => ({
  name,
  blurb: "",
  style: "plain",
  playsHints: true,
  showsOdds: true,
  sharesWins: true,
  Board,
  actionName,
  words: ({ words }) => words.replace(/^plays (.*)/, (_, action) => `plays ${actionName(action)}`),
  ...described,
});
