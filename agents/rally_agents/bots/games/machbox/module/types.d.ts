import type { FullRules, Placing, Police, Position, Racer, Traffic } from "../positions.js";

export type Card = NonNullable<Position["discards"]>[number];

/** What every position that a game gives has. `Hand` is a list of cards, or how many there are. */
interface Written<Hand> extends Pick<Position, "game" | "nitro" | "sand_owed" | "discarding"> {
  rules: FullRules;
  to_move: number;
  turn: number;
  forward_used: boolean;
  racers: Array<Omit<Racer, "hand"> & { hand: Hand; stalled: boolean; sand: number }>;
  police: Police[];
  traffic: Array<Traffic & { stalled: boolean }>;
  discards: Card[];
  winner: number | null;
  driving?: number;
  placing?: Placing;
}

export type WholePosition = Written<Card[]> & { deck: Card[]; seat?: undefined };
/** Only the seat's own hand is a list. */
export type SeatView = Written<Card[] | number> & { seat: number; deck?: undefined };
export type SpectatorView = Written<number> & { seat?: undefined; deck?: undefined };

/** A car covers the lanes from `lane` to `lastLane`, and the rows from `tail` to `row`. */
export interface Car {
  /** As in events. A racer's is its seat. */
  id: number;
  kind: "racer" | Placing["kind"];
  lane: number;
  lastLane: number;
  tail: number;
  row: number;
  stalled: boolean;
  recovering: boolean;
}

export interface Scene {
  lanes: number;
  /** The row of the finish. The racers' noses start on row 0. */
  length: number;
  cars: Car[];
}
