// Moving to and fro in a game with all cards face up: a replay, or bots that are still playing.

import { button, html, pause } from "./dom.js";
import { complain } from "./errors.js";
import { Thoughts } from "./thoughts.js";

export class Timeline {
  #shown = 0;
  #isPlaying = false;
  #isFetching = false;
  #table = null; // while there may be more moves to come
  #queue = Promise.resolve();

  constructor(stage, { start, start_ids: ids, steps, rewards, forfeit, is_over: isOver }, isFromFile = false) {
    Object.assign(this, { stage, start: { position: start, ids }, steps, rewards, forfeit, isOver });
    const control = (label, onclick) => button(label, onclick, { class: "repeatable" });
    this.toggle = control("Play", () => this.#playOrPause());
    this.slider = html("input", { type: "range", "aria-label": "Move", oninput: () => this.#jump(this.slider.valueAsNumber) });
    this.controls = [control("Back", () => this.#jump()), control("Next", () => this.#inTurn(this.#advance)), this.toggle];
    this.thoughts = new Thoughts(stage, start, steps, (move) => this.#jump(move), isFromFile);
    stage.jump(this.start, []);
    this.#mark();
  }

  /** Follow a hosted game from its latest move. The replay grows here, so that it can be saved if the server goes. */
  async watch(table) {
    const [opening, known] = [await table.replay(), table.state.moves];
    const first = known - this.steps.length; // the steps of a very long game do not go back to its start
    const moves = () => [...opening.moves.slice(0, first), ...this.steps.map((step) => step.action)];
    [this.#table, this.#shown] = [table, this.steps.length];
    this.stage.tools(...this.controls, this.stage.saveButton(() => ({ ...opening, moves: moves(), checks: undefined })), this.slider);
    this.stage.jump(this.start, this.steps);
    this.#playOrPause();
  }

  /** There are no more moves to come, so the game can be reviewed. */
  finish(replay, ...moreTools) {
    this.stage.tools(...this.controls, this.stage.saveButton(() => replay), ...moreTools, this.slider);
    this.thoughts.review(replay);
  }

  /** Changes of the picture wait for each other, but never for the back end. */
  #inTurn(work) {
    const done = this.#queue.then(() => this.stage.isOpen && work());
    this.#queue = done.catch(() => {});
    done.catch((error) => this.stage.isOpen && Promise.reject(error));
  }

  #mark() {
    const { stage, steps, rewards, forfeit } = this;
    const isAtEnd = this.#shown === steps.length && !this.#table;
    this.#isPlaying &&= !isAtEnd;
    Object.assign(this.slider, { max: steps.length, value: this.#shown });
    this.toggle.textContent = this.#isPlaying ? "Pause" : this.#table ? "Go on" : "Play";
    this.thoughts.show(this.#shown);
    if (isAtEnd && forfeit) stage.say(`${stage.name(forfeit.seat)} forfeits the game. ${forfeit.detail ?? ""}`, forfeit.seat);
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
    if (this.#shown < this.steps.length) await this.stage.play(this.steps[this.#shown++]);
    if (!this.stage.isOpen) return;
    this.#mark();
    if (this.#shown < this.steps.length) this.#goOn();
    else if (this.#table && !this.#isFetching) this.#fetchMore();
  };

  #goOn() {
    setTimeout(() => this.#inTurn(() => this.#isPlaying && this.#advance()));
  }

  /** The bots keep a turn ahead of the picture, so that their thoughts are there before their moves. */
  async #fetchMore() {
    const table = this.#table;
    this.#isFetching = true;
    try {
      if (table.state.is_over) this.#end(await table.replay());
      else this.steps.push(...(await Promise.all([table.botTurn(), pause(400)]))[0]);
    } catch (error) {
      this.#table = null;
      if (this.stage.isOpen) complain(error.message);
    }
    this.#isFetching = false;
    this.#inTurn(() => this.#mark());
    this.#goOn();
  }

  #end(replay) {
    [this.rewards, this.isOver, this.#table] = [this.#table.state.rewards, true, null];
    if (this.stage.isOpen) this.finish(replay, button("Step through the game", () => this.#jump(0), { class: "primary" }));
  }

  #playOrPause() {
    this.#isPlaying = !this.#isPlaying;
    this.#mark();
    this.#goOn();
  }
}
