"""Playing games to their ends. A foul ends only the game in which it happens."""

import threading
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rally_agents.arena.matches.referee import Referee
from rally_agents.bots.kernels import NO_ACTION
from rally_agents.bots.player import Player
from rally_agents.bots.single import SingleGame
from rally_env import Batch, Game, Replay, Variant
from rally_env.core.replay import Forfeit


class Fixture(NamedTuple):
    """A game that is to be played."""

    deal: int
    variant: Variant
    source: tuple[int, int]  # the seed and the number that `Game.deal` takes
    seating: list[int]  # the bot in each seat
    seeds: list[int]
    opening: tuple[int, ...] = ()  # the first moves, which are not the bots' to choose

    def start(self) -> Game:
        return Game.deal(self.variant, *self.source)

    def replay(self, result: "Result", names: list[str]) -> Replay:
        game = self.start()
        for move in result.moves:
            game.play(move)
        return Replay.of(game, [names[bot] for bot in self.seating], result.forfeit)


class Result(NamedTuple):
    rewards: list[float]
    turns: int
    cut_off: bool
    forfeit: Forfeit | None
    moves: list[str]
    counts: dict[str, list[Any]]
    """A number for each seat: the game's counts, `seconds`, `decisions`, and what the bots have spent."""


def play_games(
    fixtures: list[Fixture],
    bots: list[Player],
    move_time: float | None,
    halt: threading.Event | None,
    keep_moves: bool,
) -> list[Result]:
    """Play some games of one lineup together. There may be several only if all its bots move in batches."""
    variant, lineup = fixtures[0].variant, fixtures[0].seating
    single = SingleGame(fixtures[0].start()) if len(fixtures) == 1 else None
    games = single or Batch.deal(variant, *zip(*(fixture.source for fixture in fixtures), strict=True))
    openings = [fixture.opening for fixture in fixtures]
    referee = Referee(games, [bots[bot] for bot in lineup], openings, move_time, halt)
    holders = np.array([[lineup.index(bot) for bot in fixture.seating] for fixture in fixtures])
    for slot, fixture in enumerate(fixtures):
        referee.seat(slot, holders[slot].tolist(), fixture.seeds)
    rewards, cut_off, steps = np.zeros(holders.shape), np.zeros(len(holders), bool), []
    while step := referee.step():
        rewards += step.rewards
        cut_off |= step.truncated
        if keep_moves:
            moved = (step.actions != NO_ACTION).nonzero()[0]
            steps.append((moved.astype(np.min_scalar_type(len(holders))), step.actions[moved].astype("i4")))
    columns = games.counts() | referee.costs(holders)
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    counts = (dict(zip(columns, row, strict=True)) for row in rows)
    endings: Any = rewards.tolist(), games.turns.tolist(), cut_off.tolist(), [None] * len(fixtures)
    results = list(map(Result, *endings, _moves(fixtures, steps), counts))
    for slot, forfeit in referee.forfeits.items():
        results[slot] = results[slot]._replace(rewards=forfeit.rewards(variant), forfeit=forfeit)
    return results


def _moves(fixtures: list[Fixture], steps: list[tuple[np.ndarray, np.ndarray]]) -> list[list[str]]:
    """Each game's moves, from the slots that moved in each step and their actions."""
    if not steps:
        return [[]] * len(fixtures)
    slots, actions = map(np.concatenate, zip(*steps, strict=True))
    names = np.array(fixtures[0].variant.action_names, object)
    actions = actions.take(slots.argsort(kind="stable"))
    ends = np.bincount(slots, minlength=len(fixtures)).cumsum().tolist()
    return [names.take(actions[start:end]).tolist() for start, end in pairwise([0, *ends])]
