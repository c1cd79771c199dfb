"""Summing up a match's blocks in constant memory, and making its report from the sums."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from rally_agents.arena.matches.match import Block, Match
from rally_agents.arena.matches.referee import CAUSES
from rally_agents.arena.migrations import MATCH_REPORT
from rally_agents.arena.scoring.judging import JudgedTally
from rally_agents.arena.scoring.measure import measure_of
from rally_agents.arena.scoring.ratings import choose_anchor, p_values, pairwise, ratings_with_forfeits
from rally_agents.arena.scoring.repeats import Repeats
from rally_agents.arena.scoring.statistics import Moments, SequentialTest
from rally_env.core.payoffs import forfeit_rewards, paid_range
from rally_env.core.state import counts_in

Report = dict[str, Any]
GROUPS = 256
"""Deals are assigned in turn to this many groups, whose spread gives the ratings' intervals."""


class Tally:
    def __init__(self, match: Match, repeats: Repeats | None = None) -> None:
        self.match, bots, players = match, len(match.bots), match.variant.players
        self.measure, self._repeats = measure_of(match.variant), repeats or Repeats(match)
        self.repeats = 0
        """How many games only repeated earlier ones."""
        self._games_a_bot = players * math.comb(bots - 1, players - 1)  # in each deal
        self._wins, self._rewards = Moments(bots), Moments(bots)
        self._paid: tuple[float, ...] = min(forfeit_rewards(match.variant, 0)), paid_range(match.variant).most
        """The least and the most that a game can pay, a forfeit included."""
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
        """Add a block's games, and return the first bot's share of a duel's points in each new deal."""
        seatings, results = block.seatings, block.results
        rewards = np.array([result.rewards for result in results]).reshape(seatings.shape)
        self._paid = min(self._paid[0], rewards.min()), max(self._paid[1], rewards.max())
        is_best = rewards == rewards.max(axis=2, keepdims=True)
        shares = is_best / is_best.sum(axis=2, keepdims=True)
        turns = np.array([result.turns for result in results]).reshape(len(seatings), -1)
        are_new = self._repeats.are_new(block)
        self.repeats += int((~are_new).sum())
        repeated_deals = int((~are_new.any(axis=1)).sum())
        self._wins.add(self._by_bot(shares, seatings), repeated_deals)
        self._rewards.add(self._by_bot(rewards, seatings), repeated_deals)
        self._seat_wins.add(shares.mean(axis=1), repeated_deals)
        self._rounds.add(turns.mean(axis=1, keepdims=True) / self.match.variant.players, repeated_deals)
        points = self._add_points(block, rewards, are_new)
        self._add_counts(block)
        if block.judged:
            self._judged.add(seatings[are_new], np.array(block.judged)[are_new.ravel()])
        for seating, result in zip(seatings.reshape(len(results), -1).tolist(), results, strict=True):
            self._cut_off += result.cut_off
            if result.forfeit:
                self._walkovers[np.delete(seating, result.forfeit.seat)] += 1
                self.forfeits[seating[result.forfeit.seat]][result.forfeit.cause] += 1
                self._first_fouls.setdefault(seating[result.forfeit.seat], result.forfeit.detail)
        return self._by_bot(points.sum(axis=3), seatings)[are_new.all(axis=1), 0]

    def report(self, test: SequentialTest | None = None) -> Report:
        """Make the report. docs/arena.md explains each key.

        Args:
            test: The one that may have stopped the match. The intervals and p-values then allow for that.
        """
        match, deals, measure = self.match, self._wins.count, self.measure
        names, points, forfeited = match.names, self.points[:deals], self.forfeited_points[:deals]
        anchor, widening = choose_anchor(match.yardsticks, points, forfeited), test.widening if test else 1
        bounds = min(measure.worst, self._paid[0]), max(measure.best, self._paid[1])
        wins = self._wins.estimate(0, 1).widened(widening, 0, 1)
        rewards = self._rewards.estimate(*bounds).widened(widening, *bounds)
        scores = wins if measure.name == "place" else map(measure.scaled, rewards)
        figures = zip(
            _rows(wins, "win_rate", "low", "high"),
            _rows(rewards, "mean_reward", "reward_low", "reward_high"),
            _rows(scores, "score", "score_low", "score_high"),
            rating_rows(points, forfeited, anchor, widening),
            strict=True,
        )
        return {
            "format_version": MATCH_REPORT.version,
            "game": match.variant.engine.id,
            "rules": match.variant.rules,
            "seed": match.seed,
            "sealed": match.is_sealed,
            "measure": measure.name,
            "openings": len(match.openings),
            "games": self.games,
            "repeats": self.repeats,
            "deals": len(match.numbers(range(deals))),
            "tables": len(match.lineups),
            "bots": [
                {"name": names[bot], **won, **paid, **score, **rated, **self._conduct(bot)}
                for bot, (won, paid, score, rated) in enumerate(figures)
            ],
            "anchor": None if anchor is None else names[anchor],
            "pairwise": pair_cells(points + forfeited, test),
            "seats": _rows(self._seat_wins.estimate(0, 1), "win_rate", "low", "high"),
            "rounds": _rows(self._rounds.estimate(), "mean", "low", "high")[0],
            "cut_off": self._cut_off,
            "seconds_a_move": (self._counts["seconds"] / self._counts["decisions"].clip(1)).tolist(),
            "verdict": test and test.verdict,
            "even_within": test and test.margin * (1 if measure.name == "place" else measure.reach),
        }

    def _by_bot(self, by_seat: np.ndarray, seatings: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(seatings), len(self.match.bots)))
        np.add.at(sums, (np.arange(len(seatings))[:, None, None], seatings), by_seat)
        return sums / self._games_a_bot

    def _add_points(self, block: Block, rewards: np.ndarray, are_new: np.ndarray) -> np.ndarray:
        """Add and return the points of each seat against each other, in the games that count.

        A game that was forfeited counts apart, and only against the culprit, who loses the whole point.
        """
        groups = np.array(block.deals)[:, None, None, None] % GROUPS
        cells = groups, block.seatings[..., :, None], block.seatings[..., None, :]
        is_void = np.reshape([bool(result.forfeit) for result in block.results], are_new.shape)
        points = self.measure.points(rewards) * (are_new & ~is_void)[..., None, None]
        np.add.at(self.points, cells, points)
        if is_void.any():
            conceded = (rewards[..., :, None] > rewards[..., None, :]) & (are_new & is_void)[..., None, None]
            np.add.at(self.forfeited_points, cells, conceded)
            points += conceded
        return points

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


def rating_rows(
    points: np.ndarray, forfeited: np.ndarray, anchor: int | None, widening: float = 1
) -> list[dict[str, float]]:
    rated = ratings_with_forfeits(points, forfeited, anchor).widened(widening)
    return _rows(rated, "rating", "rating_low", "rating_high")


def pair_cells(points: np.ndarray, test: SequentialTest | None = None) -> list[list[dict[str, float] | None]]:
    keys = "rate", "low", "high", "p_value", "p_uncorrected"
    rates = pairwise(points).widened(test.widening if test else 1, 0, 1)
    chances = np.full((2, *rates.mean.shape), test.p_value) if test else p_values(points)
    rows = zip(*rates, *chances, strict=True)
    return [[None if math.isnan(cell["rate"]) else cell for cell in _rows(row, *keys)] for row in rows]


def _rows(columns: Iterable[np.ndarray], *keys: str) -> list[dict[str, float]]:
    return [dict(zip(keys, map(float, row), strict=True)) for row in zip(*columns, strict=True)]
