// Games that the browser keeps, as the server keeps its own.

import { Gone, Stale } from "../errors.js";
import { recall, remember } from "../memory.js";
import { VERSION, upgraded } from "./migrations.js";
import { rally } from "./package.js";

const MOST_GAMES = 20;
/** Beyond that number, a game stays until it is over or has lain idle for so many milliseconds. */
const MOST_IDLE = 30 * 24 * 3600 * 1000;
const GONE = "This game is gone. A browser keeps only its own latest games.";

const keptGames = () => (recall("games") ?? []).map(upgraded);
const showsSecret = ({ events }) => events.some(({ type }) => type === "stolen");

/** A game and its seats. Each change is stored at once, so that a reload or another tab goes on from it. */
export class HostedGame {
  static #latest = null; // spares playing a stored game through again for every call
  #previous = null;

  /** `decisions` has the number of moves before each of the people's own. `luck` seeds the bots. */
  constructor({ id, seats, luck, decisions = [], undos = 0 }, game) {
    Object.assign(this, { id, seats, luck, decisions, undos, game });
    HostedGame.#latest = this;
  }

  static deal(rules, seats, seed) {
    const [luck, ...id] = crypto.getRandomValues(new Uint32Array(3));
    const game = rally.newGame({ ...rules, seed: seed && Number(seed) });
    return new HostedGame({ id: id.map((part) => part.toString(36)).join(""), seats, luck: seed ? 0 : luck }, game).#store();
  }

  /** With `at`, the game must have had just so many `moves` and `undos`. */
  static find(id, at) {
    const [record, latest] = [keptGames().find((it) => it.id === id), HostedGame.#latest];
    if (!record) throw new Gone(GONE);
    if (at && (at.moves !== record.saved.moves.length || at.undos !== (record.undos ?? 0))) throw new Stale("The game has moved on in another tab.");
    const isLatest = latest?.id === id && latest.undos === record.undos && latest.game.moves.length === record.saved.moves.length;
    return isLatest ? latest : new HostedGame(record, rally.restore(record.saved));
  }

  get mover() {
    return this.seats[this.game.toMove];
  }

  /** The person who is to move, or else the one who moved last. With no person, all is shown. */
  get viewer() {
    if (!this.seats.includes(null)) return "all";
    if (this.mover === null) return this.game.toMove;
    return this.decisions.at(-1)?.seat ?? this.seats.indexOf(null);
  }

  get people() {
    return this.seats.filter((name) => name === null).length;
  }

  /** Among several people, only while the mover has learnt nothing by the move. In a game with no board there is no telling. */
  canUndo(isPlain) {
    const [{ game }, last] = [this, this.decisions.at(-1)];
    if (!last || this.people === 1) return Boolean(last);
    if (isPlain || game.isOver || last.seat !== game.toMove) return false;
    return this.after(last.moves).turn === game.turn && !game.history().slice(last.moves).some(showsSecret);
  }

  /** A copy of the game as it was after so many moves. */
  after(count) {
    const game = [this.game, this.#previous].find((it) => it?.moves.length <= count)?.copy() ?? this.game.rewound();
    this.game.moves.slice(game.moves.length, count).forEach((move) => game.play(move));
    return game;
  }

  /** A bot's actions to the end of the turn, or as far as it can foresee: through a steal, or just one in a game with no board of its own. */
  turnOf(bot, isPlain, game = this.game.copy()) {
    const turn = [];
    while (!game.isOver && game.turn === this.game.turn) {
      turn.push(rally.choose(game.position(game.toMove), { bot, seed: this.luck + this.game.moves.length + turn.length }));
      if (showsSecret(game.play(turn.at(-1))) || isPlain) break;
    }
    return turn;
  }

  /** If one action is illegal, none is played. */
  play(actions) {
    const game = this.game.copy();
    actions.forEach((action) => game.play(action));
    if (this.mover === null) this.decisions.push({ seat: this.game.toMove, moves: this.game.moves.length });
    [this.#previous, this.game] = [this.game, game];
    this.#store();
  }

  undo() {
    [this.game, this.#previous] = [this.after(this.decisions.pop().moves), null];
    this.undos += 1;
    this.#store();
  }

  #store() {
    const { game, ...record } = this;
    const latest = { ...record, version: VERSION, touched: Date.now(), isOver: game.isOver, saved: game.save() };
    const stays = ({ isOver, touched }, index) => index < MOST_GAMES || (!isOver && latest.touched - touched < MOST_IDLE);
    remember("games", [latest, ...keptGames().filter(({ id }) => id !== this.id)].filter(stays));
    return this;
  }
}
