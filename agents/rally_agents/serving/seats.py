"""A bot's seat at a hosted game, where it is asked just as the arena asks it."""

import copy
from functools import cached_property

import numpy as np

from rally_agents.bots.player import Player
from rally_agents.bots.runner import Runner
from rally_agents.bots.single import SingleGame
from rally_agents.serving.advice import Policy, Question, failures_of, search_policy, seat_alone
from rally_env import Game


class SeatedBot:
    """A bot that follows one game from one seat. A bot with memory is copied, and reset once.

    Args:
        player: The bot.
        game: A game in which that seat is to move. It may be under way.
        seed: The seat's seed.
    """

    def __init__(self, player: Player, game: Game, seed: int) -> None:
        self.player, self._seat, self._seed = player, game.to_move, seed
        self._own = SingleGame(game.rewound())
        self._unheard: list[str] = []

    def turn(self, game: Game) -> tuple[list[str], list[Policy | None]]:
        """Its actions, as far as it can foresee them, and the `search_policy` behind each.

        The game must have gone on with its last ones.
        """
        own, view, policies = self._own.game, Question.at(game).view, []
        with failures_of(self.player):
            for move in game.moves_after(len(own.moves)):
                if own.to_move == self._seat:
                    self._catch_up()
                own.play(move)
            while self._runner.step():
                policies.append(search_policy(self._runner.players[0], view))
                if not view.foresee(own.moves[-1]):
                    break
        return own.moves_after(len(game.moves)), policies

    def _catch_up(self) -> None:
        """Take the bot through a decision that was made without it, as for a hint or after an undo."""
        if self.player.remembers and not self.player.at_once:
            self._runner.choose()
            return
        self._runner.next_seeds(np.array([0]))
        if self.player.at_once:  # a language model remembers only the history, and each question costs
            self._unheard += self._own.history()

    def _history(self) -> list[str]:
        unheard, self._unheard = self._unheard, []
        return unheard + self._own.history()

    @cached_property
    def _runner(self) -> Runner:
        """Made at the first turn, so that the bot's `reset` runs where its moves do."""
        player = copy.deepcopy(self.player) if self.player.needs.memory else self.player
        seat_alone(runner := Runner(self._own, [player], self._history, copies=False), self._seat, self._seed)
        return runner
