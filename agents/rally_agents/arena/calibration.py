"""Measuring how true a network's win chances are, in games against itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rally_agents.bots.analysis import rescaled
from rally_agents.bots.loading import load_player
from rally_agents.bots.networks.scope import Scope
from rally_agents.bots.runner import Runner
from rally_env import Batch, Variant

TOLERANCE = 0.1
_PASS_MARK = 0.07
"""Stricter than `TOLERANCE`, since a measurement is noisy and a scope also holds the rules in between."""
GAMES = 1000
_FEWEST_GAMES = 30
"""A group of decisions from fewer games than this is not judged."""
_LEAD_QUANTILES = 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97


def calibration_error(bot: Any, variant: Variant, seed: int, games: int = GAMES) -> float:
    """Return the widest gap between a network's win chances and its wins, less that gap's standard error.

    The decisions are grouped twice: by the chance that it gives, in tenths, and by the seat's true lead in
    `progress`. The second grouping finds a network that is right on average but misses who is ahead.
    """
    player = load_player(bot, variant)
    batch, made = Batch(variant, games, seed, autoreset=False, skip_forced=True), []
    runner, rewards = Runner(batch, [player]), np.zeros((games, variant.players))
    for slot, seeds in enumerate(np.random.default_rng(seed).integers(2**32, size=rewards.shape).tolist()):
        runner.seat(slot, [0] * variant.players, seeds)
    while len(slots := np.flatnonzero(~batch.is_over)):
        seats, progress = batch.to_move[slots], batch.progress()[slots]
        values = player.bot.values(batch.observe(None, player.needs.observation, slots))
        is_own = np.arange(variant.players) == seats[:, None]
        made.append((slots, seats, values, progress[is_own] - progress.max(1, where=~is_own, initial=0)))
        for _ in range(3):  # decisions that follow each other tell much the same
            rewards += step.rewards if (step := runner.step()) else 0
    slots, seats, values, leads = map(np.concatenate, zip(*made, strict=True))
    chances = rescaled(variant, values)
    misses = chances - rescaled(variant, rewards[slots, seats])
    groupings = (chances * 10).astype(int), np.digitize(leads, np.quantile(leads, _LEAD_QUANTILES))
    return max(
        _gap(misses[by == group], slots[by == group]) for by in groupings for group in set(by.tolist())
    )


def trusted_scope(bot: Any, variants: Sequence[Variant], seed: int) -> Scope | None:
    """Return the scope around the variants, if a network's win chances are true in it.

    It is measured at its middle and at every corner, since errors grow toward the ends of each range.
    """
    scope = Scope.around(variants)
    errors = (calibration_error(bot, variant, seed) for variant in scope.extremes(variants[0]))
    return scope if all(error <= _PASS_MARK for error in errors) else None


def _gap(misses: np.ndarray, slots: np.ndarray) -> float:
    """The decisions of one game are not independent, so the standard error is taken over games."""
    if len(set(slots.tolist())) < _FEWEST_GAMES:
        return 0.0
    by_game = np.bincount(slots, misses - misses.mean())
    return abs(misses.mean()) - np.linalg.norm(by_game) / len(misses)
