"""Measure whether a Machbox bot races like a person: it takes a win at once, and does not park.

python scripts/manners.py ppo greedy --games 2000 --recovery
"""

import argparse
from typing import Any

import numpy as np

from rally_agents.bots import Runner, load_player
from rally_env import Batch
from rally_env.games.machbox import actions
from rally_env.games.machbox.layout import OWN

PARKED_TURNS = 5
MOST_DRIFTS = 5


class Streaks:
    """In which games something has held for `PARKED_TURNS` of the bot's turns in a row."""

    def __init__(self, games: int) -> None:
        self.turns, self.parked = np.zeros(games, int), np.zeros(games, bool)

    def note(self, slots: np.ndarray, has_held: np.ndarray) -> None:
        self.turns[slots] = (self.turns[slots] + 1) * has_held
        self.parked |= self.turns >= PARKED_TURNS


def measure(bot: Any, rival: Any, games: int, seed: int = 2026, **rules: Any) -> dict[str, float]:
    """Play two-seat games, with the bot in each seat in turn, and return its figures."""
    batch = Batch("machbox", games, seed, autoreset=False, **rules)
    runner, seats = (
        Runner(batch, [load_player(each, batch.variant) for each in (bot, rival)]),
        np.arange(games) % 2,
    )
    for slot, seat in enumerate(seats.tolist()):
        runner.seat(slot, [seat, 1 - seat], [2 * slot, 2 * slot + 1])
    slots, turns, rewards = np.arange(games), np.full(games, -1), np.zeros(games)
    chances, misses, cut_off = 0, 0, 0
    could_win, was_open, was_at = np.zeros(games, bool), np.zeros(games, bool), np.zeros(games)
    had_hit, standing, waiting = np.zeros(games), Streaks(games), Streaks(games)
    while not batch.is_over.all():
        begins = np.flatnonzero((batch.to_move == seats) & (batch.turns != turns) & ~batch.is_over)
        at = batch.progress()[begins, seats[begins]]
        hits = batch.counts()["hits_given"][begins, seats[begins]]
        stood = was_open[begins] & (at == was_at[begins])
        standing.note(begins, stood)
        waiting.note(begins, stood & (hits == had_hit[begins]))
        misses += could_win[begins].sum()
        turns[begins], was_at[begins], had_hit[begins] = batch.turns[begins], at, hits
        was_open[begins], could_win[begins] = batch.masks[begins, actions.FORWARD], can_finish(batch, begins)
        chances += could_win[begins].sum()
        step = runner.step()
        assert step
        rewards, cut_off = rewards + step.rewards[slots, seats], cut_off + step.truncated.sum()
    return {
        "wins": (rewards.mean() + 1) / 2,
        "turns in which it could finish and did not": (misses + (could_win & (rewards <= 0)).sum()) / chances,
        "games in which it stood five turns on an open road": standing.parked.mean(),
        "games in which it did so and hit nobody meanwhile": waiting.parked.mean(),
        "games cut off": cut_off / games,
        "rounds": batch.turns.mean() / 2,
    }


def can_finish(batch: Batch, slots: np.ndarray) -> np.ndarray:
    """Whether each mover can finish in this turn, by some order of its free move, steering and nitro."""
    own, length = OWN.read(batch.observations[slots]), batch.variant.options.length
    owners = np.flatnonzero((1 - own["row"]) * length <= 1.5 + 9 * own["reach"] + MOST_DRIFTS)
    found, numbers = np.zeros(len(slots), bool), np.arange(len(batch.action_names))
    is_driving = (numbers != actions.END_TURN) & ((numbers < actions.PLACE) | (numbers >= actions.LANE))
    is_discard = (numbers >= actions.DISCARD) & (numbers < actions.LANE)
    lines, rows = batch, slots[owners]
    while len(rows):
        owes_sand = OWN.read(lines.observations[rows])["sand_owed"] > 0
        parents, moves = (lines.masks[rows] * (is_driving | is_discard & owes_sand[:, None])).nonzero()
        if not len(moves):
            break
        lines, owners = lines.take(rows[parents]), owners[parents]
        found[owners[lines.step(moves)[1]]] = True
        rows = np.flatnonzero(~found[owners])
        owners = owners[rows]
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bot")
    parser.add_argument("rival")
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--recovery", action="store_true")
    for name, figure in measure(**vars(parser.parse_args())).items():
        print(f"{name}: {figure:.1f}" if name == "rounds" else f"{name}: {figure:.1%}")
