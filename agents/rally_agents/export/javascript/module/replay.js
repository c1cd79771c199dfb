// A game as its start, its random stream and its moves: the format of Python's `Replay`, and of a save.

import { RallyError, check, isObject, refuse, shown } from "./errors.js";
import { Schema } from "./schema.js";

const [FORMAT, VERSION] = ["rally-replay", 1];
const CRC_OF_BYTE = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});
const ENCODER = new TextEncoder();

export function writeReplay(players, start, chance, moves, checks) {
  const areNames = Array.isArray(players) && players.every((name) => typeof name === "string");
  check(areNames, "players: should be a list of names");
  return {
    format: FORMAT,
    version: VERSION,
    players: [...players],
    start,
    chance: chance.toString(16).padStart(16, "0"),
    moves,
    checks: checks.join(""),
  };
}

/** The game after a replay's last move. */
export function readReplay(given, engine, Game) {
  const { start, chance, moves, checks, forfeit } = checked(given, engine.manifest.replay_schema);
  const [variant, state] = within("start", () => engine.read(start, 0));
  state.rng = BigInt(`0x${chance}`);
  const game = new Game(engine, variant, state);
  moves.forEach((move, index) =>
    within(`move ${index + 1}`, () => {
      const ours = Game.retrace(game, move.trim().toLowerCase());
      if (checks !== null && checks.slice(2 * index, 2 * index + 2).toLowerCase() !== ours)
        refuse(`${shown(move)}, or what came of it, is not what was recorded`);
    }),
  );
  const recorded = (checks ?? "").length / 2;
  check(recorded <= moves.length, `move ${moves.length + 1}: is missing; ${recorded} were recorded`);
  check(
    !forfeit || (!game.isOver && forfeit.seat < game.players),
    "forfeit: should name a seat, in a game that the moves do not finish",
  );
  return game;
}

/** A byte that tells if a move or its outcome has been changed. It is of Python's spelling of these facts. */
export function checkOf({ action, standing: { turn, isOver, chance, mask } }, variant) {
  const [move, legal] = [action.trim().toLowerCase(), variant.named(mask).map(quoted)];
  const facts = `${move} ${turn} ${isOver ? "True" : "False"} ${chance} [${legal.join(", ")}]`;
  let crc = -1;
  for (const byte of ENCODER.encode(facts)) crc = (crc >>> 8) ^ CRC_OF_BYTE[(crc ^ byte) & 0xff];
  return (~crc & 0xff).toString(16).padStart(2, "0");
}

/** A printable name as Python's `repr` gives it. */
function quoted(name) {
  const escaped = name.replaceAll("\\", "\\\\");
  return name.includes("'") && !name.includes('"') ? `"${escaped}"` : `'${escaped.replaceAll("'", "\\'")}'`;
}

function checked(given, model) {
  check(isObject(given), `a saved game is an object, as JSON.parse gives it, not ${shown(given)}`);
  check(given.moves || given.format === FORMAT, "this is not a saved game or a replay: it has no moves");
  const { format = FORMAT, version = VERSION } = given;
  check(format === FORMAT, `format: should be "${FORMAT}" (got ${shown(format)})`);
  check(version === VERSION, `version: this package reads version ${VERSION}, not ${shown(version)}`);
  return new Schema(model).read(model, given);
}

/** Call a function, and say where in the replay any fault lies. */
function within(place, call) {
  try {
    return call();
  } catch (error) {
    throw error instanceof RallyError ? new RallyError(`${place}: ${error.message}`) : error;
  }
}
