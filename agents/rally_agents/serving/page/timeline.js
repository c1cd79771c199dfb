// Moving to and fro in a game with all cards face up: a replay, or bots that are still playing.

import { button, html, pause } from "./dom.js";
import { Thoughts } from "./thoughts.js";

export class Timeline {
  #shown = 0;
  #isPlaying = false;
  #table = null; // while there may be more moves to come
  #queue = Promise.resolve();

  constructor(stage, { start, steps, rewards, forfeit, is_over: isOver }) {
    Object.assign(this, { stage, start, steps, rewards, forfeit, isOver });
    const control = (label, onclick) => button(label, onclick, { class: "repeatable" });
    this.toggle = control("Play", () => this.#playOrPause());
    this.slider = html("input", { type: "range", "aria-label": "Move", oninput: () => this.#jump(this.slider.valueAsNumber) });
    this.controls = [control("Back", () => this.#jump()), control("Next", () => this.#inTurn(this.#advance)), this.toggle];
    this.thoughts = new Thoughts(stage, start, steps, (move) => this.#jump(move));
    stage.tools(...this.controls, this.slider);
    this.#mark();
  }

  /** Follow a hosted game from its latest move. */
  watch(table) {
    [this.#table, this.#shown] = [table, this.steps.length];
    this.stage.jump(this.start, this.steps);
    this.#playOrPause();
  }

  /** There are no more moves to come, so the game can be saved and reviewed. */
  finish(replay, ...moreTools) {
    this.stage.tools(...this.controls, ...moreTools, this.stage.saveLink(replay), this.slider);
    this.thoughts.review(replay);
  }

  #inTurn(work) {
    const done = this.#queue.then(() => this.stage.isOpen && work());
    this.#queue = done.catch(() => {});
    done.catch((error) => this.stage.isOpen && Promise.reject(error));
  }

  #mark() {
    const { stage, steps, rewards, forfeit } = this;
    const isAtEnd = this.#shown === steps.length && !this.#table;
    Object.assign(this.slider, { max: steps.length, value: this.#shown });
    this.toggle.textContent = this.#isPlaying ? "Pause" : this.#table ? "Go on" : "Play";
    this.thoughts.show(this.#shown);
    if (isAtEnd && forfeit) stage.say(`${stage.name(forfeit.seat)} forfeits the game. ${forfeit.detail}`, forfeit.seat);
    else if (isAtEnd && this.isOver) stage.announce(rewards);
    else if (!this.#isPlaying) stage.say(`Move ${this.#shown} of ${steps.length}`);
  }

  /** By default one move back. */
  #jump(move) {
    this.#isPlaying = false;
    this.#inTurn(() => {
      this.#shown = Math.max(move ?? this.#shown - 1, 0);
      this.stage.jump(this.start, this.steps.slice(0, this.#shown));
      this.#mark();
    });
  }

  #advance = async () => {
    if (this.#shown === this.steps.length) await this.#fetchMore();
    if (this.#shown < this.steps.length && this.stage.isOpen) await this.stage.play(this.steps[this.#shown++]);
    if (this.#shown === this.steps.length) await this.#fetchMore();
    this.#isPlaying &&= this.#shown < this.steps.length;
    if (this.stage.isOpen) this.#mark();
    if (this.#isPlaying) setTimeout(() => this.#isPlaying && this.#inTurn(this.#advance));
  };

  /** The bots keep a turn ahead of the picture, so that their thoughts are there before their moves. */
  async #fetchMore() {
    const table = this.#table;
    if (!table || !this.stage.isOpen) return;
    if (!table.state.is_over) return void this.steps.push(...(await Promise.all([table.botTurn(), pause(400)]))[0]);
    const replay = await table.replay();
    [this.#table, this.rewards, this.isOver] = [null, table.state.rewards, true];
    if (this.stage.isOpen) this.finish(replay, button("Step through the game", () => this.#jump(0), { class: "primary" }));
  }

  #playOrPause() {
    if ((this.#isPlaying = !this.#isPlaying)) this.#inTurn(this.#advance);
    this.#mark();
  }
}
