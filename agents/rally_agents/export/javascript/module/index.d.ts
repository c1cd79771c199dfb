import type { FullPosition, FullRules, GameEvent, Position, Rules } from "./positions.js";
import type { Scene, SeatView, SpectatorView, WholePosition } from "./rules/types.js";

export type * from "./positions.js";
export type * from "./rules/types.js";

/** Whose knowledge an answer is limited to: a seat's, what is open to everyone, or no limit. */
export type Viewer = number | "spectator" | "all";

/** A whole number from 0 to 2**64 - 1. Null is a random one. */
export type Seed = number | bigint | null;

export interface BotOptions {
  /** Of the bot's own chance. By default a random one. */
  seed?: Seed;
  /** Above 0, a network samples its moves. By default that of the exported bot. */
  temperature?: number;
}

/** A URL, in Node also a path, or the file's bytes. */
export type Source = string | URL | ArrayBuffer | ArrayBufferView;

export interface LoadOptions extends BotOptions {
  /** The folder that holds these three files, or a source for each. By default they are beside index.js. */
  files?: string | URL | { "rally.json"?: Source | object; "rules.wasm"?: Source; "weights.bin"?: Source };
}

export interface ChoiceOptions extends BotOptions {
  /** One of `rally.bots`; by default the first. */
  bot?: string;
}

/** What happened in one move. A field of an event that the viewer may not know is null. */
export interface Outcome {
  /** The seat that moved. */
  seat: number;
  /** Null if it is a secret move of another seat. */
  action: string | null;
  events: GameEvent[];
  /** A sentence that lacks its subject, such as "ends the turn; seat 1 misses a turn". */
  words: string;
  /** `game.ids` after the move. */
  ids: number[];
}

/** A whole game as plain JSON, which Python's `Replay` reads too. It holds all secrets and all future luck. */
export interface Replay {
  format: "rally-replay";
  version: 1;
  players: string[];
  start: WholePosition;
  chance: string;
  moves: string[];
  /** Leave this out to edit the moves. */
  checks?: string | null;
  forfeit?: { seat: number; cause: "error" | "time" | "illegal"; detail?: string } | null;
}

export interface Analysis {
  /** The bot's best move. */
  action: string;
  /** Of each legal action; null for a bot with no network. */
  probabilities: Record<string, number> | null;
  /** The mover's expected reward; null if the bot has no value head, or was trained for another reward. */
  value: number | null;
  /** The mover's chance of winning; null if there is no `value`, or the game pays for more than the win. */
  winChance: number | null;
}

/** Names, or seats: `count` of them, from `first` places after the observer or, if that is null, from seat 0. */
export type Axis = string[] | { count: number; first: number | null };

/** One or more numbers of an observation. `items` names them; a pair of axes is a table, stored row by row. */
export interface Feature {
  name: string;
  meaning: string;
  size: number;
  low: number;
  high: number;
  items: Axis | Axis[];
  /** Show a number times this. */
  scale: number;
}

export interface Inputs {
  observation: Float32Array;
  shape: number[];
  /** 1 for each legal action. */
  mask: Int8Array;
  /** What to play for each place in the mask. A relative action that means nothing now has null. */
  actionNames: readonly string[];
  /** What the numbers or channels of `features` mean, in order. Only for a game that is not built in. */
  features?: Feature[];
}

export interface Game {
  readonly rules: FullRules;
  readonly players: number;
  readonly toMove: number;
  /** The number of turns so far, missed ones included. */
  readonly turn: number;
  readonly isOver: boolean;
  /** Whether the game ended by reaching `max_rounds`. */
  readonly isCutOff: boolean;
  /** One for each seat; all 0 until the game is over. */
  readonly rewards: number[];
  /** The actions taken since the game was dealt or set up, secret ones included. */
  readonly moves: string[];
  readonly actionNames: readonly string[];
  /** The lasting ids by which events name Machbox's cars: those of the racers, the police, then the traffic. */
  readonly ids: number[];
  legalActions(): string[];
  actionMask(): Int8Array;
  /** Take an action, by its name or its index. An illegal one throws, and changes nothing. */
  play(action: string | number, options?: { viewer?: Viewer }): Outcome;
  /** A sentence, or null if the action is legal. It may tell of the mover's hand, but of no other. */
  whyNot(action: string | number): string | null;
  /** Take back the last action, and its luck. Returns its name, and throws if `moves` is empty. */
  undo(): string;
  /** The last move for another viewer; null if there is none. The default viewer is "spectator". */
  lastOutcome(viewer?: Viewer): Outcome | null;
  /** One for each of `moves`. */
  history(viewer?: Viewer): Outcome[];
  /** The whole position, with every hand in it. */
  position(seat?: null): WholePosition;
  /** Only what a seat knows. */
  position(seat: number): SeatView;
  /** Only what is open to everyone. */
  position(seat: "spectator"): SpectatorView;
  position(seat?: number | "spectator" | null): FullPosition;
  /** The shapes to draw. It holds nothing that is hidden from people. */
  scene(): Scene;
  /** What a seat sees, by default the mover, as `features` or another kind. */
  observation(seat?: number | null, kind?: string): Float32Array;
  /** An independent game that goes on exactly as this one would. */
  copy(): Game;
  /** A new game, as this one was before `moves`. */
  rewound(): Game;
  /** For `rally.restore`, after which the game goes on exactly alike. */
  save(): Replay;
  /** The same, with a name for each seat. */
  replay(players?: string[]): Replay;
}

export interface Rally {
  /** The game's id, such as "machbox_v1". */
  readonly game: string;
  /** The names of the package's bots. */
  readonly bots: readonly string[];
  /** Those that can play under the export's rules, with these changed. */
  botsFor(rules?: Rules): string[];
  /** The same deal as Python's. The seed is 0 by default, and the rules are those of the export. */
  newGame(options?: Rules & { seed?: Seed }): Game;
  /** The seed deals what the position does not name, and all later chance. By default it is a random one. */
  fromPosition(position: Position, seed?: Seed): Game;
  /** The game after the last move of a save or a replay, from either language. Every move is checked. */
  restore(saved: Replay): Game;
  /** Of a whole position's mover, or a view's seat. */
  legalActions(position: Position): string[];
  /** A network's inputs, likewise. */
  observe(position: Position, kind?: string, actions?: "numbered" | "relative"): Inputs;
  /** The bot's action, from a whole position or the mover's view. It uses only what the mover knows. */
  choose(position: Position, options?: ChoiceOptions): string;
  analyse(position: Position, options?: ChoiceOptions): Analysis;
}

/** A mistake in what the caller supplied; the message names the cause. */
export class RallyError extends Error {}

export function load(options?: LoadOptions): Promise<Rally>;
