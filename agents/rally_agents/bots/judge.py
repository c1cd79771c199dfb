"""Pricing single moves, for a text environment's reward and the arena's scores."""

from typing import Any, NamedTuple

from rally_agents.bots.analysis import rescaled
from rally_agents.bots.loading import load_player
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.reviewing import review
from rally_env import Game, Replay, Variant


class Verdict(NamedTuple):
    cost: float
    """The win chance that a move gives away."""
    best: str
    """The judge's own move."""


class Judge:
    """Gives a move the cost that a review does. A bot that gives no win chances is refused at once."""

    def __init__(self, bot: Any, variant: Variant) -> None:
        self._bot, game = load_player(bot, variant).bot, Game.deal(variant, 0)
        while len(legal := game.legal_actions()) == 1:
            game.play(legal[0])
        if legal:
            _reviewed(game, legal[0], bot)

    def verdict(self, game: Game, action: str | None) -> Verdict:
        """Judge a move that has an alternative. None is a forfeit, which gives away the whole win chance.

        A network is not asked to look ahead at its own choice, which costs nothing.
        """
        if isinstance(self._bot, NeuralBot) and action == self._bot.analyse(game.position()).action:
            return Verdict(0.0, action)
        row = _reviewed(game, action or game.legal_actions()[0], self._bot)
        return Verdict(row["cost"] if action else rescaled(game.variant, row["value"]), row["best"])


def _reviewed(game: Game, action: str, bot: Any) -> dict[str, Any]:
    """The review of one move, which is played in a game that starts at this position."""
    after = Game.set_up(game.variant, game.position(), seed=0)
    after.play(action)
    return review(Replay.of(after), bot)[0]
