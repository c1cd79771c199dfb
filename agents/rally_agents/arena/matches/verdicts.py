"""What a judge thinks of each seat's decisions in one finished game."""

import numpy as np

from rally_agents.arena.matches.playing import Fixture, Result
from rally_agents.bots.judge import Judge

BLUNDER = 0.05
"""A move that costs at least this much win chance is a blunder."""
FIGURES = "cost", "blunders", "agreement"


def judge_game(judge: Judge, fixture: Fixture, result: Result) -> np.ndarray:
    """For each seat: its decisions that had an alternative, and the sum of each of the FIGURES over them.

    A forfeit on the mover's turn counts as a decision, which throws away its whole win chance.
    """
    game, sums = fixture.start(), np.zeros((fixture.variant.players, 1 + len(FIGURES)))

    def add(move: str | None) -> None:
        cost, best = judge.verdict(game, move)
        sums[game.to_move] += 1, cost, cost >= BLUNDER, move == best

    for number, move in enumerate(result.moves):
        if number >= len(fixture.opening) and len(game.legal_actions()) > 1:
            add(move)
        game.play(move)
    if result.forfeit and result.forfeit.seat == game.to_move:
        add(None)
    return sums
