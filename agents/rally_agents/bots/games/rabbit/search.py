"""The Rabbit bot that plans routes, and plays for the win and not for the fewest turns."""

import json
from collections.abc import Container

import numpy as np

import rally_env
from rally_agents.bots.analysis import Analysis
from rally_agents.bots.base import BaseBot, movers_view
from rally_agents.bots.games.rabbit.levels import pick
from rally_agents.bots.games.rabbit.maps import Maps
from rally_agents.bots.games.rabbit.race import Gains, Race
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.recurrent import refuse_memory
from rally_agents.bots.networks.shipped import Level
from rally_env import Game, Variant, View
from rally_env.core.state import Position
from rally_env.games.rabbit import actions
from rally_env.support.checks import check_memory, checked_count

NODES = 2048
PRIOR, PRIOR_ON_GIVEN_FIELDS, LEAST_CHANCE = 0.009, 0.004, 1e-4
"""The weight of the network's log-probabilities. It knows what the maps leave out, such as how to block
a rival, but it has met only generated fields."""
_NODES_A_MAP, _BYTES_A_NODE = 128, 3000


class Search(BaseBot):
    """Tries every move on maps that its look allows. Each 128 nodes are one map.

    Args:
        guide: A network's bot, from `load_bot`; by default `ppo`.
        nodes: The budget for a turn.
    """

    game = "rabbit"

    def __init__(self, guide: NeuralBot | None = None, nodes: int = NODES) -> None:
        refuse_memory(guide, "the guide", "guide a search")
        self.guide = guide or Level("hard", rally_env.variant(self.game), pick)
        self.nodes = checked_count("nodes", nodes)
        self._last: tuple[str, Gains] | None = None
        self._prepared: Variant | None = None

    def check(self, variant: Variant) -> None:
        super().check(variant)
        check_memory(f"a search of {self.nodes:,} nodes", self.nodes * _BYTES_A_NODE)

    def prepare(self, variant: Variant) -> None:
        if variant != self._prepared:  # to solve and to compile
            game = Game.deal(variant, 0)
            for seat in range(game.players):
                self._weigh(view := variant.engine.read_view(game.position(seat)), view.position())
            self._prepared = variant

    def decide(self, view: View) -> str:
        return actions.NAMES[self._scores(view).argmax()]

    def analyse(self, position: Position, among: Container[str] | None = None) -> Analysis:
        """An action's score is how many more rivals it can expect to beat than by staying put, with the
        network's preference added. The `policy` is a softmax of the scores, at a temperature equal to the
        weight of that preference. The `value` is the guide's, and an action's is that less its regret."""
        view = movers_view(position)
        self.check(view.variant)
        scores, gains = self._scores(view), self._by_action(view)
        legal = {name: actions.NAMES.index(name) for name in view.legal_actions()}
        opinion = self.guide.opinion(view) if self.guide.fits(view.variant) else None
        analysis = Analysis(
            actions.NAMES[scores.argmax()],
            opinion and opinion.probabilities,
            None,
            {name: float(scores[action]) for name, action in legal.items()},
        )
        analysis.policy = self.search_policy(view)
        if opinion is None or opinion.value is None:
            return analysis
        regrets = 2 * (gains[list(legal.values())].max() - gains) / (view.variant.players - 1)
        values = {name: opinion.value - float(regrets[action]) for name, action in legal.items()}
        return analysis.with_values(
            view.variant, opinion.value, values, is_trusted=opinion.win_chance is not None
        )

    def search_policy(self, view: View) -> dict[str, float]:
        scores = self._scores(view)
        weights = np.exp((scores - scores.max()) / _prior(view))
        shares = (weights / weights.sum()).tolist()
        return {name: shares[actions.NAMES.index(name)] for name in view.legal_actions()}

    def _gains(self, view: View) -> Gains:
        """They are worked out once for both steps of a turn."""
        known = view.position()
        known.pop("heading", None)
        if self._last is None or self._last[0] != json.dumps(known):
            self._last = json.dumps(known), self._weigh(view, known)
        return self._last[1]

    def _by_action(self, view: View) -> np.ndarray:
        """Each action's gain over staying put."""
        call, placing, _ = self._gains(view)
        heading = actions.HEADINGS.tolist().index(view.position().get("heading", 0))
        return np.concatenate([[call], placing.max(axis=1), placing[heading]])

    def _scores(self, view: View) -> np.ndarray:
        scores, (_, mask) = self._by_action(view), view.observe()
        if self.guide.fits(view.variant):
            chances = self.guide.at(view.variant).policy_in(view)
            if mask[actions.CALL] and self._gains(view).is_call_sure:  # whatever the network prefers
                chances = np.arange(len(chances)) == actions.CALL
            scores += _prior(view) * np.log(chances + LEAST_CHANCE)
        return np.where(mask, scores, -np.inf)

    def _weigh(self, view: View, known: Position) -> Gains:
        guide, maps = self.guide.at(view.variant), Maps(known, max(1, self.nodes // _NODES_A_MAP))
        has_values = guide.fits(view.variant) and guide.network.has_value and not view.hides_rules
        return Race(known).gains(maps, view.variant, guide if has_values else None)


def _prior(view: View) -> float:
    return PRIOR_ON_GIVEN_FIELDS if view.hides_rules else PRIOR
