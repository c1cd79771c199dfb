// A game that the server hosts. Whatever becomes of a request, this ends up with the true state.

import { api, insist, waitToRetry } from "./api.js";

export class Table {
  constructor(state) {
    this.state = state;
    this.path = `tables/${state.id}`;
  }

  /** Catch up, as the person who is to move sees it. Like the moves below, it resolves to the new steps. */
  async look() {
    return this.#take(await insist(`${this.path}?since=${this.state.moves}`));
  }

  play = (actions) => this.#move("play", { actions, at: this.state.moves });
  botTurn = () => this.#move(`bot-turn?at=${this.state.moves}`, {});
  hint = (bot) => api(`${this.path}/hint`, { bot });
  replay = () => insist(`${this.path}/replay`);

  /** A request names the move that it follows, so sending it again is safe. */
  async #move(route, body) {
    for (;;) {
      try {
        return this.#take(await api(`${this.path}/${route}`, body));
      } catch (error) {
        if ([404, 422].includes(error.status)) throw error;
        const steps = error.status === 401 ? [] : await this.look();
        if (steps.length) return steps;
        await waitToRetry(error);
      }
    }
  }

  #take(state) {
    return (this.state = state).steps;
  }
}
