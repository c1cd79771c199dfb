// What a game and a replay share: the board, the standings and the log.

import { SEATS, button, byId, chip, count, fillWith, html, inOurWords } from "./dom.js";
import { complain } from "./errors.js";

const MOST_NOTICES = 3;

export class Stage {
  #closing = new AbortController();
  /** It aborts when the stage is closed. */
  signal = this.#closing.signal;
  isAtStake = false;
  /** The start and the steps, up to the one that is shown. */
  past = [];
  #isCutOff = false;
  #notices = [];

  /** `players` has each seat's bot, or null for a person. */
  constructor(game, position, players) {
    this.game = game;
    this.players = players;
    this.#reveal(true);
    this.board = new game.Board(byId("board"), byId("controls"), position, this);
  }

  get isOpen() {
    return !this.signal.aborted;
  }

  close() {
    if (this.isOpen) this.board.close();
    this.#closing.abort();
    this.#reveal(false);
  }

  name(seat) {
    const isOnlyPerson = this.players[seat] === null && this.players.filter((it) => it === null).length === 1;
    const who = isOnlyPerson ? "you" : this.players[seat];
    return SEATS[seat].name + (who ? ` (${who})` : "");
  }

  /** `ids` are the lasting names of the position's pieces. */
  show({ position, ids }) {
    this.board.show((this.position = position), ids);
    const standings = this.game.standings?.(position); // without that, the board lists the seats
    if (standings) fillWith("racers", ...standings.map((it, seat) => html("li", {}, chip(seat), `${this.name(seat)}: ${it}`)));
    this.#notices = this.#notices.filter(({ until }) => position.turn < until).slice(-MOST_NOTICES);
    this.#showNotices();
  }

  /** On a shared screen: the seat whose cards may be seen, or null. */
  showHandOf(seat) {
    this.board.showHandOf(seat);
    this.#showNotices();
  }

  async play(step) {
    await this.board.animate(step);
    if (!this.isOpen) return;
    const words = this.#note(step);
    this.show(step);
    if (words) this.say(words, step.seat);
  }

  /** Go straight to the end of some steps. */
  jump(start, steps) {
    fillWith("log");
    [this.#notices, this.#isCutOff, this.past] = [[], false, [start]];
    steps.forEach((step) => this.#note(step));
    this.show(steps.at(-1) ?? start);
  }

  /** Put a step in the log, and among the notices if it must not be missed. */
  #note(step) {
    this.past.push(step);
    this.#notices.push(...(this.board.notices?.(step, (seat) => this.name(seat)) ?? []));
    this.#isCutOff = step.events.some(({ type }) => type === "cut_off");
    const words = this.game.words(step);
    const sentence = words && `${SEATS[step.seat].name} ${inOurWords(words)}`;
    if (sentence) byId("log").prepend(html("li", {}, chip(step.seat), sentence));
    return sentence;
  }

  /** A notice's words are asked for anew, since they depend on who has the screen. */
  #showNotices() {
    fillWith("notices", ...this.#notices.map(({ seat, words }) => html("li", {}, chip(seat), words())));
  }

  say(words, seat) {
    fillWith("status", seat !== undefined && chip(seat), words);
  }

  announce(rewards) {
    const winners = rewards.flatMap((reward, seat) => (reward === Math.max(...rewards) ? [seat] : []));
    const cause = this.#isCutOff ? ` The game was cut off at its limit of ${count(this.position.rules.max_rounds, "round")}.` : "";
    if (rewards.length === 1) this.say(`Game over.${cause}`);
    else if (this.game.sharesWins && 1 < winners.length && winners.length < rewards.length)
      this.say(`Game over: ${new Intl.ListFormat("en").format(winners.map((seat) => this.name(seat)))} share the win!`);
    else if (winners.length > 1) this.say(`Game over: no winner.${cause}`);
    else this.say(`Game over: ${this.name(winners[0])} wins!${cause}`, winners[0]);
  }

  tools(...elements) {
    fillWith("tools", ...elements);
    this.advise();
  }

  /** One button, in a place where no other will come. The focus stops just before it, so that a stray Enter does nothing. */
  offer(label, onclick) {
    byId("status").focus({ preventScroll: true });
    this.tools(button(label, onclick, { class: "primary offer" }));
  }

  saveButton(replayNow) {
    return button("Save the replay", () => {
      const file = new Blob([`${JSON.stringify(replayNow())}\n`], { type: "application/json" });
      html("a", { href: URL.createObjectURL(file), download: `${this.game.name}-replay.json` }).click();
    });
  }

  advise(...contents) {
    fillWith("advice", ...contents);
  }

  #reveal(isShown) {
    for (const id of ["table", "leave"]) byId(id).hidden = !isShown;
    for (const id of ["board", "notices", "controls", "tools", "advice", "thoughts", "log"]) fillWith(id);
    byId("setup").hidden = isShown;
    if (isShown) byId("news").prepend(byId("error")); // where it moves no control
    else byId("setup").before(byId("error"));
    byId("title").textContent = isShown ? this.game.title : "Rally";
    byId("table").className = this.game.style ?? this.game.name;
    complain(null);
    scrollTo(0, 0);
  }
}
