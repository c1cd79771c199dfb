"""Knowing a bot by its moves, where its weights are out of sight: behind a URL, or in an unnamed file."""

from typing import Any

from pydantic import Field

from rally_agents.bots.base import Outage
from rally_agents.bots.kernels import NO_ACTION
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.player import Player
from rally_agents.bots.runner import Runner
from rally_agents.bots.single import SingleGame
from rally_env import Game, RallyError, Variant
from rally_env.core.chance import derive
from rally_env.support.schema import Model

POSITIONS, _FIRST_MOVES = 32, 16
_MOST_SLIPS = 2
"""A bot that now and then plays at random may differ from itself in so many positions."""


class Probe(Model):
    """A bot's answers in some positions that a seed gives."""

    seed: int
    answers: list[int] = Field(min_length=1)

    @classmethod
    def of(cls, bot: str, variant: Variant, seed: int) -> "Probe | None":
        """Load a bot and ask it twice. If its answers vary under the same seeds, they cannot tell it."""
        player = load_player(bot, variant)
        answers = _answers(player, seed)
        return cls(seed=seed, answers=answers) if answers == _answers(player, seed) else None

    def fits(self, bot: str, variant: Variant) -> bool:
        """Whether a bot answers as this one did. One that has stopped answering raises RallyError."""
        answers = _answers(load_player(bot, variant), self.seed)
        if answers[0] == NO_ACTION != self.answers[0]:
            raise RallyError(f"{name_of(bot)} fails in a position where it used to answer")
        return sum(now != then for now, then in zip(answers, self.answers, strict=False)) <= _MOST_SLIPS


def _answers(player: Player, seed: int) -> list[int]:
    """From a bot's first failure on, each answer is NO_ACTION."""
    answers = [NO_ACTION] * POSITIONS
    player.prepare()
    for number in range(POSITIONS):
        games: Any = SingleGame(_position(player.variant, seed, number))
        runner, seats = Runner(games, [player], games.history, copies=False), player.variant.players
        try:
            runner.seat(0, [0] * seats, [number + 1] * seats)
            answers[number] = int(runner.step().actions[0])  # type: ignore[union-attr]
        except Outage:
            raise
        except (Exception, SystemExit):
            break
    return answers


def _position(variant: Variant, seed: int, number: int) -> Game:
    """Return the last position with a choice among the first moves of a random game."""
    game = Game.deal(variant, seed, number)
    position = game.copy()
    for move in range(_FIRST_MOVES + number):
        if not (legal := game.legal_actions()):
            break
        position = game.copy() if len(legal) > 1 else position
        game.play(legal[int(derive(seed, number, move)) % len(legal)])
    return position
