// A game that the back end keeps. Whatever becomes of a call, this ends up with the true state.

import { backend } from "./backend.js";
import { Locked, Stale, complain, insist, isFinal, waitToRetry } from "./errors.js";

const OVERTAKEN = "The game had moved on, perhaps in another tab, so that was not played. This is how it stands now.";

/** Each call that changes `state` resolves to the new steps, or to null when `state` holds the whole game afresh. */
export class Table {
  /** `signal` aborts when the game is left. */
  constructor(state, signal) {
    Object.assign(this, { state, signal, id: state.id });
  }

  play = (actions) => this.#move((at) => backend.play(this.id, at, actions), OVERTAKEN);
  botTurn = () => this.#move((at) => backend.botTurn(this.id, at));
  undo = () => this.#move((at) => backend.undo(this.id, at), OVERTAKEN);
  hint = () => backend.hint(this.id, this.#at);
  replay = () => insist(() => backend.replay(this.id), this.signal);

  /** Fetch all steps again, as the person who is to move may know them. */
  async reload() {
    this.state = await insist(() => backend.look(this.id, 0), this.signal);
    return null;
  }

  /** Resolves to the state if the game has changed elsewhere, and to null if it has not or there is no telling. */
  async news() {
    const { moves, undos } = this.#at;
    const now = await backend.look(this.id, moves).catch(() => null);
    return now && (now.moves !== moves || now.undos !== undos) ? now : null;
  }

  /** Neither count alone names a position: a move may be taken back, and another made. */
  get #at() {
    return { moves: this.state.moves, undos: this.state.undos };
  }

  /** A call names the position that it follows, so repeating it is safe. A failed one may have been played all the same. */
  async #move(call, ifOvertaken) {
    for (;;) {
      try {
        return this.#take(await call(this.#at));
      } catch (error) {
        if (isFinal(error)) throw error;
        const now = error instanceof Locked ? null : await this.news();
        this.signal.throwIfAborted();
        if (now && error instanceof Stale && ifOvertaken) complain(ifOvertaken);
        if (now) return this.#take(now);
        await waitToRetry(error, this.signal);
      }
    }
  }

  #take(state) {
    return state.undos === this.state.undos ? (this.state = state).steps : this.reload();
  }
}
