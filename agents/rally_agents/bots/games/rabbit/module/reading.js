// From a position to a state, and from a view to a sight.

import { check, checkWithin } from "../errors.js";
import { field } from "./field.js";

export function reader(parts) {
  const { HEADINGS, ISLAND_RADIUS, NONE, STATUS, records, wasm } = parts;
  const { addObstacles, shapeOf, stoneFault } = field(parts);

  /** All that is public. */
  function setTurn(state, position) {
    const { rabbits, plank, heading } = position;
    const places = rabbits.map((rabbit) => rabbit.place).filter((place) => place !== null);
    check(
      places.sort((one, other) => one - other).every((place, index) => place === index + 1),
      `rabbits: places should run from 1, not ${places}`,
    );
    check(places.length < rabbits.length, "rabbits: there is no carrot for the last rabbit");
    check(plank === null || !state.risk, "plank: should be null in the risk game");
    check(heading === null || HEADINGS.includes(heading), `heading: should be one of ${HEADINGS.join(", ")}`);
    state.assign({
      ...position,
      plank: plank ?? NONE,
      heading: HEADINGS.indexOf(heading),
      arrivals: places.length,
    });
    rabbits.forEach((rabbit, seat) => state.rabbits[seat].assign(rabbit));
    if (state.arrivals === state.players - 1) state.status = STATUS.FINISHED;
    else if (state.turn === state.max_turns) state.status = STATUS.CUT_OFF;
    else check(!rabbits[state.to_move].place, `to_move: seat ${state.to_move} has arrived`);
    check(heading === null || state.status === STATUS.RUNNING, "heading: the game is over");
  }

  function setTable(state, position) {
    const { generated, looks } = position;
    check(position.seat === null, "seen: is required in a view, which is what `seat` marks");
    check(
      (generated?.length ?? 0) <= state.random_obstacles,
      `generated: random_obstacles allows at most ${state.random_obstacles}`,
    );
    check(!looks || looks.length === state.players, "looks: should be one for each seat");
    addObstacles(state, generated ?? [], "generated");
    position.rabbits.forEach((rabbit, seat) => setRabbit(state, rabbit, seat));
    setLastBridge(state, position.last_bridge);
    if (!generated) wasm.lay_obstacles(state);
    for (let seat = 0; seat < state.players; seat++) {
      if (looks) state.rabbits[seat].look = BigInt(looks[seat]);
      else wasm.look_afresh(state, seat);
    }
    if (lacksPlank(state)) state.plank = wasm.roll(state, state.planks.length);
  }

  function lacksPlank(state) {
    return state.plank === NONE && !state.risk && state.status === STATUS.RUNNING;
  }

  function setRabbit(state, { at, place }, seat) {
    check(at, `rabbits[${seat}].at: is required`);
    check(
      (at === "carrots") === (place !== null),
      `rabbits[${seat}]: a place goes with being at the carrots`,
    );
    if (at === "carrots") state.rabbits[seat].x = state.distance + 2 * ISLAND_RADIUS;
    if (!Array.isArray(at)) return;
    const fault = stoneFault(state, ...at);
    check(!fault, `rabbits[${seat}].at: the stone ${fault}`);
    state.rabbits[seat].assign({ x: at[0], y: at[1], on_stone: true });
  }

  function setLastBridge(state, given) {
    state.last_bridge.seat = NONE;
    if (!given) return;
    checkWithin("last_bridge.seat", given.seat, 0, state.players - 1);
    const [[x0, y0], [x1, y1], [stone_x, stone_y]] = [...given.span, given.stone ?? [0, 0]];
    state.last_bridge.assign({ ...given, x0, y0, x1, y1, stone_x, stone_y, called: !given.stone });
  }

  function sightOf(state, { seat, seen, generated }) {
    check(seat !== null, "seat: is required in a view");
    check(
      seen.rivals.length === state.players - 1,
      `seen.rivals: should have one entry for each of ${state.players - 1}`,
    );
    check(!lacksPlank(state), "plank: is required in a view of the basic game");
    generated?.forEach((obstacle, index) => shapeOf(obstacle, `generated[${index}]`));
    const [sight, waters] = [new records.sight(), seen.rivals.map((water) => water ?? 0)];
    sight.assign({ ...seen, obstacle_count: seen.obstacles.length });
    sight.water_left.set([...waters.slice(0, seat), seen.island, ...waters.slice(seat)]);
    sight.ways.set(seen.ways.map((way) => way ?? Infinity));
    seen.obstacles.forEach(({ bearing, distance, size: [length, breadth], shape, tilt }, index) => {
      const [ahead, left] = offset(bearing, distance);
      sight.obstacles[index].assign({ ahead, left, length, breadth, is_box: shape === "box" });
      if (shape === "box") sight.tilt.set(offset(tilt, 1));
    });
    return sight;
  }

  return { setTurn, setTable, sightOf };
}

function offset(degrees, length) {
  const angle = degrees * (Math.PI / 180);
  return [Math.cos(angle) * length, Math.sin(angle) * length];
}
