"""The record that holds a game, and the names of its values."""

from enum import IntEnum

from rally_env.core.state import State, record, state_record
from rally_env.games.machbox.options import MAX_LANES, MAX_PACK, MAX_PLAYERS, AnyOptions

MAX_POLICE = 2
MAX_TRAFFIC = 12
VERGE = 2  # lanes to either side of the road, which crossing cars leave by


class Card(IntEnum):
    """The kinds of card, in the order in which hands and observations list them."""

    POLICE = 0
    NITRO_3 = 1
    NITRO_2 = 2
    NITRO_1 = 3
    CROSSING = 4
    ONCOMING = 5
    STEAL = 6
    TURN_RIGHT = 7
    TURN_LEFT = 8
    TURN = 9
    SAND = 10
    DRIFT_RIGHT = 11
    DRIFT_LEFT = 12
    DRIFT = 13


class Kind(IntEnum):
    """The kinds of car. All but the racer are placed by cards; the first three are traffic."""

    ONCOMING = 0
    CROSSING_LEFT = 1
    CROSSING_RIGHT = 2
    POLICE = 3
    RACER = 4


class Step(IntEnum):
    """What the mover must decide next."""

    OPEN = 0  # anything
    DRIVE = 1  # the card that moves the chosen police car
    NITRO = 2  # more nitro, or the distance
    LANE = 3  # the new car's lane
    GAP = 4  # the new car's distance from the leader
    SAND = 5  # a steering card to pay for sand
    DISCARD = 6  # more discards, or the end of the turn


CARD_KINDS = len(Card)

CAR = record(
    [
        ("lane", "i1"),  # leftmost
        ("last_lane", "i1"),  # rightmost
        ("tail", "i1"),  # the row nearest the start
        ("row", "i1"),  # the row nearest the finish
        ("kind", "i1"),  # a Kind
        ("stalled", "?"),  # hit: misses its next turn or move
        ("recovering", "?"),  # a racer that has just missed a turn, under `recovery`: it cannot be hit
        ("boosted", "?"),  # has had its nitro run in this turn
        ("sand", "i1"),  # a racer's sands on the road
    ]
)

COUNTS = record(
    [
        ("hits_given", "i4"),  # on rivals, with its racer or with a police car
        ("hits_taken", "i4"),
        ("turns_missed", "i4"),
        ("turns_ended", "i4"),
        ("cards_played", "i4"),  # and not discarded
        ("cards_held", "i4"),  # summed over the ends of its turns
    ]
)

STATE = state_record(
    [
        # The options.
        ("lanes", "i1"),
        ("length", "i1"),
        ("crossing_min_gap", "i1"),
        ("recovery", "?"),
        ("police_hit_from_any_row", "?"),  # all that sets machbox_v0 apart
        ("hand_size", "i1"),
        ("nitro_adds", "?"),
        ("pack", "i1", (CARD_KINDS,)),  # how many of each Card
        # The turn.
        ("step", "i1"),  # a Step
        ("forward_used", "?"),
        ("driven", "i1"),  # the car that steering and nitro move: an index into `cars`
        ("sand_owed", "i1"),
        ("nitro", "i2"),  # how far the open run may go
        ("placing", "i1"),  # the Kind being placed
        ("placing_lane", "i1"),
        # The road: the racers by seat, then police, then traffic, each oldest first.
        ("taken", "i8", (MAX_LANES + 2 * VERGE, 2)),  # the fields that `cars` hold: see `road`
        ("counts", COUNTS, (MAX_PLAYERS,)),  # here, since it must follow a wide field
        ("first_traffic", "i1"),
        ("car_count", "i1"),
        ("cars", CAR, (MAX_PLAYERS + MAX_POLICE + MAX_TRAFFIC,)),
        # The cards.
        ("hand_sizes", "i1", (MAX_PLAYERS,)),
        ("hands", "i1", (MAX_PLAYERS, CARD_KINDS)),  # how many of each Card
        ("discarded", "i1", (CARD_KINDS,)),  # `discards`, counted likewise
        ("deck_size", "i1"),
        ("discards_size", "i1"),
        ("deck", "i1", (MAX_PACK,)),  # top card last
        ("discards", "i1", (MAX_PACK,)),  # top card last
    ]
)


def set_options(state: State, options: AnyOptions) -> None:
    state.lanes, state.length = options.lanes, options.length
    state.crossing_min_gap, state.recovery = options.crossing_min_gap, options.recovery
    state.police_hit_from_any_row = options.police_hit_from_any_row
    state.hand_size, state.pack = options.hand_size, options.pack.counts
    state.nitro_adds = options.nitro == "add"
    state.first_traffic = state.car_count = options.players
    for racer, rows in zip(state.cars, options.car_lengths, strict=False):
        racer.kind, racer.tail = Kind.RACER, 1 - rows
