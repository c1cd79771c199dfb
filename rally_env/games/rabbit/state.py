"""The record that holds a game."""

from rally_env.core.state import State, record, state_record
from rally_env.games.rabbit.options import MAX_OBSTACLES, MAX_PLAYERS, PLANKS, Options

NONE = -1
"""No plank rolled, no heading chosen, or no bridge tried."""

TITLES = ("Top Carrot Grabber", "Super Hopper", "Nibble Master")

SHAPE = record([("x0", "f4"), ("y0", "f4"), ("x1", "f4"), ("y1", "f4"), ("radius", "f4")])
"""All that lies within `radius` of a box: a disc is a point with a radius, a box has none."""

RABBIT = record(
    [
        ("x", "f8"),  # the centre of the island or stone that it stands on
        ("y", "f8"),
        ("eye", "f8"),
        ("look", "u8"),  # the key from which its errors of judgement derive
        ("on_stone", "?"),
        ("place", "i1"),  # from 1, once it has arrived; else 0
    ]
)

BRIDGE = record(
    [
        ("x0", "f8"),  # the span, from the rabbit's end
        ("y0", "f8"),
        ("x1", "f8"),
        ("y1", "f8"),
        ("stone_x", "f8"),  # the stone that was placed, unless the turn was a call
        ("stone_y", "f8"),
        ("seat", "i1"),  # NONE if the last turn laid no bridge
        ("plank", "i1"),
        ("called", "?"),
        ("held", "?"),
    ]
)

COUNTS = record(
    [
        ("bridges_tried", "i4"),  # calls too
        ("bridges_fallen", "i4"),
        ("aims", "i4"),  # stones placed by eye
        ("aim_total", "i4"),  # the sum of those aims, in percent of the plank
    ]
)

STATE = state_record(
    [
        # The options.
        ("risk", "?"),
        ("given_obstacles", "i1"),
        ("random_obstacles", "i1"),
        ("distance", "f8"),
        ("width", "f8"),
        ("planks", "f8", (PLANKS,)),
        ("longest_plank", "f8"),
        # The table.
        ("rabbits", RABBIT, (MAX_PLAYERS,)),
        ("counts", COUNTS, (MAX_PLAYERS,)),
        ("obstacles", SHAPE, (MAX_OBSTACLES,)),  # the given ones first
        ("last_bridge", BRIDGE),
        ("obstacle_count", "i1"),
        ("arrivals", "i1"),
        # The turn.
        ("plank", "i1"),  # an index into `planks`, or NONE
        ("heading", "i1"),  # an index into HEADINGS, or NONE
    ]
)


def set_options(state: State, options: Options) -> None:
    """Write the options into a record, without checking that the obstacles leave a way across."""
    state.risk, state.distance, state.width = options.risk, options.distance, options.width
    state.planks, state.longest_plank = options.planks, max(options.planks)
    state.rabbits["eye"][: options.players] = options.eye
    state.given_obstacles = state.obstacle_count = len(options.obstacles)
    state.random_obstacles = options.random_obstacles
    for index, obstacle in enumerate(options.obstacles):
        state.obstacles[index] = obstacle.shape
