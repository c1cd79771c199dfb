// What a game and a replay share: the board, the standings and the log.

import { SEATS, byId, chip, complain, html } from "./dom.js";

export class Stage {
  isOpen = true;
  isAtStake = false;

  /** `players` has each seat's bot, or null for a person. */
  constructor(game, position, players) {
    this.game = game;
    this.players = players;
    this.#reveal(true);
    byId("rules").firstChild.replaceChildren(html("h2", {}, game.title), ...game.rules.map((it) => html("p", {}, it)));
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
    this.board.show(position);
    const standings = this.game.standings(position);
    byId("racers").replaceChildren(...standings.map((it, seat) => html("li", {}, chip(seat), `${this.name(seat)}: ${it}`)));
  }

  async play(step) {
    await this.board.animate(step);
    if (!this.isOpen) return;
    this.show(step.position);
    const words = this.log(step);
    if (words) this.say(words, step.seat);
  }

  log(step) {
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

  advise(...contents) {
    byId("advice").replaceChildren(...contents.filter(Boolean));
  }

  #reveal(isShown) {
    for (const id of ["table", "how", "leave"]) byId(id).hidden = !isShown;
    for (const id of ["board", "controls", "tools", "advice", "log"]) byId(id).replaceChildren();
    byId("setup").hidden = isShown;
    byId("title").textContent = isShown ? this.game.title : "Rally";
    byId("table").className = this.game.name;
    complain(null);
    scrollTo(0, 0);
  }
}
