"""The numbered actions. Each constant is the first of a run; only the last two runs vary with the road."""

import numpy as np

from rally_env.core.state import record
from rally_env.games.machbox.options import MAX_PLAYERS, AnyOptions
from rally_env.games.machbox.state import CARD_KINDS, MAX_POLICE, Card

LEFT, RIGHT = -1, 1

_STEERING = {
    "play:turn_left": (Card.TURN_LEFT, LEFT, 0),
    "play:turn:left": (Card.TURN, LEFT, 0),
    "play:turn_right": (Card.TURN_RIGHT, RIGHT, 0),
    "play:turn:right": (Card.TURN, RIGHT, 0),
    "play:drift_left": (Card.DRIFT_LEFT, LEFT, 1),
    "play:drift:left": (Card.DRIFT, LEFT, 1),
    "play:drift_right": (Card.DRIFT_RIGHT, RIGHT, 1),
    "play:drift:right": (Card.DRIFT, RIGHT, 1),
}
STEERING = np.array(list(_STEERING.values()), record([("card", "i8"), ("across", "i8"), ("ahead", "i8")]))
PLACING_CARDS = np.array([Card.ONCOMING, Card.CROSSING, Card.CROSSING, Card.POLICE])  # by Kind

FORWARD = 0
END_TURN = FORWARD + 1
STEER = END_TURN + 1  # + an index into STEERING
NITRO = STEER + len(STEERING)  # + 0, 1, 2 for nitro_3, nitro_2, nitro_1
PLACE = NITRO + 3  # + a Kind
SAND = PLACE + len(PLACING_CARDS)
STEAL = SAND + 1  # + places after the mover - 1
DRIVE = STEAL + MAX_PLAYERS - 1  # + a police car's index
DISCARD = DRIVE + MAX_POLICE  # + a Card
LANE = DISCARD + CARD_KINDS  # + a lane; after the lanes come the distances, from 1

FIXED_NAMES = (
    "forward",
    "end_turn",
    *_STEERING,
    *(f"play:nitro_{boost}" for boost in (3, 2, 1)),
    *(f"play:{car}" for car in ("oncoming", "crossing:left", "crossing:right", "police")),
    "play:sand",
    *(f"play:steal:{places}" for places in range(1, MAX_PLAYERS)),
    *(f"drive:{index}" for index in range(MAX_POLICE)),
    *(f"discard:{card.name.lower()}" for card in Card),
)


def action_names(options: AnyOptions) -> list[str]:
    lanes = (f"lane:{lane}" for lane in range(options.lanes))
    distances = (f"distance:{distance}" for distance in range(1, options.length + 1))
    return [*FIXED_NAMES, *lanes, *distances]
