"""Varied openings for a game with no chance, in which two bots may otherwise repeat one game for ever."""

import functools
from collections.abc import Hashable
from typing import Any

import numpy as np

from rally_agents.arena.matches.sealing import deal_seed
from rally_env import Batch, Game, Variant
from rally_env.core.chance import derive
from rally_env.core.engine import FEATURES

Opening = tuple[int, ...]
"""The numbered actions with which a game begins, whoever has the seats."""

MOST_OPENINGS = 4096
_TWINS, _MOST_MOVES = 256, 2000


@functools.lru_cache(maxsize=64)
def openings_for(variant: Variant, seed: int, for_dataset: bool = False) -> tuple[Opening, ...]:
    """Return a game's openings in the order in which a seed's deals use them; none if it has chance.

    Matches and datasets each have their own half, so that no match tests a learner on what it learnt from.
    """
    openings = _openings(variant.observing(FEATURES))[for_dataset::2]
    order = derive(deal_seed(seed, -1), np.arange(len(openings))).argsort()
    return tuple(openings[place] for place in order)


@functools.lru_cache(maxsize=64)
def _openings(variant: Variant) -> list[Opening]:
    """Find the shortest ways to different positions. Each leaves most of a usual game to the bots."""
    if (length := _length_without_chance(variant)) is None:
        return []
    start = Game.deal(variant, 0)
    found: dict[Hashable, Opening] = {_as_seen(start): ()}
    latest: list[tuple[Opening, Game]] = [((), start)]
    for _ in range((length - 1) // 2):
        steps = [(*each, int(action)) for each in latest for action in each[1].action_mask().nonzero()[0]]
        latest = []
        for place in derive(0, np.arange(len(steps))).argsort():  # shuffled, since not all may be needed
            opening, before, action = steps[place]
            (game := before.copy()).play(action)
            if not game.is_over and (position := _as_seen(game)) not in found:
                found[position] = (*opening, action)
                latest.append((found[position], game))
            if len(found) == 2 * variant.engine.fewer(MOST_OPENINGS):
                return list(found.values())
    return list(found.values())


def _as_seen(game: Game) -> Hashable:
    return game.to_move, *(game.observation(seat).tobytes() for seat in range(game.players))


def _length_without_chance(variant: Variant) -> int | None:
    """Return the median number of moves in a random game, or None if the game has chance.

    Twin games get different seeds and the same moves. A die that changes neither the legal moves nor anyone's
    progress or reward is no chance, even if it is seen, unless random moves change none of those either.
    """
    twins = variant.engine.fewer(_TWINS)
    batch, lengths = Batch(variant, 2 * twins, autoreset=False), np.zeros(2 * twins, int)
    rewards, is_seen = np.zeros((len(batch), variant.players)), False
    for _ in range(_MOST_MOVES):
        if any(map(_twins_differ, (batch.masks, batch.to_move, batch.progress(), rewards))):
            return None
        if batch.is_over.all():
            break
        lengths, is_seen = lengths + ~batch.is_over, is_seen or _twins_differ(batch.observations)
        rewards += batch.step(np.tile(batch.random_actions()[:twins], 2))[0]
    have_same_ends = not np.ptp(np.hstack([rewards, batch.progress()]), axis=0).any()
    return None if is_seen and have_same_ends else int(np.median(lengths))


def _twins_differ(rows: Any) -> bool:
    ones, others = np.split(rows, 2)
    return not np.array_equal(ones, others)
