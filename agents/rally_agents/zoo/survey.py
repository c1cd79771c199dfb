"""What random play shows of an environment, where a registered game would declare it."""

import contextlib
import pickle
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rally_agents.zoo.errors import Unusable
from rally_agents.zoo.spaces import MASK, Spaces, has_mask
from rally_agents.zoo.stepping import (
    SteppedEnv,
    global_generators,
    seed_global_generators,
    sparing_global_generators,
    stepped,
)
from rally_env.core.state import Status

_GAMES, _FEWEST_GAMES, _MOVES = 200, 4, 3000
SHORTEST_LIMIT, LONGEST_LIMIT = 1000, 10_000
"""A game is cut off after ten times the moves of the longest random game, within these bounds."""
_LOOKS = 200
"""In so many moves, what the agents are shown is compared, and so are games that have the same seed."""


class Survey(NamedTuple):
    spaces: Spaces
    reward_range: tuple[float, float] = (-1.0, 1.0)
    """Of a seat's total in a game. It is a scale and no bound: better play may go beyond it."""
    most_moves: int = SHORTEST_LIMIT
    uses_globals: bool = False
    """Whether it draws from the global generators of Python or NumPy."""
    repeats: bool = True
    """Whether the same seed and moves give the same game, once those generators are seeded too."""
    scales: np.ndarray | None = None
    """The largest size of each number in an observation, and at least 1. None if none is large."""

    def stepped(self, env: Any) -> SteppedEnv:
        return stepped(env, self.spaces, self.most_moves, self.uses_globals)


def survey(make: Callable[[], Any]) -> Survey:
    """Play some random games in environments from `make`."""
    with sparing_global_generators():
        seed_global_generators(0)
        one, other = make(), make()
        spaces, untouched = Spaces.of(one), global_generators()
        if one.unwrapped is other.unwrapped:
            raise Unusable("it should make a new environment at each call, and gives the same one twice")
        game = stepped(one, spaces, LONGEST_LIMIT, False)
        spaces = spaces.model_validate(spaces.model_dump() | {"adds_seat": _shows_all_the_same(game)})
        totals, longest, sizes = _play(stepped(one, spaces, LONGEST_LIMIT, False))
        if longest == LONGEST_LIMIT and len(totals) == 1:  # it has no end
            totals, longest, sizes = _play(stepped(one, spaces, SHORTEST_LIMIT, False))
            longest = 0
        found = Survey(
            spaces,
            _range_of(totals),
            int(np.clip(round(10 * longest, -3), SHORTEST_LIMIT, LONGEST_LIMIT)),
            uses_globals=global_generators() != untouched,
            scales=sizes if sizes.max() > 2 else None,
        )
        return found._replace(repeats=_stay_alike(found.stepped(one), found.stepped(other)))


def _random_moves(game: SteppedEnv, seed: int, rewards: np.ndarray) -> Iterator[None]:
    """Play one game, and pause before each move."""
    chance = np.random.default_rng(seed)
    game.reset(seed)
    while game.status == Status.RUNNING:
        yield
        legal = game.mask.nonzero()[0]
        game.play(int(legal[chance.integers(len(legal))]), rewards)


def _play(game: SteppedEnv) -> tuple[np.ndarray, int, np.ndarray]:
    """Return games × seats of total rewards, the most moves in a game, and each number's largest size."""
    totals, lengths, sizes = list[np.ndarray](), list[int](), np.ones(game.seen.shape[1], np.float32)
    while len(totals) < _FEWEST_GAMES or (len(totals) < _GAMES and sum(lengths) < _MOVES):
        for _ in _random_moves(game, len(totals), rewards := np.zeros(len(game.seen))):
            np.maximum(sizes, np.abs(game.seen[game.seat]), out=sizes)
        totals.append(rewards)
        lengths.append(game.moves)
        if game.moves == LONGEST_LIMIT:
            break
    return np.array(totals), max(lengths), sizes


def _range_of(totals: np.ndarray) -> tuple[float, float]:
    """Where there are more results than a win, a draw and a loss, leave room for some that were not seen."""
    least, most = float(totals.min()), float(totals.max())
    room = (most - least) / 2 * (len(np.unique(totals)) > 3) if least < most else max(1.0, abs(most))
    return least - room, most + room


def _shows_all_the_same(game: SteppedEnv) -> bool:
    """Whether an observation, its mask aside, fails to tell whose it is. If that cannot be asked, it may."""
    rewards, looks = np.zeros(len(game.seen)), 0
    for seed in range(_LOOKS):
        for _ in _random_moves(game, seed, rewards):
            with contextlib.suppress(Exception):  # not every environment answers for a waiting agent
                shown = (each for each in game.observations().values() if each is not None)
                if len({pickle.dumps({**each, MASK: 0} if has_mask(each) else each) for each in shown}) > 1:
                    return False
            if (looks := looks + 1) == _LOOKS:
                return True
    return True


def _stay_alike(one: SteppedEnv, other: SteppedEnv) -> bool:
    """Play the same games in two environments, of which only one has played before."""
    moves = 0
    for seed in range(_LOOKS):
        paid = np.zeros((2, len(one.seen)))
        ours, theirs = _random_moves(one, seed, paid[0]), _random_moves(other, seed, paid[1])
        while (next(ours, True), next(theirs, True)) == (None, None):
            if not (np.array_equal(one.seen, other.seen) and np.array_equal(one.mask, other.mask)):
                return False
            moves += 1
        if one.status != other.status or not np.array_equal(*paid):
            return False
        if moves >= _LOOKS:
            break
    return True
