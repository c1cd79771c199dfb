import type { Bridge, FullRules, Obstacle, Seen } from "../positions.js";

type Spot = [x: number, y: number];

/** What every position that a game gives has. */
interface Written {
  game: string;
  to_move: number;
  turn: number;
  plank: number | null;
  heading?: number;
}

/** The true table, as people see it. */
interface Open extends Written {
  rules: FullRules;
  rabbits: Array<{ at: "start" | "carrots" | Spot; place?: number }>;
  generated: Obstacle[];
  last_bridge: Required<Bridge> | null;
  seat?: undefined;
  seen?: undefined;
}

export type WholePosition = Open & { looks: number[] };
export type SpectatorView = Open & { looks?: undefined };

/** A bot's view: lengths as the seat judges them, and no coordinates. */
export interface SeatView extends Written {
  rules: Omit<FullRules, "obstacles">;
  rabbits: Array<{ at?: undefined; place?: number }>;
  seat: number;
  seen: Required<Seen>;
  generated?: undefined;
  last_bridge?: undefined;
  looks?: undefined;
}

export interface Disc {
  x: number;
  y: number;
  radius: number;
}

export interface Box {
  x0: number;
  y0: number;
  x1: number;
  y1: number;
}

export interface Plank {
  length: number;
  width: number;
}

/** In centimetres, as in `stone:<x>:<y>`. x runs from the start to the carrots, and y to the left of that. */
export interface Scene {
  table: Box;
  start: Disc;
  carrots: Disc;
  /** Of the stone that a person is about to place. */
  stoneRadius: number;
  obstacles: Array<(Disc & { shape: "circle" }) | (Box & { shape: "box" })>;
  /** `x` and `y` are the centre of the stone or the island that the rabbit stands on. */
  rabbits: Array<{ seat: number; x: number; y: number; stone: Disc | null; place: number | null }>;
  /** The mover's; null in the risk game, and once the game is over. */
  plank: Plank | null;
  /** The last turn's. It had to reach from `start` to `end`. `stone` is null for a call. */
  bridge: { seat: number; held: boolean; plank: Plank; start: Spot; end: Spot; stone: Disc | null } | null;
}
