"""`relative` in array operations, from which the ONNX export makes its graph and which it checks."""

from typing import Any

from rally_env.core.blocks import Array, Blocks, joined, split
from rally_env.games.rabbit import layout as usual
from rally_env.games.rabbit.actions import NAMES
from rally_env.games.rabbit.layout import LONG, SHORT
from rally_env.games.rabbit.options import STONE_RADIUS, Options
from rally_env.games.rabbit.relative import HORIZON, LAYOUT, SURROUNDINGS


def in_arrays(xp: Any, options: Options, features: Array) -> tuple[Array, Array]:
    own, rivals, obstacles = split(xp, usual.LAYOUT, features)
    unit, planks = xp.max(own.planks, axis=2, keepdims=True) * SHORT, xp.sort(own.planks, axis=2) * SHORT
    reach, scale = xp.clip(SURROUNDINGS * unit, 0, LONG), SHORT / unit
    kinds = [
        own.changed(
            island=xp.clip(own.island * LONG / (HORIZON * unit), 0, 1),
            planks=planks / unit,
            spans=xp.clip(4 * (1 - own.island * LONG / planks), -1, 1),
            plank=own.plank * scale,
            side=xp.clip(own.side * LONG / reach, 0, 1),
            ways=xp.clip(1 - (1 - own.ways) * LONG / reach, 0, 1),
        ),
        rivals.changed(
            island=xp.clip(rivals.island * LONG / (HORIZON * unit), 0, 1),
            lead=xp.clip((own.island - rivals.island) * LONG / (2 * unit), -1, 1) * rivals.present,
        ),
        obstacles.changed(
            near=obstacles.near / (obstacles.near + (1 - obstacles.near) * scale),
            **{
                name: xp.clip(getattr(obstacles, name) * scale, -4, 4)
                for name in ("ahead", "left", "length", "breadth")
            },
        ),
        Blocks(stone=xp.clip(STONE_RADIUS / unit, 0, 1)),
    ]
    return joined(xp, LAYOUT, kinds), xp.astype(0 * features[:, :1], xp.int64) + xp.arange(len(NAMES))
