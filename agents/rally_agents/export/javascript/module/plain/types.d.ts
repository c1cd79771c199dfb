import type { FullRules, State } from "../positions.js";

export interface SpectatorView {
  game: string;
  rules: FullRules;
  to_move: number;
  turn: number;
}

export interface WholePosition extends SpectatorView {
  /** The fields of the game's record. A whole number beyond 2**53 is written as text. */
  state: State;
}

export interface SeatView extends SpectatorView {
  seat: number;
  observation: number[];
  legal: string[];
  /** The record with all that the seat cannot know made up. Do not show it as the truth. */
  guess?: State;
}

/** There is nothing in it. Draw a seat's observation, by the `features` that `rally.observe` names. */
export type Scene = Record<string, never>;
