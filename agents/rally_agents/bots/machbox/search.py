"""The strongest Machbox bot."""

import json
import zlib
from typing import NamedTuple

import numpy as np

from rally_agents.bots.base import BaseBot, BotError
from rally_agents.bots.machbox.redeals import redeal, worth
from rally_agents.bots.machbox.turns import Plans, find_plans
from rally_agents.bots.machbox.weights import WEIGHTS
from rally_agents.bots.neural import NeuralBot
from rally_agents.bots.shipped import Shipped
from rally_env import Game, Variant, View
from rally_env.checks import check_memory, checked_count

NODES = 10_000
PRIOR = 0.02
"""The weight of a plan's log-probability. Without it, the search mostly finds the value head's mistakes."""
_PASSES_A_ROUND = 8
_BYTES_A_NODE = 600


class Stage(NamedTuple):
    plans: int  # how many of the best go into it
    share: float  # of the budget
    rounds: int  # that are played on before the value is read


STAGES = Stage(96, 0.06, 0), Stage(12, 0.3, 1), Stage(4, 0.5, 1)


class Search(BaseBot):
    """Plans its whole turn, and then follows the plan. A node is about one position put to the network."""

    game = "machbox"
    _is_compiled = False

    def __init__(self, guide: NeuralBot | None = None, nodes: int = NODES) -> None:
        self.guide, self.nodes = guide or Shipped(WEIGHTS), checked_count("nodes", nodes)
        self._plan: dict[str, str] = {}

    def check(self, variant: Variant) -> None:
        super().check(variant)
        if self.guide.network_for(variant).value is None:
            raise BotError("search needs a network with a value head")
        check_memory(f"a search of {self.nodes:,} nodes", self.nodes * _BYTES_A_NODE)

    def prepare(self, variant: Variant) -> None:
        if not Search._is_compiled:
            Search._is_compiled = True
            Search(self.guide, nodes=300)._best_path(Game.deal(variant, 0), np.random.default_rng(0))

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._plan = {}

    def decide(self, view: View) -> str:
        known = view.position()
        if (key := json.dumps(known)) not in self._plan:
            game, plan = Game.read(view.variant.engine, known, 0), {}
            for action in self._best_path(
                game, np.random.default_rng([self._seed, zlib.crc32(key.encode())])
            ):
                plan[json.dumps(game.position(known["seat"]))] = game.action_names[action]
                game.play(action)
            self._plan = plan
        return self._plan[key]

    def _best_path(self, game: Game, chance: np.random.Generator) -> tuple[int, ...]:
        variant, network = game.variant, self.guide.network_for(game.variant)
        plans = find_plans(variant, game._states, network, width=max(2, self.nodes // 150))
        if not isinstance(plans, Plans):
            return plans
        values = plans.values
        for count, share, rounds in STAGES:
            plans, rows = plans.best(values + PRIOR * plans.log_chances, count)
            if len(rows) == 1:
                return plans.paths[0]
            passes = len(rows) * (1 + rounds * _PASSES_A_ROUND * (variant.players - 1))
            deals = 1 + min(int(self.nodes * share / passes), self.nodes // 50)
            fresh = worth(variant, plans, redeal(game._states, deals, chance), network, rounds)
            values = (fresh + values[rows]) / 2 if rounds else fresh
        return plans.paths[int(np.argmax(values + PRIOR * plans.log_chances))]
