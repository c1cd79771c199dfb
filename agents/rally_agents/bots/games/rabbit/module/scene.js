// The true table as shapes, in centimetres, for drawing it for people.

export function scene({ ISLAND_RADIUS, NONE, PLANK_WIDTH, STONE_RADIUS, TABLE_END }, state) {
  const carrotsX = state.distance + 2 * ISLAND_RADIUS;
  const island = (x) => ({ x, y: 0, radius: ISLAND_RADIUS });
  const stone = (x, y) => ({ x, y, radius: STONE_RADIUS });
  const plank = (index) => ({ length: state.planks[index], width: PLANK_WIDTH });

  function bridge({ seat, plank: index, x0, y0, x1, y1, stone_x: x, stone_y: y, called, held }) {
    if (seat === NONE) return null;
    return {
      seat,
      held,
      plank: plank(index),
      start: [x0, y0],
      end: [x1, y1],
      stone: called ? null : stone(x, y),
    };
  }

  return {
    table: { x0: -TABLE_END, y0: -state.width / 2, x1: carrotsX + TABLE_END, y1: state.width / 2 },
    start: island(0),
    carrots: island(carrotsX),
    stoneRadius: STONE_RADIUS,
    obstacles: state.obstacles
      .slice(0, state.obstacle_count)
      .map(({ x0, y0, x1, y1, radius }) =>
        radius ? { shape: "circle", x: x0, y: y0, radius } : { shape: "box", x0, y0, x1, y1 },
      ),
    rabbits: state.rabbits.slice(0, state.players).map(({ x, y, on_stone: onStone, place }, seat) => ({
      seat,
      x,
      y,
      stone: onStone ? stone(x, y) : null,
      place: place || null,
    })),
    plank: state.plank === NONE ? null : plank(state.plank),
    bridge: bridge(state.last_bridge),
  };
}
