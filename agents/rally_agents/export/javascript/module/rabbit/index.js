// What is particular to Rabbit Rally. The rules themselves are in rules.wasm.

import { check, shown } from "../errors.js";
import { field } from "./field.js";
import { reader } from "./reading.js";
import { writer } from "./writing.js";

export function makeGame(parts) {
  const { AIMS, FARTHEST, NAMES, NONE, OBSERVATION_SIZE, records, wasm } = parts;
  const [{ addObstacles, stoneFault }, { setTurn, setTable, sightOf }] = [field(parts), reader(parts)];
  const [usual] = Object.values(parts.manifest.default_rules);

  function twoNumbers(name, words) {
    const numbers = words.map((word) => (word.trim() ? Number(word) : NaN));
    const areTwo = numbers.length === 2 && numbers.every(Number.isFinite);
    check(areTwo, `${shown(name)} needs two finite numbers, as in "stone:20.5:-3"`);
    return numbers;
  }

  return {
    pieces: "rabbits",
    actionNames: () => NAMES,
    observationSize: () => OBSERVATION_SIZE,
    dependentDefaults: ({ distance }) => ({
      max_rounds: Math.ceil(usual.max_rounds * Math.max(1, distance / usual.distance)),
    }),
    write: writer(parts),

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

    view(state, position, table, seat) {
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
      return (kind) => table.observation(kind, "encode", state, seat, sight);
    },

    /** `stone:<x>:<y>` and `place:<degrees>:<percent>`. False for any other name. */
    playUnnumbered(state, name) {
      const [verb, ...words] = name.split(":");
      if (!["stone", "place"].includes(verb)) return false;
      const [one, other] = twoNumbers(name, words);
      check(
        state.heading === NONE,
        `${shown(name)} is not legal now: a heading is chosen, so an aim must follow`,
      );
      if (verb === "stone") {
        const fault = stoneFault(state, one, other);
        check(!fault, `${shown(name)} does not fit: it ${fault}`);
        wasm.place_stone(state, one, other);
      } else {
        const [least, most, angle] = [AIMS[0], AIMS.at(-1), one * (Math.PI / 180)];
        const isInRange = Math.abs(one) <= 180 && least <= other && other <= most;
        check(isInRange, `${shown(name)}: headings run from -180 to 180, aims from ${least} to ${most}`);
        wasm.place_by_eye(state, Math.cos(angle), Math.sin(angle), other / 100);
      }
      return true;
    },

    askShipped(networks, { rules }, observation) {
      check(
        `${rules.planks}` === `${usual.planks}`,
        "no shipped network fits: they know only the usual planks",
      );
      check(rules.distance <= FARTHEST, `no shipped network fits: they know distances up to ${FARTHEST}`);
      return networks[wasm.network_for(observation)].heads(observation);
    },
  };
}
