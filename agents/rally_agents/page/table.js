// A game that the back end keeps. Whatever becomes of a call, this ends up with the true state.

import { backend } from "./backend.js";
import { Locked, insist, isFinal, waitToRetry } from "./errors.js";

/** Each call that changes `state` resolves to the new steps, or to null when `state` holds the whole game afresh. */
export class Table {
  constructor(state) {
    this.state = state;
    this.id = state.id;
  }

  play = (actions) => this.#move((at) => backend.play(this.id, at, actions));
  botTurn = () => this.#move((at) => backend.botTurn(this.id, at));
  undo = () => this.#move((at) => backend.undo(this.id, at));
  hint = () => backend.hint(this.id, this.state.moves);
  replay = () => insist(() => backend.replay(this.id));

  /** Fetch all steps again, as the person who is to move may know them. */
  async reload() {
    this.state = await insist(() => backend.look(this.id, 0));
    return null;
  }

  /** A call names the move that it follows, so repeating it is safe. A failed one may have been played all the same. */
  async #move(call) {
    const { moves, undos } = this.state;
    for (;;) {
      try {
        return this.#take(await call(moves));
      } catch (error) {
        if (isFinal(error)) throw error;
        const now = error instanceof Locked ? null : await backend.look(this.id, moves).catch(() => null);
        if (now && (now.moves !== moves || now.undos !== undos)) return this.#take(now);
        await waitToRetry(error);
      }
    }
  }

  #take(state) {
    return state.undos === this.state.undos ? (this.state = state).steps : this.reload();
  }
}
