"""One `Game` as a batch of one for a `Runner`, and its history in words."""

from functools import cached_property
from typing import Any

import numpy as np

from rally_env import Game, Outcome
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation, Position


class History:
    """What has happened in one game, as sentences. Each move is narrated once, when it is first needed."""

    def __init__(self, game: Game) -> None:
        self._game, self._sentences = game.rewound(), list[str]()
        self._secrets: dict[int, dict[int, str]] = {}
        """For each seat, what only it is told in place of a sentence, by the number of the move."""
        self._last_move_of: dict[int, int] = {}

    def for_mover(self, now: Game) -> list[str]:
        """The last move of the seat that is to move in the game as it is `now`, and all moves since."""
        return self.sentences(now)[self._last_move_of.get(self._game.to_move, 0) :]

    def sentences(self, now: Game) -> list[str]:
        """One sentence for each move of the game as it is `now`, as the seat that is to move knows it."""
        game = self._game
        for move in now.moves_after(len(self._sentences)):
            self._last_move_of[seat := game.to_move] = len(self._sentences)
            if (outcome := game.play(move)).is_secret:
                self._secrets.setdefault(seat, {})[len(self._sentences)] = _sentence(
                    seat, outcome.seen_by(seat)
                )
            self._sentences.append(_sentence(seat, outcome))
        if own := self._secrets.get(game.to_move):
            return [own.get(number, sentence) for number, sentence in enumerate(self._sentences)]
        return self._sentences


def _sentence(seat: int, outcome: Outcome) -> str:
    words = outcome.words
    return f"Seat {seat} {words}" + "." * (not words.endswith("!"))


class SingleGame:
    """Has the calls of a `Batch`. Unlike a batch, the game keeps its moves and takes unnumbered ones."""

    def __init__(self, game: Game) -> None:
        self.game, self.variant = game, game.variant

    @property
    def to_move(self) -> np.ndarray:
        return np.array([self.game.to_move])

    @property
    def is_over(self) -> np.ndarray:
        return np.array([self.game.is_over])

    @property
    def masks(self) -> Mask:
        return self.game.action_mask()[None]

    @property
    def turns(self) -> np.ndarray:
        return np.array([self.game.turn])

    def counts(self) -> dict[str, np.ndarray]:
        return {name: counts[None] for name, counts in self.game.counts().items()}

    def observe(self, seats: None, observation: str, slots: np.ndarray) -> Observation:
        return self.game.observation(None, observation)[None]

    def renumbered(self, slots: np.ndarray) -> Renumbering:
        return Renumbering.of_game(self.game)

    def view(self, slot: int) -> Position:
        return self.game.position(self.game.to_move)

    def history(self) -> list[str]:
        return self._history.for_mover(self.game)

    def step(self, actions: np.ndarray, where: np.ndarray) -> tuple[Any, ...]:
        game = self.game
        if where[0]:
            game.play(int(actions[0]))
        is_cut_off = game.is_over and game.is_cut_off
        return [game.rewards], [game.is_over and not is_cut_off], [is_cut_off]

    @cached_property
    def _history(self) -> History:
        return History(self.game)
