// One game, played move by move.

import { check, checkWithin, refuse, shown } from "./errors.js";
import { checkOf, writeReplay } from "./replay.js";

export class Game {
  #engine;
  #variant;
  #start;
  #state;
  #mask;
  #steps; // for each move: who made it, its events with all their secrets, and how the game stood after it

  constructor(engine, variant, start, state = start, steps = []) {
    this.#engine = engine;
    this.#variant = variant;
    this.#start = start;
    this.#state = state.copy();
    this.#mask = variant.mask(state);
    this.#steps = steps;
  }

  get rules() {
    return this.#variant.copyOfRules();
  }

  get actionNames() {
    return this.#variant.actionNames;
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
    return this.#steps.map((step) => step.action);
  }

  get ids() {
    return [...this.#numbering.ids];
  }

  legalActions() {
    return this.#variant.named(this.#mask);
  }

  actionMask() {
    return this.#mask.slice();
  }

  play(action, { viewer = "spectator" } = {}) {
    this.#checkViewer(viewer);
    this.#take(action);
    return this.#outcome(this.#steps.at(-1), viewer);
  }

  whyNot(action) {
    const { events, game, wasm } = this.#engine;
    if (this.isOver) return events.commonReasons.over;
    const [name, index] = this.#find(action);
    if (this.#mask[index]) return null;
    if (!wasm.why_not) return events.commonReasons[index >= 0 ? "illegal" : "unknown"];
    if (index >= 0) return events.reason((facts) => wasm.why_not(this.#state, index, facts));
    return events.reason((facts) => game.whyNotUnnumbered?.(this.#state, name, facts));
  }

  undo() {
    check(this.#steps.length, "there is no move to undo");
    const [earlier, last] = [this.rewound(), this.#steps.at(-1).action];
    for (const move of this.moves.slice(0, -1)) earlier.#take(move);
    [this.#state, this.#mask, this.#steps] = [earlier.#state, earlier.#mask, earlier.#steps];
    return last;
  }

  lastOutcome(viewer = "spectator") {
    this.#checkViewer(viewer);
    return this.#steps.length ? this.#outcome(this.#steps.at(-1), viewer) : null;
  }

  history(viewer = "spectator") {
    this.#checkViewer(viewer);
    return this.#steps.map((step) => this.#outcome(step, viewer));
  }

  position(seat = null) {
    if (seat === "spectator") return this.#engine.game.forSpectators(this.position());
    return this.#engine.write(this.#variant, this.#state, seat === null ? null : this.#checkedSeat(seat));
  }

  scene() {
    return this.#engine.game.scene(this.#state, this.ids);
  }

  observation(seat = null, kind = "features") {
    return this.#variant.observation(kind, "observe", this.#state, this.#checkedSeat(seat ?? this.toMove));
  }

  save() {
    return this.replay();
  }

  replay(players = []) {
    const checks = this.#steps.map((step) => checkOf(step, this.#variant));
    return writeReplay(players, this.rewound().position(), this.#start.rng, this.moves, checks);
  }

  rewound() {
    return new Game(this.#engine, this.#variant, this.#start);
  }

  copy() {
    return new Game(this.#engine, this.#variant, this.#start, this.#state, [...this.#steps]);
  }

  /** Play a recorded move, and return the check that a replay has for it. */
  static retrace(game, move) {
    game.#take(move);
    return checkOf(game.#steps.at(-1), game.#variant);
  }

  get #numbering() {
    return this.#steps.at(-1) ?? this.#engine.events.firstIds(this.#start);
  }

  /** An action's name, and its index, which is -1 unless it is a numbered one. */
  #find(action) {
    const name = Number.isInteger(action) ? this.actionNames[action] : action;
    return typeof name === "string" ? [name, this.actionNames.indexOf(name)] : ["", -1];
  }

  #take(action) {
    if (this.isOver) refuse(`${shown(action)} cannot be played: the game is over`);
    const [{ events, game, wasm }, state, seat] = [this.#engine, this.#state.copy(), this.toMove];
    const [name, index] = this.#find(action);
    const legal = () => `legal: ${this.legalActions().join(", ")}`;
    if (index >= 0 && !this.#mask[index]) refuse(`${shown(name)} is not legal now; ${legal()}`);
    const isSecret = index >= 0 && Boolean(wasm.is_secret?.(state, index));
    const step = events.record(state, this.#numbering, (logged) => {
      if (index >= 0) (wasm.play_logged ?? wasm.play)(logged, index);
      else if (!game.playUnnumbered?.(logged, name))
        refuse(`there is no action ${shown(action)}; ${legal()}`);
    });
    const mask = this.#variant.mask(state);
    [this.#state, this.#mask] = [state, mask];
    const standing = { turn: state.turn, isOver: this.isOver, chance: state.rng, mask };
    this.#steps.push(Object.assign(step, { seat, action: name, isSecret, standing }));
  }

  #outcome(step, viewer) {
    const { seat, action, isSecret, ids } = step;
    if (isSecret && viewer !== "all" && viewer !== seat)
      return { seat, action: null, events: [], words: this.#engine.manifest.secret_move, ids: [...ids] };
    return { seat, action, ...this.#engine.events.told(step, viewer), ids: [...ids] };
  }

  #checkViewer(viewer) {
    const isSeat = Number.isInteger(viewer) && 0 <= viewer && viewer < this.players;
    if (!(isSeat || viewer === "spectator" || viewer === "all"))
      refuse(
        `viewer: should be a seat from 0 to ${this.players - 1}, "spectator" or "all" (got ${shown(viewer)})`,
      );
  }

  #checkedSeat(seat) {
    checkWithin("seat", seat, 0, this.players - 1);
    return seat;
  }
}
