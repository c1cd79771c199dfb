"""The bot that a registered game knows as `search`."""

import functools
import json
import zlib
from collections.abc import Container

import numpy as np

from rally_agents.bots.analysis import Analysis
from rally_agents.bots.base import BaseBot, movers_view
from rally_agents.bots.errors import BotError
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.recurrent import refuse_memory
from rally_agents.bots.search.tree import Tree, bytes_a_node
from rally_env import Batch, Game, RallyError, Variant, View
from rally_env.core.state import Position
from rally_env.support.checks import check_memory, checked_count

NODES = 2000
WORLDS, SLOW_WORLDS = 512, 16
"""How many determinizations it draws: by a compiled rule, or else one by one from the view."""


class TreeSearch(BaseBot):
    """Monte Carlo tree search over determinizations, for any number of seats. Each plays for its own reward.

    No seat in its tree acts on what it does not know. Of equal results it takes the nearer win and the later
    loss. It takes all that could be hidden as equally likely, and always plays its best move. So it does not
    read a bluff, nor balance its own.

    Args:
        guide: A network's bot, from `load_bot`. Without one, it judges positions by random playouts.
        nodes: The number of simulations for each decision.
    """

    def __init__(self, guide: NeuralBot | None = None, nodes: int = NODES) -> None:
        if not isinstance(guide, NeuralBot | None):
            raise BotError(f"guide: should be a network's bot, not {guide!r:.60}")
        refuse_memory(guide, "the guide", "guide a search")
        self.guide, self.nodes = guide, checked_count("nodes", nodes)

    def check(self, variant: Variant) -> None:
        if fault := _why_not_determinized(variant):
            raise BotError(fault)
        if self.guide:
            self.guide.check(variant)
        check_memory(f"a search of {self.nodes:,} nodes", self.nodes * bytes_a_node(variant))

    def prepare(self, variant: Variant) -> None:
        self._search(_first_view(variant), nodes=1)

    def decide(self, view: View) -> str:
        legal = view.legal_actions()
        return legal[0] if len(legal) == 1 else view.variant.action_names[self._search(view, self.nodes).best]

    def analyse(self, position: Position, among: Container[str] | None = None) -> Analysis:
        """An action's score and value are its mean reward. The `policy` is its share of the visits."""
        view = movers_view(position)
        self.check(view.variant)
        tree, names = self._search(view, self.nodes), view.variant.action_names
        legal, shares = view.observe()[1].nonzero()[0], tree.weights / tree.weights.sum()
        values, best = {names[action]: float(tree.values[action]) for action in legal}, names[tree.best]
        priors = self.guide.opinion(view).probabilities if self.guide else None
        analysis = Analysis(best, priors, None, values)
        analysis.policy = {names[action]: float(shares[action]) for action in legal}
        is_trusted = self.guide is None or self.guide.at(view.variant).knows_chances(view)
        return analysis.with_values(view.variant, values[best], values, is_trusted=is_trusted)

    def _search(self, view: View, nodes: int) -> Tree:
        chance = np.random.default_rng([self._seed, zlib.crc32(json.dumps(view.position()).encode())])
        guide = self.guide and self.guide.at(view.variant)
        return Tree(view, _worlds(view, chance), guide, nodes, np.uint64(chance.integers(2**63)))


def _worlds(view: View, chance: np.random.Generator) -> np.ndarray:
    if view.variant.engine.resample:
        one = Batch.from_games([view.determinize(0)], autoreset=False)
        return one.determinize(WORLDS, chance)._states
    seeds = chance.integers(2**63, size=SLOW_WORLDS)
    states = [view.determinize(seed)._states for seed in seeds]
    return np.array([each[0] for each in states], states[0].dtype)


def _first_view(variant: Variant) -> View:
    game = Game.deal(variant, 0)
    return variant.engine.read_view(game.position(game.to_move))


@functools.lru_cache(maxsize=256)
def _why_not_determinized(variant: Variant) -> str | None:
    try:
        _first_view(variant).determinize()
    except RallyError as error:
        return str(error)
    return None
