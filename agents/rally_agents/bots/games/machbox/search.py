"""The strongest Machbox bot."""

import copy
import json
import zlib
from collections.abc import Container
from typing import Any, ClassVar, NamedTuple

import numpy as np

import rally_env
from rally_agents.bots.analysis import Analysis
from rally_agents.bots.asking import Needs
from rally_agents.bots.base import BaseBot, movers_view
from rally_agents.bots.errors import BotError
from rally_agents.bots.games.machbox.levels import pick
from rally_agents.bots.games.machbox.playouts import evaluate_plans
from rally_agents.bots.games.machbox.turns import Plans, find_plans
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.recurrent import refuse_memory
from rally_agents.bots.networks.shipped import Level
from rally_agents.bots.player import Player, bind
from rally_env import Batch, Game, Variant, View
from rally_env.core.batch import bytes_a_game
from rally_env.core.state import Position
from rally_env.support.checks import check_memory, checked_count

NODES = 10_000
PRIOR = 0.02
"""The weight of a plan's log-probability. Without it, the search mostly finds the value head's mistakes."""
_PASSES_A_ROUND = 8
_NODES_A_GAME = 6
"""For the memory check: the search holds about one game at a time for so many nodes of budget."""


class Stage(NamedTuple):
    plans: int  # how many of the best go into it
    share: float  # of the budget
    rounds: int  # that are played on before the value is read


STAGES = Stage(96, 0.06, 0), Stage(12, 0.3, 1), Stage(4, 0.5, 1)


class Search(BaseBot):
    """Plans its whole turn, and then follows the plan. A node is about one position put to the network.

    Args:
        guide: A network's bot, from `load_bot`; by default `ppo`.
        nodes: The budget for a turn.
        against: The bot in the other seats, if that is known, which makes the search a best response to it.
            It must have an `act` that keeps no memory.
    """

    game = "machbox"
    can_foresee, remembers = True, False  # a plan follows from the position and the seed alone
    _compiled_for: ClassVar[set[str]] = set()

    def __init__(self, guide: NeuralBot | None = None, nodes: int = NODES, against: Any = None) -> None:
        if against is not None and ((needs := Needs.of(against)).memory or not needs.observation):
            raise BotError("against: search can foresee only a bot that has an `act` and keeps no memory")
        refuse_memory(guide, "the guide", "guide a search")
        self.guide = guide or Level("hard", rally_env.variant(self.game), pick)
        self.nodes, self.against = checked_count("nodes", nodes), against
        self._plan: dict[str, tuple[int, ...]] = {}
        """For each view that the plan passes through, its actions up to the one to play there."""
        self._rival_plans: tuple[list[tuple[int, ...]], np.ndarray] = [], np.zeros(0)
        """The paths of all that were found, and their regrets."""

    def check(self, variant: Variant) -> None:
        super().check(variant)
        self.guide.check(variant)
        if self.against is not None:
            bind(self.against, variant)
        if not self.guide.network.has_value:
            raise BotError("search needs a network with a value head")
        seen = variant.observing(self.guide.at(variant).observation)
        check_memory(f"a search of {self.nodes:,} nodes", self.nodes * bytes_a_game(seen) // _NODES_A_GAME)

    def prepare(self, variant: Variant) -> None:
        if (kind := self.guide.at(variant).observation) not in Search._compiled_for:
            Search._compiled_for.add(kind)
            self._best_plan(Game.deal(variant, 0), np.random.default_rng(0), nodes=300)

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._plan = {}

    def decide(self, view: View) -> str:
        known = view.position()
        if (key := json.dumps(known)) not in self._plan:
            game, plan = view.determinize(0), {}
            found, regrets, best = self._race(game, self._chance(key), self.nodes)
            for depth, action in enumerate(path := best.paths[0]):
                plan[json.dumps(game.position(known["seat"]))] = path[: depth + 1]
                game.play(action)
            self._plan, self._rival_plans = plan, (found.paths, regrets)
        return view.variant.action_names[self._plan[key][-1]]

    def search_policy(self, view: View) -> dict[str, float] | None:
        """It can tell only for the turn that it has just planned."""
        path = self._plan.get(json.dumps(view.position()))
        return _improved_policy(view, *self._rival_plans, played=path[:-1]) if path else None

    def analyse(self, position: Position, among: Container[str] | None = None) -> Analysis:
        """Each legal action's score is the mean reward of the best plan that begins with it.

        That takes a search for each, at a tenth of the budget. With `among`, only those actions and the
        bot's own choice are scored. The `policy` comes from the main search alone, and has all actions.
        """
        view = movers_view(position)
        self.check(view.variant)
        game, chance = view.determinize(0), self._chance(json.dumps(view.position()))
        found, regrets, best = self._race(game, chance, self.nodes)
        choice, legal = best.paths[0][0], game.action_mask().nonzero()[0].tolist()
        legal = [
            each for each in legal if among is None or each == choice or game.action_names[each] in among
        ]
        plans = [
            best if first == choice else self._best_plan(game, chance, self.nodes // 10, first)
            for first in legal
        ]
        policies, deals = self._rollout_policies(game.variant), 1 + self.nodes // 100
        rewards = evaluate_plans(Plans.joined(plans), policies, deals, 1, chance).tolist()
        scores = {game.action_names[first]: reward for first, reward in zip(legal, rewards, strict=True)}
        action = game.action_names[choice]
        analysis = Analysis(action, self.guide.opinion(view).probabilities, None, scores)
        analysis.policy = _improved_policy(view, found.paths, regrets)
        if not (guide := policies[0].bot).value_is_reward:
            return analysis
        return analysis.with_values(
            game.variant, scores[action], scores, is_trusted=guide.knows_chances(view)
        )

    def _rollout_policies(self, variant: Variant) -> list[Player]:
        """The guide, playing its likeliest moves, and then the rivals' bot if that is known."""
        guide = self.guide.at(variant)
        if guide.temperature:
            guide = copy.copy(guide)
            guide.temperature = 0
        return [bind(bot, variant) for bot in (guide, self.against) if bot is not None]

    def _chance(self, key: str) -> np.random.Generator:
        return np.random.default_rng([self._seed, zlib.crc32(key.encode())])

    def _best_plan(
        self, game: Game, chance: np.random.Generator, nodes: int, first: int | None = None
    ) -> Plans:
        return self._race(game, chance, nodes, first)[-1]

    def _race(
        self, game: Game, chance: np.random.Generator, nodes: int, first: int | None = None
    ) -> tuple[Plans, np.ndarray, Plans]:
        """All plans found, how far each was behind the leader when it dropped out, and the best of them."""
        policies = self._rollout_policies(game.variant)
        start = Batch.from_games([game], autoreset=False, observation=policies[0].needs.observation)
        plans = found = find_plans(start, policies[0].bot, max(2, nodes // 150), first)
        values, left, regrets = plans.values, np.arange(len(plans.paths)), np.zeros(len(plans.paths))
        for count, share, rounds in (*STAGES, Stage(1, 0, 0)):
            scores = values + PRIOR * plans.log_chances
            regrets[left] = scores.max() - scores
            plans, rows = plans.best(scores, count)
            if len(left := left[rows]) == 1:
                break
            passes = len(rows) * (1 + rounds * _PASSES_A_ROUND * (game.players - 1))
            fresh = evaluate_plans(
                plans, policies, 1 + min(int(nodes * share / passes), nodes // 50), rounds, chance
            )
            values = (fresh + values[rows]) / 2 if rounds else fresh
        return found, regrets, plans


def _improved_policy(
    view: View, paths: list[tuple[int, ...]], regrets: np.ndarray, played: tuple[int, ...] = ()
) -> dict[str, float]:
    """Weigh each action by the best plan that goes on with it from those `played`: the guide's probability
    of that plan, times exp(value / PRIOR). An action with which no plan goes on gets 0."""
    weights, depth = np.zeros(len(view.variant.action_names)), len(played)
    rows = [row for row, path in enumerate(paths) if len(path) > depth and path[:depth] == played]
    np.maximum.at(weights, [paths[row][depth] for row in rows], np.exp(-regrets[rows] / PRIOR))
    shares = (weights / weights.sum()).tolist()
    return {name: shares[view.variant.action_indices[name]] for name in view.legal_actions()}
