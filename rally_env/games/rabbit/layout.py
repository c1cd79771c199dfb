"""What each number of an observation means.

All lengths on the table are as the observer judges them. *The plank* is the rolled one, or the
longest where none is rolled. Units are powers of two, so that a bot can get the lengths back exactly.
"""

from rally_env.core.layout import Block, Feature, Layout
from rally_env.games.rabbit.actions import HEADINGS
from rally_env.games.rabbit.options import MAX_PLAYERS, PLANKS, Options

SHORT = 16
LONG = 64
FARTHEST = 32
"""In units of LONG."""
EYE_UNIT = 0.25
NEAREST_OBSTACLES = 8

_RABBIT = (
    Feature("arrived", "its reward + 2, / 3, once it has arrived"),
    Feature("eye", "its eye × 4", high=2),
    Feature("island", "its distance from the carrot island / 64, capped", high=FARTHEST),
)

OWN = Block(
    "own",
    *_RABBIT,
    Feature("to_move", "the observer is the mover"),
    Feature("aiming", "the mover has chosen a heading"),
    Feature("heading", "which, in the order of the actions", len(HEADINGS)),
    Feature("risk", "this is the risk game"),
    Feature("ashore", "the observer stands on an island"),
    Feature("clock", "turns so far / the turn of the cut-off"),
    Feature("planks", "the six lengths / 16", PLANKS, high=50 / SHORT),
    Feature("rolled", "which of them is rolled", PLANKS),
    Feature("plank", "the plank / 16", high=50 / SHORT),
    Feature("planks_away", "the island's distance / the plank, capped", high=3),
    Feature("call_margin", "4 × (1 − that ratio), clipped", low=-1),
    Feature("call_chance", "the share of the planks that may come up which look long enough to call"),
    Feature("side", "the distance to the nearer side of the table / 64, capped"),
    Feature("ways", "for each heading, 1 − its way / 64; 0 from 64 on", len(HEADINGS)),
    Feature("blocked", "for each heading, 1 − its way / (the plank + 4); 0 from there on", len(HEADINGS)),
    Feature("chosen_blocked", "`blocked` for the observer's chosen heading"),
    Feature("tilt", "the direction, ahead and left, of the boxes' lengths", 2, low=-1),
)

RIVAL = Block(
    "rival",
    Feature("present", "the seat is taken; rivals come in turn order"),
    *_RABBIT,
    Feature("lead", "how much nearer it is than the observer / 32, clipped", low=-1),
)

OBSTACLE = Block(
    "obstacle",
    Feature("near", "16 / (16 + its centre's distance); the nearest eight come in order"),
    Feature("is_box", "a box, not a disc"),
    Feature("ahead", "its centre's distance toward the carrots / 32, clipped", low=-4, high=4),
    Feature("left", "its centre's distance to the left / 32, clipped", low=-4, high=4),
    Feature("length", "its size along the table / 32, capped", high=4),
    Feature("breadth", "its size across the table / 32, capped", high=4),
)

LAYOUT = Layout(((OWN, 1), (RIVAL, MAX_PLAYERS - 1), (OBSTACLE, NEAREST_OBSTACLES)))


def layout(options: Options) -> Layout:
    return LAYOUT
