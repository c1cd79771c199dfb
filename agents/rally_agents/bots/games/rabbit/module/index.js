// What is particular to Rabbit Rally. The rules themselves are in rules.wasm.

import { check, shown } from "../errors.js";
import { field } from "./field.js";
import { reader } from "./reading.js";
import { scene } from "./scene.js";
import { writer } from "./writing.js";

/** Only what Python reads as a number too, so that it can open every replay. */
const DECIMAL = /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i;

export function makeGame(parts) {
  const { AIMS, NAMES, NONE, OBSERVATION_SIZE, records, wasm } = parts;
  const [{ addObstacles, stoneFault }, { setTurn, setTable, sightOf }] = [field(parts), reader(parts)];
  const [usual] = Object.values(parts.manifest.default_rules);

  /** The verb of a move's name, and its numbers, or null unless they are two finite ones. */
  function parsed(name) {
    const [verb, ...words] = name.split(":");
    const numbers = words.map((word) => (DECIMAL.test(word) ? Number(word) : NaN));
    return [verb, numbers.length === 2 && numbers.every(Number.isFinite) ? numbers : null];
  }

  return {
    pieces: "rabbits",
    actionNames: () => NAMES,
    observationSize: () => OBSERVATION_SIZE,
    dependentDefaults: ({ distance }) => ({
      max_rounds: Math.ceil(usual.max_rounds * Math.max(1, distance / usual.distance)),
    }),
    write: writer(parts),
    forSpectators: ({ looks, ...position }) => position,
    scene: (state) => scene(parts, state),

    setOptions(state, { eye, obstacles, planks }) {
      state.planks.set(planks);
      state.assign({
        longest_plank: Math.max(...planks),
        given_obstacles: obstacles.length,
        obstacle_count: 0,
      });
      eye.forEach((error, seat) => (state.rabbits[seat].eye = error));
      addObstacles(state, obstacles, "obstacles");
    },

    read(state, position) {
      check(!position.seen, "this is one seat's view, which does not hold the table; give a whole position");
      setTurn(state, position);
      setTable(state, position);
    },

    view(state, position, variant, seat) {
      setTurn(state, position);
      const sight = position.seen ? sightOf(state, position) : new records.sight();
      if (!position.seen) {
        // Missing looks are drawn from the position itself, so that the errors differ from turn to turn.
        state.rng = BigInt(
          [...JSON.stringify(position)].reduce((hash, sign) => (hash * 31 + sign.codePointAt(0)) >>> 0, 0),
        );
        setTable(state, position);
        wasm.look(state, seat, sight);
      }
      return {
        observe: (kind) => variant.observation(kind, "encode", state, seat, sight),
        hidesRules: sight.obstacle_count > variant.rules.random_obstacles,
      };
    },

    /** `stone:<x>:<y>` and `place:<degrees>:<percent>`. False for any other name. */
    playUnnumbered(state, name) {
      const [verb, numbers] = parsed(name);
      if (!["stone", "place"].includes(verb)) return false;
      check(numbers, `${shown(name)} needs two finite numbers, as in "stone:20.5:-3"`);
      const [one, other] = numbers;
      check(
        state.heading === NONE,
        `${shown(name)} is not legal now: a heading is chosen, so an aim must follow`,
      );
      if (verb === "stone") {
        const fault = stoneFault(state, one, other);
        check(!fault, `${shown(name)} does not fit: it ${fault}`);
        wasm.place_stone_logged(state, one, other);
      } else {
        const ranges = `headings run from -180 to 180, aims from ${AIMS[0]} to ${AIMS.at(-1)}`;
        check(!wasm.why_not_place(state, one, other), `${shown(name)}: ${ranges}`);
        wasm.place_toward_logged(state, one, other);
      }
      return true;
    },

    /** The rules' reason, or 0; undefined for any other name. */
    whyNotUnnumbered(state, name, facts) {
      const [verb, numbers] = parsed(name);
      if (numbers && verb === "stone") return wasm.why_not_stone(state, ...numbers, facts);
      if (numbers && verb === "place") return wasm.why_not_place(state, ...numbers);
    },
  };
}
