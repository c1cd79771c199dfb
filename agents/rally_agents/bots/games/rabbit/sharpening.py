"""Which guesses of the things on the table agree with the ways that were judged.

A way's error is a share of its length, so a near obstacle's edge is known far better from the ways than
from its centre and size.
"""

import math

import numpy as np

from rally_agents.bots.games.rabbit.routes import point, shape
from rally_env.compiler.jit import big_rule, kernel, rule
from rally_env.games.rabbit.geometry import slide
from rally_env.games.rabbit.options import STONE_RADIUS

HORIZON, NEAREST = 50.0, 1.5
"""Ways are compared as log(min(way, HORIZON) + NEAREST)."""
COARSENESS = 0.06
"""Added to the eye's error, since no guess is exactly right."""
WORST_MISFIT = 3.0
SWEEPS = 2


def sharpened(
    shapes: np.ndarray, starts: np.ndarray, directions: np.ndarray, ways: np.ndarray, eye: float, count: int
) -> np.ndarray:
    """Pick a guess of each thing for `count` maps, by Gibbs sampling. `shapes` are guesses × things × 5."""
    guesses, things = shapes.shape[:2]
    slides = np.empty((things, guesses, len(ways)))
    _slide_all(shapes, starts, directions, slides)
    scale = math.sqrt(2) * math.hypot(eye, COARSENESS)
    slides, ways = (np.log(np.minimum(each, HORIZON) + NEAREST) / scale for each in (slides, ways))
    luck = np.random.default_rng(0).gumbel(size=((count + 1) * SWEEPS, things, guesses))
    picks = np.zeros((len(luck) + 1, things), np.int64)
    _sample(slides, ways, math.log(HORIZON + NEAREST) / scale, luck, np.empty(len(ways)), picks)
    return picks[-1:SWEEPS:-SWEEPS]


@kernel("rabbit-search")
def _slide_all(shapes: np.ndarray, starts: np.ndarray, directions: np.ndarray, slides: np.ndarray) -> None:
    for thing in range(len(slides)):
        for guess in range(len(shapes)):
            for way in range(len(starts)):
                start, direction = point(starts[way]), point(directions[way])
                slides[thing, guess, way] = slide(start, direction, STONE_RADIUS, shape(shapes[guess, thing]))


@kernel("rabbit-search")
def _sample(
    slides: np.ndarray,
    ways: np.ndarray,
    open_way: float,
    luck: np.ndarray,
    others: np.ndarray,
    picks: np.ndarray,
) -> None:
    for sweep in range(len(luck)):
        for thing in range(len(slides)):
            for way in range(len(ways)):
                others[way] = open_way
                for other in range(len(slides)):
                    if other != thing:
                        others[way] = min(
                            others[way], slides[other, picks[sweep + (other < thing), other], way]
                        )
            picks[sweep + 1, thing] = _likeliest(slides[thing], others, ways, luck[sweep, thing])


@big_rule
def _likeliest(slides: np.ndarray, others: np.ndarray, ways: np.ndarray, luck: np.ndarray) -> int:
    """Sample a guess by its likelihood, as the argmax of its log-likelihood plus Gumbel noise in `luck`."""
    best, highest = 0, -math.inf
    for guess in range(len(slides)):
        score = luck[guess] - _misfit(slides[guess], others, ways)
        if score > highest:
            best, highest = guess, score
    return best


@rule
def _misfit(slides: np.ndarray, others: np.ndarray, ways: np.ndarray) -> float:
    total = 0.0
    for way in range(len(ways)):
        total += min((min(slides[way], others[way]) - ways[way]) ** 2, WORST_MISFIT)
    return total
