"""Evaluating plans by playing on from them, over determinizations of what the mover cannot see."""

import numpy as np

from rally_agents.bots.asking import Actions, Request
from rally_agents.bots.games.machbox.turns import Plans
from rally_agents.bots.kernels import NOBODY
from rally_agents.bots.player import Player
from rally_agents.bots.runner import Runner
from rally_env import Batch


class Playouts(Runner):
    """Plays on from plans. The first policy holds the searching seat, and the last holds all others."""

    def __init__(self, batch: Batch, policies: list[Player], chance: np.random.Generator) -> None:
        super().__init__(batch, policies)
        self.holders[:], self._chance = len(policies) - 1, chance
        self.holders[:, batch.to_move[0]] = 0

    def ask(self, player: Player, request: Request) -> Actions:
        """A rival that is not the guide may sample its moves, with seeds from the search's own generator."""
        if player is not self.players[0]:
            request.seeds[:] = self._chance.integers(2**63, size=len(request.seeds))
        return player.act(request)


def evaluate_plans(
    plans: Plans, policies: list[Player], deals: int, rounds: int, chance: np.random.Generator
) -> np.ndarray:
    """Each plan's mean reward to the mover, on the same deals.

    All seats are played on until the mover's turn `rounds` later, and there the guide gives its value.
    """
    batch = plans.games.take(plans.slots).determinize(deals, chance)
    batch.skip_forced = rounds > 0  # a turn never begins with a forced move, so none is passed over
    seat, horizon = int(batch.to_move[0]), int(batch.turns[0]) + rounds * batch.players
    runner = Playouts(batch, policies, chance)
    totals = batch.step(np.repeat([path[-1] for path in plans.paths], deals))[0][:, seat]
    while rounds:
        runner.holders[batch.turns >= horizon, seat] = NOBODY
        if not (step := runner.step()):
            break
        totals += step.rewards[:, seat]
    totals += policies[0].bot.heads(batch.observe(seat))[1] * ~batch.is_over
    return totals.reshape(-1, deals).mean(axis=1)
