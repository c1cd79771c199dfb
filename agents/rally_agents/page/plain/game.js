// A registered game that has no board of its own. The page draws what a seat observes, and lists its moves.

import { backend } from "../backend.js";
import { button, html, pause } from "../dom.js";
import { drawObservation, drawState } from "./drawing.js";

const actionName = (action) => action.replaceAll(/[:_]/g, " ");

class Board {
  #isCovered = false;

  constructor(board, controls) {
    Object.assign(this, { board, controls });
  }

  /** A whole position is drawn as the first seat sees it, with the record below. */
  show(position) {
    this.position = position;
    const seen = this.#isCovered ? [] : drawObservation(backend.observe(position));
    this.board.replaceChildren(...seen, ...(position.state ? [drawState(position.state)] : []));
  }

  ask({ legal }, play) {
    const choices = legal.map((action) => button(actionName(action), () => play([action])));
    this.controls.replaceChildren(html("div", { class: "row choices" }, choices));
  }

  showHandOf(seat) {
    this.#isCovered = seat === null;
    if (this.position) this.show(this.position);
  }

  animate = () => pause(150);
  withdraw = () => this.controls.replaceChildren();
  close = () => {};
  hint = async ([action]) => actionName(action);
}

/** `described` is what the export says of the game: its title, rules, options and numbers of players. */
export const plainGame = (name, described) => ({
  name,
  blurb: "",
  style: "plain",
  playsHints: true,
  showsOdds: true,
  Board,
  actionName,
  words: ({ words }) => words.replace(/^plays (.*)/, (_, action) => `plays ${actionName(action)}`),
  standings: ({ rules, to_move: mover }) => Array.from({ length: rules.players }, (_, seat) => (seat === mover ? "next" : "waits")),
  ...described,
});
