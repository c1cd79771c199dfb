// From a state to a position or a view.

export function writer({ HEADINGS, NONE, models, records, wasm }) {
  const degrees = (ahead, left) => Math.atan2(left, ahead) * (180 / Math.PI);
  const at = ({ on_stone: onStone, place, x, y }) => (onStone ? [x, y] : place ? "carrots" : "start");
  const obstacle = ({ x0, y0, x1, y1, radius }) =>
    radius ? { circle: [x0, y0, radius] } : { box: [x0, y0, x1, y1] };

  function bridge(record) {
    const { seat, x0, y0, x1, y1, stone_x: x, stone_y: y, called } = record;
    return seat === NONE
      ? null
      : {
          ...record.describe(models.Bridge),
          span: [
            [x0, y0],
            [x1, y1],
          ],
          stone: called ? null : [x, y],
        };
  }

  function seen(state, seat) {
    const sight = new records.sight();
    wasm.look(state, seat, sight);
    const waters = state.rabbits
      .slice(0, state.players)
      .map(({ place }, owner) => (place ? null : sight.water_left[owner]));
    return {
      ...sight.describe(models.Seen, "ashore"),
      island: sight.water_left[seat],
      rivals: waters.filter((_, owner) => owner !== seat),
      ways: Array.from(sight.ways, (way) => (way === Infinity ? null : way)),
      obstacles: sight.obstacles
        .slice(0, sight.obstacle_count)
        .map(({ ahead, left, length, breadth, is_box: isBox }) => ({
          bearing: degrees(ahead, left),
          distance: Math.hypot(ahead, left),
          size: [length, breadth],
          ...(isBox ? { shape: "box", tilt: degrees(...sight.tilt) } : { shape: "circle" }),
        })),
    };
  }

  return (state, common, seat) => {
    const rabbits = state.rabbits.slice(0, state.players);
    const places = rabbits.map(({ place }) => (place ? { place } : {}));
    const position = {
      ...common,
      ...state.describe(models.Position, "to_move", "turn"),
      plank: state.plank === NONE ? null : state.plank,
      ...(state.heading === NONE ? {} : { heading: HEADINGS[state.heading] }),
    };
    if (seat !== null) {
      delete position.rules.obstacles;
      return { ...position, rabbits: places, seen: seen(state, seat) };
    }
    return {
      ...position,
      rabbits: rabbits.map((rabbit, owner) => ({ at: at(rabbit), ...places[owner] })),
      generated: state.obstacles.slice(state.given_obstacles, state.obstacle_count).map(obstacle),
      looks: rabbits.map((rabbit) => Number(rabbit.look)),
      last_bridge: bridge(state.last_bridge),
    };
  };
}
