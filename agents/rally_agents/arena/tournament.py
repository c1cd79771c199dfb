"""Plays every table on the same deals, with the seats rotated."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

import rally_env
from rally_agents.bots.base import decision_seeds, seat_seed
from rally_agents.bots.loading import bot_for
from rally_env import Batch, Game, RallyError, Variant

DEALS_A_BLOCK = 128


def run_arena(
    game: str, bots: Sequence[Any], games: int = 1000, seed: int = 0, **rules: Any
) -> dict[str, Any]:
    """Each bot's win rate, with a 95% interval that takes a deal's rotations as one observation."""
    variant = rally_env.variant(game, **rules)
    if len(bots) < variant.players:
        raise RallyError(f"{variant.players} seats need {variant.players} bots; a name may repeat")
    players = [bot_for(variant, bot) for bot in bots]
    tables = list(combinations(range(len(bots)), variant.players))
    deals = math.ceil(games / variant.players)
    wins = np.zeros((deals, len(bots)))
    for table in tables:
        for first in range(0, deals, DEALS_A_BLOCK):
            numbers = np.arange(first, min(first + DEALS_A_BLOCK, deals)).repeat(variant.players)
            seating = np.array([np.roll(table, turn) for turn in range(len(numbers))])
            rewards = _play(variant, players, seating, seed, numbers)
            best = rewards == rewards.max(axis=1, keepdims=True)
            np.add.at(wins, (numbers[:, None], seating), best / best.sum(axis=1, keepdims=True))
    wins /= variant.players * math.comb(len(bots) - 1, variant.players - 1)
    margins = stats.t.ppf(0.975, deals - 1) * stats.sem(wins)
    rows = zip(bots, wins.mean(axis=0), margins, strict=True)
    return {
        "games": deals * variant.players * len(tables),
        "bots": [
            {"name": str(b), "win_rate": w, "low": max(w - m, 0), "high": min(w + m, 1)} for b, w, m in rows
        ],
    }


def _play(variant: Variant, bots: list[Any], seating: np.ndarray, seed: int, deals: np.ndarray) -> np.ndarray:
    batch = Batch.from_games([Game.deal(variant, seed, deal) for deal in deals], autoreset=False)
    seeds = np.array(
        [[seat_seed(seed, deal, seat) for seat in range(batch.players)] for deal in deals], np.uint64
    )
    decisions, rewards = np.zeros(seeds.shape, np.uint64), np.zeros(seeds.shape)
    games, actions = np.arange(len(batch)), np.zeros(len(batch), int)
    while not batch.is_over.all():
        movers = games, batch.to_move
        now = decision_seeds(seeds[movers], decisions[movers])
        for index, bot in enumerate(bots):
            rows = np.flatnonzero((seating[movers] == index) & ~batch.is_over)
            if len(rows):
                actions[rows] = bot.act(batch.observations[rows], batch.masks[rows], now[rows])
        decisions[movers] += 1
        rewards += batch.step(actions, where=~batch.is_over)[0]
    return rewards
