"""A bot that is asked what it would do in the learner's place."""

import numpy as np

from rally_agents.bots.asking import Actions, Request
from rally_agents.bots.errors import blamed_on
from rally_agents.bots.kernels import NOBODY
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.player import Player
from rally_agents.bots.policies import act_with_probabilities
from rally_agents.bots.runner import Runner
from rally_env import Batch, RallyError, Variant


class Teacher:
    def __init__(self, name: str, variant: Variant) -> None:
        self.name, self._bot = f"imitation.teacher: {name_of(name)}", name
        self._bot = self.player_for(variant).bot

    def player_for(self, variant: Variant) -> Player:
        try:
            return load_player(self._bot, variant)
        except RallyError as error:
            raise RallyError(f"imitation.teacher: {error}") from None


class TeacherSeats(Runner):
    """The teacher, seated beside the learner in a batch of games. Its moves are never played."""

    def __init__(self, batch: Batch, teacher: Teacher) -> None:
        super().__init__(batch, [teacher.player_for(batch.variant)])
        self._teacher = teacher

    def join(self, slot: int, learners_seats: np.ndarray, chance: np.random.Generator) -> None:
        """Begin a new game. `learners_seats` has a flag for each seat."""
        seeds = chance.integers(2**32, size=len(learners_seats)).tolist()
        with blamed_on(self._teacher.name):
            self.seat(slot, np.where(learners_seats, 0, NOBODY).tolist(), seeds)

    def advise(self, targets: np.ndarray) -> None:
        """Fill in a row for each game: the probability of each of the batch's actions, or else zeros."""
        targets[:], self._targets = 0, targets
        with blamed_on(self._teacher.name):
            self.choose()

    def ask(self, player: Player, request: Request) -> Actions:
        """A bot that gives no probabilities is certain of its move."""
        actions, given = act_with_probabilities(player, request)
        probabilities = np.zeros(request.masks.shape, np.float32) + given
        is_certain = ~probabilities.any(axis=1)
        probabilities[is_certain, actions[is_certain]] = 1
        rows, numbered = probabilities.nonzero()
        slots, renumbering = request.slots[rows], self.games.renumbering
        columns = renumbering.to_relative(numbered, slots) if renumbering else numbered
        self._targets[slots, columns] = probabilities[rows, numbered]
        return actions
