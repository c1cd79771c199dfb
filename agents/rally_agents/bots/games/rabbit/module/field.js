// Obstacles, and why a field or a stone will not do.

import { check } from "../errors.js";

export function field({ wasm }) {
  function shapeOf({ circle, box }, name) {
    check(!circle !== !box, `${name}: should have either a circle or a box`);
    const [x0, y0, x1, y1, radius] = box ? [...box, 0] : [circle[0], circle[1], ...circle];
    check(box || radius > 0, `${name}: a circle's radius should be more than 0 (got ${radius})`);
    check(circle || (x0 < x1 && y0 < y1), `${name}: a box needs x0 < x1 and y0 < y1 (got ${box})`);
    return { x0, y0, x1, y1, radius };
  }

  function addObstacles(state, obstacles, group) {
    obstacles.forEach((obstacle, index) => {
      const [shape, name] = [state.obstacles[state.obstacle_count++], `${group}[${index}]`];
      shape.assign(shapeOf(obstacle, name));
      check(
        !wasm.touches_island(state, shape.x0, shape.y0, shape.x1, shape.y1, shape.radius),
        `${name} touches an island`,
      );
    });
    const complaint =
      "the obstacles leave no way across: a stone, 4 cm wide, must be able to slide from shore to shore";
    check(!obstacles.length || wasm.has_way_across(state), complaint);
  }

  /** What keeps one more stone from lying there. */
  function stoneFault(state, x, y) {
    if (wasm.hangs_off(state, x, y)) return "hangs off the table";
    const listed = (group, length) => Array.from({ length }, (_, index) => `${group}[${index}]`);
    const thing = [
      ...listed("the stone of rabbits", state.players),
      ...listed("obstacles", state.given_obstacles),
      ...listed("generated", state.obstacle_count - state.given_obstacles),
      "the start island",
      "the carrot island",
    ][wasm.first_overlap(state, x, y)];
    return thing && `overlaps ${thing}`;
  }

  return { addObstacles, shapeOf, stoneFault };
}
