"""The bot that plays for the fewest turns in open water."""

import numpy as np
from scipy.special import ndtri

from rally_agents.bots.base import Actions, BatchBot, Seeds, where_legal
from rally_agents.bots.games.rabbit.greedy import first_open_heading
from rally_agents.bots.games.rabbit.optimum import grid_for, solve
from rally_env import Game, Variant
from rally_env.core.state import Mask, Observation
from rally_env.games.rabbit import actions
from rally_env.games.rabbit.layout import EYE_UNIT, LAYOUT, LONG, OWN, SHORT
from rally_env.games.rabbit.options import ISLAND_RADIUS, STONE_RADIUS

_ERRORS = ndtri((np.arange(41) + 0.5) / 41)
"""Evenly spaced quantiles of a standard normal error."""
_HORIZONS = (128, 1100)
"""The lengths of water, in cm, to solve for. The shortest that covers the judged distance is used."""


class Solver(BatchBot):
    """Takes the choice that costs least on average over the distances that its look allows.

    It does not plan round obstacles or rivals: like `greedy`, it only takes the first open heading.
    """

    game = "rabbit"
    is_quick = False  # new rules take a moment to solve
    _prepared: Variant | None = None

    def prepare(self, variant: Variant) -> None:
        if variant != self._prepared:
            self._prepared, game = variant, Game.deal(variant, 0)
            seen = np.array([game.observation(seat, self.observation) for seat in range(game.players)])
            self.act(seen, np.tile(game.action_mask(), (len(seen), 1)), np.zeros(len(seen), np.uint64))

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        if np.shape(observations)[1:] != LAYOUT.shape:
            raise self._other_kind(observations, masks)
        own = OWN.read(observations)
        costs = np.empty((len(own), 1 + len(actions.AIMS)))
        is_far = own["island"] * LONG > _HORIZONS[0] / 2
        settings = np.column_stack([own["eye"] * EYE_UNIT, own["risk"], is_far, own["planks"] * SHORT])
        distinct, groups = np.unique(settings, axis=0, return_inverse=True)
        for group, (eye, risk, far, *planks) in enumerate(distinct.astype(float).round(5).tolist()):
            cell = grid_for(planks, horizon := _HORIZONS[int(far)])
            solved = solve(eye, bool(risk), tuple(planks), horizon, cell).costs
            costs[groups.ravel() == group] = _mean_costs(solved, cell, eye, own[groups.ravel() == group])

        aim = costs[:, 1:].argmin(axis=1)
        water = own["island"] * LONG
        gap = np.minimum(actions.AIMS[aim] / 100 * own["plank"] * SHORT, water)
        heading = np.where(water < 2 * STONE_RADIUS, _sidestep(water), first_open_heading(own, gap))
        first_choice = np.where(costs.argmin(axis=1) == 0, actions.CALL, actions.HEADING + heading)
        aim = np.where(water < 2 * STONE_RADIUS, 0, aim)
        return where_legal(masks, np.where(own["aiming"] > 0, actions.AIM + aim, first_choice))


def _mean_costs(solved: np.ndarray, cell: float, eye: float, own: np.ndarray) -> np.ndarray:
    possible = np.outer(own["island"] * LONG, np.exp(eye * _ERRORS))
    cells = np.minimum(np.ceil(possible / cell - 1e-3).astype(int), len(solved) - 1)
    return solved[cells, own["rolled"].argmax(axis=1)[:, None]].mean(axis=1)


def _sidestep(water: np.ndarray) -> np.ndarray:
    """The first heading on which a stone clears the shore, for planks too short to call from so near."""
    out, step, shore = (
        water[:, None] + ISLAND_RADIUS + STONE_RADIUS,
        2 * STONE_RADIUS,
        ISLAND_RADIUS + STONE_RADIUS,
    )
    return (out**2 + step**2 - 2 * out * step * actions.COSINES >= shore**2).argmax(axis=1)
