"""What the scripts in `module/` need of the rules."""

from pathlib import Path

import numpy as np

from rally_agents.bots.games.port import MASK, NUMBERS, Port, export_name
from rally_agents.bots.games.rabbit import greedy
from rally_env.games.rabbit import actions, field, options, reasons, rules, sight, table
from rally_env.games.rabbit.geometry import Point, Shape
from rally_env.games.rabbit.kernels import ENCODERS
from rally_env.games.rabbit.layout import LAYOUT
from rally_env.games.rabbit.narration import EVENTS
from rally_env.games.rabbit.sight import SIGHT
from rally_env.games.rabbit.state import NONE, STATE

_POINT, _SHAPE = Point(0.0, 0.0), Shape(0.0, 0.0, 0.0, 0.0, 0.0)
_LOGGED = EVENTS.with_log(np.zeros(1, STATE)).dtype

PORT = Port(
    scripts=Path(__file__).with_name("module"),
    board=Path(__file__).with_name("page"),
    state=STATE,
    exports={
        "greedy": (greedy.choose, NUMBERS, MASK),
        "place_stone_logged": (rules.place_stone, _LOGGED, _POINT),
        "place_toward_logged": (rules.place_toward, _LOGGED, 0.0, 0.0),
        "why_not_stone": (reasons.why_not_stone, STATE, _POINT, reasons.FACTS),
        "why_not_place": (reasons.why_not_place, STATE, 0.0, 0.0),
        "hangs_off": (table.hangs_off, STATE, _POINT),
        "first_overlap": (table.first_overlap, STATE, _POINT),
        "touches_island": (field.touches_island, STATE, _SHAPE),
        "has_way_across": (field.has_way_across, STATE),
        "lay_obstacles": (field.lay_obstacles, STATE),
        "look_afresh": (rules.look_afresh, STATE, 0),
        "look": (sight.look, STATE, 0, SIGHT),
        **{export_name("encode", kind): (rule, STATE, 0, SIGHT, NUMBERS) for kind, rule in ENCODERS.items()},
    },
    records={"sight": SIGHT},
    constants={
        "NAMES": actions.NAMES,
        "HEADINGS": actions.HEADINGS.tolist(),
        "AIMS": actions.AIMS.tolist(),
        "NONE": NONE,
        "OBSERVATION_SIZE": LAYOUT.size,
        "ISLAND_RADIUS": options.ISLAND_RADIUS,
        "STONE_RADIUS": options.STONE_RADIUS,
        "PLANK_WIDTH": options.PLANK_WIDTH,
        "TABLE_END": options.TABLE_END,
    },
    greedy=greedy.Greedy,
)
