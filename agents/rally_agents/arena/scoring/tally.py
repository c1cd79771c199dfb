"""Summing up a match's blocks in constant memory, and making its report from the sums."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from rally_agents.arena.matches.match import Block, Match
from rally_agents.arena.matches.referee import CAUSES
from rally_agents.arena.scoring.judging import JudgedTally
from rally_agents.arena.scoring.ratings import choose_anchor, p_values, pairwise, ratings_with_forfeits
from rally_agents.arena.scoring.statistics import Moments
from rally_env.core.state import counts_in

Report = dict[str, Any]
FORMAT_VERSION = 1
GROUPS = 256
"""Deals are assigned in turn to this many groups, whose spread gives the ratings' intervals."""


class Tally:
    def __init__(self, match: Match) -> None:
        self.match, bots, players = match, len(match.bots), match.variant.players
        self._games_a_bot = players * math.comb(bots - 1, players - 1)  # in each deal
        self._wins, self._rewards = Moments(bots), Moments(bots)
        self._seat_wins, self._rounds = Moments(players), Moments(1)
        self.points, self.forfeited_points = np.zeros((2, GROUPS, bots, bots))
        self._walkovers = np.zeros(bots, int)
        self._counts: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(bots))
        self._cut_off, self._judged = 0, JudgedTally(bots)
        self.forfeits: list[Counter[str]] = [Counter() for _ in range(bots)]
        self._first_fouls: dict[int, str] = {}

    @property
    def games(self) -> int:
        return self._wins.count * self.match.games_a_deal

    def add(self, block: Block) -> np.ndarray:
        """Add a block's games, and return each bot's win rate in each deal, as deals × bots."""
        seatings, results = block.seatings, block.results
        rewards = np.array([result.rewards for result in results]).reshape(seatings.shape)
        is_best = rewards == rewards.max(axis=2, keepdims=True)
        shares = is_best / is_best.sum(axis=2, keepdims=True)
        turns = np.array([result.turns for result in results]).reshape(len(seatings), -1)
        self._rewards.add(self._by_bot(rewards, seatings))
        self._seat_wins.add(shares.mean(axis=1))
        self._rounds.add(turns.mean(axis=1, keepdims=True) / self.match.variant.players)
        self._add_points(block, rewards, is_best)
        self._add_counts(block)
        if block.judged:
            self._judged.add(seatings, block.judged)
        for seating, result in zip(seatings.reshape(len(results), -1).tolist(), results, strict=True):
            self._cut_off += result.cut_off
            if result.forfeit:
                self._walkovers[np.delete(seating, result.forfeit.seat)] += 1
                self.forfeits[seating[result.forfeit.seat]][result.forfeit.cause] += 1
                self._first_fouls.setdefault(seating[result.forfeit.seat], result.forfeit.detail)
        self._wins.add(wins := self._by_bot(shares, seatings))
        return wins

    def report(self) -> Report:
        """Make the report. docs/arena.md explains each key."""
        match, deals = self.match, self._wins.count
        names, points, forfeited = match.names, self.points[:deals], self.forfeited_points[:deals]
        anchor = choose_anchor(match.yardsticks, points, forfeited)
        wins = _rows(self._wins.estimate(0, 1), "win_rate", "low", "high")
        rewards = _rows(self._rewards.estimate(-1, 1), "mean_reward", "reward_low", "reward_high")
        rated = rating_rows(points, forfeited, anchor)
        return {
            "format_version": FORMAT_VERSION,
            "game": match.variant.engine.id,
            "rules": match.variant.rules,
            "seed": match.seed,
            "sealed": match.is_sealed,
            "games": self.games,
            "deals": len(match.numbers(range(deals))),
            "tables": len(match.lineups),
            "bots": [
                {"name": name, **wins[bot], **rewards[bot], **rated[bot], **self._conduct(bot)}
                for bot, name in enumerate(names)
            ],
            "anchor": None if anchor is None else names[anchor],
            "pairwise": pair_cells(points + forfeited),
            "seats": _rows(self._seat_wins.estimate(0, 1), "win_rate", "low", "high"),
            "rounds": _rows(self._rounds.estimate(), "mean", "low", "high")[0],
            "cut_off": self._cut_off,
            "seconds_a_move": (self._counts["seconds"] / self._counts["decisions"].clip(1)).tolist(),
        }

    def _by_bot(self, by_seat: np.ndarray, seatings: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(seatings), len(self.match.bots)))
        np.add.at(sums, (np.arange(len(seatings))[:, None, None], seatings), by_seat)
        return sums / self._games_a_bot

    def _add_points(self, block: Block, rewards: np.ndarray, is_best: np.ndarray) -> None:
        """Seats that share first place get half a point. Those that tie lower down were never compared.

        A game that was forfeited counts apart, and only against the culprit.
        """
        ours, theirs = rewards[..., :, None], rewards[..., None, :]
        points = (ours > theirs) + 0.5 * (is_best[..., :, None] & is_best[..., None, :])
        points *= 1 - np.eye(rewards.shape[2])
        groups = np.array(block.deals)[:, None, None, None] % GROUPS
        cells = groups, block.seatings[..., :, None], block.seatings[..., None, :]
        is_void = np.reshape([bool(result.forfeit) for result in block.results], (*rewards.shape[:2], 1, 1))
        np.add.at(self.points, cells, points * ~is_void)
        if is_void.any():
            np.add.at(self.forfeited_points, cells, (ours > theirs) & is_void)

    def _add_counts(self, block: Block) -> None:
        counts, nothing = [result.counts for result in block.results], [0] * self.match.variant.players
        for name in dict.fromkeys(chain.from_iterable(counts)):
            by_seat = list(chain.from_iterable([each.get(name, nothing) for each in counts]))
            self._counts[name] += np.bincount(block.seatings.ravel(), by_seat, len(self.match.bots))

    def _style(self, bot: int) -> dict[str, float | None]:
        """Return the game's own averages, and the mean per game of each count that they leave out."""
        variant, games = self.match.variant, self._wins.count * self._games_a_bot
        averages = variant.engine.averages
        sums = {name: float(each[bot]) for name, each in self._counts.items()}
        used = set(chain.from_iterable(averages.values()))
        plain = (name for name in counts_in(variant.blank_states(0), 0) if name not in used)
        return {name: sums[name] / games for name in plain} | {
            name: sums[total] / sums[count] if sums[count] else None
            for name, (total, count) in averages.items()
        }

    def _conduct(self, bot: int) -> dict[str, Any]:
        return {
            "games": self._wins.count * self._games_a_bot,
            "forfeits": {cause: self.forfeits[bot][cause] for cause in CAUSES},
            "first_foul": self._first_fouls.get(bot),
            "walkovers": int(self._walkovers[bot]),
            "style": self._style(bot),
            "usage": {name: int(self._counts[name][bot]) for name in self.match.bots[bot].usage},
        } | ({"judged": self._judged.figures(bot)} if self.match.judge else {})


def rating_rows(points: np.ndarray, forfeited: np.ndarray, anchor: int | None) -> list[dict[str, float]]:
    return _rows(ratings_with_forfeits(points, forfeited, anchor), "rating", "rating_low", "rating_high")


def pair_cells(points: np.ndarray) -> list[list[dict[str, float] | None]]:
    keys = "rate", "low", "high", "p_value", "p_uncorrected"
    rows = zip(*pairwise(points), *p_values(points), strict=True)
    return [[None if math.isnan(cell["rate"]) else cell for cell in _rows(row, *keys)] for row in rows]


def _rows(columns: Iterable[np.ndarray], *keys: str) -> list[dict[str, float]]:
    return [dict(zip(keys, map(float, row), strict=True)) for row in zip(*columns, strict=True)]
