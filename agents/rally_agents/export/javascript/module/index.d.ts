import type { FullPosition, Position, Rules } from "./positions.js";

export type * from "./positions.js";

/** A whole number from 0 to 2**64 - 1. Null is a random one. */
export type Seed = number | bigint | null;

export interface BotOptions {
  /** Of the bot's own chance. */
  seed?: Seed;
  /** Above 0, a network samples its moves. By default that of the exported bot. */
  temperature?: number;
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

export interface Inputs {
  observation: Float32Array;
  shape: number[];
  /** 1 for each legal action. */
  mask: Int8Array;
  actionNames: readonly string[];
}

export interface Game {
  readonly rules: Required<Rules>;
  readonly players: number;
  readonly toMove: number;
  /** The number of turns so far, missed ones included. */
  readonly turn: number;
  readonly isOver: boolean;
  /** Whether the game ended by reaching `max_rounds`. */
  readonly isCutOff: boolean;
  /** One for each seat; all 0 until the game is over. */
  readonly rewards: number[];
  /** The actions taken since the game was dealt or set up. */
  readonly moves: string[];
  readonly actionNames: readonly string[];
  legalActions(): string[];
  actionMask(): Int8Array;
  /** Take an action, by its name or its index. An illegal one throws, and changes nothing. */
  play(action: string | number): void;
  /** The whole position, or only what a seat knows. */
  position(seat?: number | null): FullPosition;
  /** What a seat sees, by default the mover, as `features` or another kind. */
  observation(seat?: number | null, kind?: string): Float32Array;
  /** An independent game that goes on exactly as this one would. */
  copy(): Game;
}

export interface Rally {
  /** The game's id, such as "machbox_v1". */
  readonly game: string;
  /** The same deal as Python's. The seed is 0 by default, and the rules are those of the export. */
  newGame(options?: Rules & { seed?: Seed }): Game;
  /** The seed deals what the position does not name, and all later chance. */
  fromPosition(position: Position, seed?: Seed): Game;
  /** Of a whole position's mover, or a view's seat. */
  legalActions(position: Position): string[];
  /** A network's inputs, likewise. */
  observe(position: Position, kind?: string): Inputs;
  /** The bot's action, from a whole position or the mover's view. It uses only what the mover knows. */
  choose(position: Position, options?: BotOptions): string;
  analyse(position: Position, options?: BotOptions): Analysis;
}

/** A mistake in what the caller supplied; the message names the cause. */
export class RallyError extends Error {}

export function load(options?: BotOptions): Promise<Rally>;
