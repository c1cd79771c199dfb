"""What the scripts in `module/` need of the rules."""

from pathlib import Path

import numpy as np

from rally_agents.bots.games.machbox import greedy
from rally_agents.bots.games.port import MASK, NUMBERS, Port
from rally_env.compiler.jit import rule
from rally_env.games.machbox import actions, cards, options, position, road, schema
from rally_env.games.machbox.layout import MIN_RIVALS
from rally_env.games.machbox.observation import LANE_SIZE, RIVAL_SIZE, RIVALS_START
from rally_env.games.machbox.placing import footprint
from rally_env.games.machbox.state import CAR, STATE, Step


@rule
def put_placed_car(car: road.Car, kind: int, lane: int, row: int) -> None:
    car.kind = kind
    road.put(car, footprint(kind, lane, row))


PORT = Port(
    scripts=Path(__file__).with_name("module"),
    board=Path(__file__).with_name("page"),
    state=STATE,
    exports={
        "greedy": (greedy.choose, NUMBERS, MASK),
        "put_placed_car": (put_placed_car, CAR, 0, 0, 0),
        "overlap": (road.overlap, CAR, CAR),
        "chart_cars": (road.chart_cars, STATE),
        "steering_count": (cards.steering_count, np.zeros(0, np.int8)),
    },
    records={},
    constants={
        "CARDS": position.CARD_NAMES,
        "KINDS": position.KIND_NAMES,
        "STEP": {step.name: step.value for step in Step},
        "ALIASES": {face: position.CARD_NAMES[card] for face, card in schema.FACES.items()},
        "USUAL_HAND": options.USUAL_HAND,
        "USUAL_PACK": options.USUAL_PACK.counts,
        "MAX_PACK": options.MAX_PACK,
        "STEERING_CARDS": cards.STEERING_CARDS,
        "FIXED_NAMES": actions.FIXED_NAMES,
        "FEATURE_SIZES": {"fixed": RIVALS_START, "rival": RIVAL_SIZE, "lane": LANE_SIZE},
        "MIN_RIVALS": MIN_RIVALS,
    },
    greedy=greedy.Greedy,
)
