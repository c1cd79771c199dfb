// One game, played move by move.

import { checkWithin, refuse, shown } from "./errors.js";

export class Game {
  #engine;
  #table;
  #state;
  #mask;
  #moves;

  constructor(engine, table, state, moves = []) {
    this.#engine = engine;
    this.#table = table;
    this.#state = state;
    this.#mask = table.mask(state);
    this.#moves = moves;
  }

  get rules() {
    return this.#table.copyOfRules();
  }

  get actionNames() {
    return this.#table.actionNames;
  }

  get players() {
    return this.#state.players;
  }

  get toMove() {
    return this.#state.to_move;
  }

  get turn() {
    return this.#state.turn;
  }

  get isOver() {
    return this.#state.status !== this.#engine.manifest.status.RUNNING;
  }

  get isCutOff() {
    return this.#state.status === this.#engine.manifest.status.CUT_OFF;
  }

  get rewards() {
    return Array.from({ length: this.players }, (_, seat) =>
      this.isOver ? this.#engine.wasm.reward(this.#state, seat) : 0,
    );
  }

  get moves() {
    return [...this.#moves];
  }

  legalActions() {
    return this.#table.named(this.#mask);
  }

  actionMask() {
    return this.#mask.slice();
  }

  play(action) {
    if (this.isOver) refuse(`${shown(action)} cannot be played: the game is over`);
    const name = Number.isInteger(action) ? this.actionNames[action] : action;
    const index = this.actionNames.indexOf(name);
    if (index >= 0) {
      if (!this.#mask[index])
        refuse(`${shown(name)} is not legal now; legal: ${this.legalActions().join(", ")}`);
      this.#engine.wasm.play(this.#state, index);
    } else if (!(typeof name === "string" && this.#engine.game.playUnnumbered?.(this.#state, name))) {
      refuse(`there is no action ${shown(action)}; legal: ${this.legalActions().join(", ")}`);
    }
    this.#moves.push(name);
    this.#mask = this.#table.mask(this.#state);
  }

  position(seat = null) {
    return this.#engine.write(this.#table, this.#state, seat === null ? null : this.#checkedSeat(seat));
  }

  observation(seat = null, kind = "features") {
    return this.#table.observation(kind, "observe", this.#state, this.#checkedSeat(seat ?? this.toMove));
  }

  copy() {
    return new Game(this.#engine, this.#table, this.#state.copy(), this.moves);
  }

  #checkedSeat(seat) {
    checkWithin("seat", seat, 0, this.players - 1);
    return seat;
  }
}
