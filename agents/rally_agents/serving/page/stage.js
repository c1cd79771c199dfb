// What a game and a replay share: the board, the standings and the log.

import { SEATS, button, byId, chip, complain, html } from "./dom.js";

const MOST_NOTICES = 3;

export class Stage {
  isOpen = true;
  isAtStake = false;
  #notices = [];

  /** `players` has each seat's bot, or null for a person. */
  constructor(game, position, players) {
    this.game = game;
    this.players = players;
    this.#reveal(true);
    this.board = new game.Board(byId("board"), byId("controls"), position);
    this.show(position);
  }

  close() {
    if (this.isOpen) this.board.close();
    this.isOpen = false;
    this.#reveal(false);
  }

  name(seat) {
    const isOnlyPerson = this.players[seat] === null && this.players.filter((it) => it === null).length === 1;
    const who = isOnlyPerson ? "you" : this.players[seat];
    return SEATS[seat].name + (who ? ` (${who})` : "");
  }

  show(position) {
    this.board.show((this.position = position));
    const standings = this.game.standings(position);
    byId("racers").replaceChildren(...standings.map((it, seat) => html("li", {}, chip(seat), `${this.name(seat)}: ${it}`)));
    this.#notices = this.#notices.filter(({ until }) => position.turn < until).slice(-MOST_NOTICES);
    byId("notices").replaceChildren(...this.#notices.map(({ seat, words }) => html("li", {}, chip(seat), words)));
  }

  async play(step) {
    const before = this.position;
    await this.board.animate(step);
    if (!this.isOpen) return;
    const words = this.#note(before, step);
    this.show(step.position);
    if (words) this.say(words, step.seat);
  }

  /** Go straight to the end of some steps. */
  jump(start, steps) {
    byId("log").replaceChildren();
    this.#notices = [];
    steps.forEach((step, move) => this.#note(steps[move - 1]?.position ?? start, step));
    this.show(steps.at(-1)?.position ?? start);
  }

  /** In the log, and over the board if it must not be missed. */
  #note(before, step) {
    this.#notices.push(...(this.board.notices?.(before, step, (seat) => this.name(seat)) ?? []));
    const words = this.game.words(step)?.replace(/seat (\d)/g, (_, seat) => SEATS[seat].name);
    const sentence = words && `${SEATS[step.seat].name} ${words}`;
    if (sentence) byId("log").prepend(html("li", {}, chip(step.seat), sentence));
    return sentence;
  }

  say(words, seat) {
    byId("status").replaceChildren(...(seat === undefined ? [] : [chip(seat)]), words);
  }

  announce(rewards) {
    const winners = rewards.flatMap((reward, seat) => (reward === Math.max(...rewards) ? [seat] : []));
    if (winners.length > 1) this.say("Game over: no winner.");
    else this.say(`Game over: ${this.name(winners[0])} wins!`, winners[0]);
  }

  tools(...elements) {
    byId("tools").replaceChildren(...elements);
    this.advise("");
  }

  /** Resolves when the one button offered is pressed. */
  offer(label) {
    return new Promise((done) => {
      const only = button(label, done, { class: "primary" });
      this.tools(only);
      only.focus({ preventScroll: true });
    });
  }

  saveLink(replay) {
    const href = URL.createObjectURL(new Blob([typeof replay === "string" ? replay : JSON.stringify(replay)], { type: "application/json" }));
    return html("a", { class: "button", href, download: `${this.game.name}-replay.json` }, "Save the replay");
  }

  advise(...contents) {
    byId("advice").replaceChildren(...contents.filter(Boolean));
  }

  #reveal(isShown) {
    for (const id of ["table", "leave"]) byId(id).hidden = !isShown;
    for (const id of ["board", "notices", "controls", "tools", "advice", "thoughts", "log"]) byId(id).replaceChildren();
    byId("setup").hidden = isShown;
    byId("title").textContent = isShown ? this.game.title : "Rally";
    byId("table").className = this.game.name;
    complain(null);
    scrollTo(0, 0);
  }
}
