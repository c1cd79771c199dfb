"""The Rabbit bot that plans routes, and plays for the win and not for the fewest turns."""

import json

import numpy as np
from scipy.special import ndtr, ndtri

from rally_agents.bots.base import Analysis, BaseBot, movers_view
from rally_agents.bots.neural import NeuralBot
from rally_agents.bots.rabbit.maps import Maps
from rally_agents.bots.rabbit.optimum import grid_for, solve
from rally_agents.bots.rabbit.weights import WEIGHTS
from rally_agents.bots.shipped import Shipped
from rally_env import Game, Variant, View
from rally_env.checks import check_memory, checked_count
from rally_env.games.rabbit import actions
from rally_env.games.rabbit.options import ISLAND_RADIUS, MAX_OBSTACLES, STONE_RADIUS
from rally_env.state import Position

NODES = 2048
SPREAD = 0.55
"""The standard deviation of the turns that a rabbit needs, over their square root."""
HASTE = 0.01
"""What a turn saved is worth in places, so that the bot still hurries when the race looks settled."""
OVERSHOOT = 7.0
"""A stone this far past the end of its way may clear the obstacle, and then its bridge is blocked."""
PRIOR, PRIOR_ON_GIVEN_FIELDS, LEAST_CHANCE = 0.03, 0.004, 1e-4
"""The weight of the network's log-probabilities. It knows what the maps leave out, such as how to block
a rival, but it has met only generated fields."""
_BYTES_A_NODE = 3000
_GAPS = np.linspace(0, 1, 8)
_HAND = ndtri((np.arange(16) + 0.5) / 16)
_DIRECTIONS = actions.COSINES + 1j * actions.SINES


class Search(BaseBot):
    """Tries every move on maps that its look allows. A node is one place for a stone on one map.

    Args:
        guide: A network's bot, from `load_bot`; by default `ppo`.
        nodes: The budget for a turn.
    """

    game = "rabbit"

    def __init__(self, guide: NeuralBot | None = None, nodes: int = NODES) -> None:
        self.guide, self.nodes = guide or Shipped(WEIGHTS), checked_count("nodes", nodes)
        self._last: tuple[str, float, np.ndarray] | None = None
        self._prepared: Variant | None = None

    def check(self, variant: Variant) -> None:
        super().check(variant)
        check_memory(f"a search of {self.nodes:,} nodes", self.nodes * _BYTES_A_NODE)

    def prepare(self, variant: Variant) -> None:
        if variant != self._prepared:  # to solve and to compile
            game = Game.deal(variant, 0)
            for seat in range(game.players):
                self._weigh(game.position(seat))
            self._prepared = variant

    def decide(self, view: View) -> str:
        return actions.NAMES[self._scores(view).argmax()]

    def analyse(self, position: Position) -> Analysis:
        """An action's score is how many more rivals it can expect to beat than by staying put, with the
        network's preference added."""
        view = movers_view(position)
        self.check(view.variant)
        scores, gains = self._scores(view), self._gains(known := view.position())
        standing = Race(known).standing(known["seen"]["island"])
        chances = ((standing + gains) / (view.variant.players - 1)).clip(0, 1)
        legal = {name: actions.NAMES.index(name) for name in view.legal_actions()}
        return Analysis(
            actions.NAMES[scores.argmax()],
            self.guide.opinion(view).probabilities if self.guide.fits(view.variant) else None,
            float(chances[list(legal.values())].max()),
            {name: float(scores[action]) for name, action in legal.items()},
            {name: float(chances[action]) for name, action in legal.items()},
        )

    def _gains(self, view: Position) -> np.ndarray:
        """Of each action, over staying put. Both steps of a turn share one weighing."""
        known = {key: value for key, value in view.items() if key != "heading"}
        if self._last is None or self._last[0] != json.dumps(known):
            self._last = json.dumps(known), *self._weigh(known)
        _, call, placing = self._last
        aims = placing[actions.HEADINGS.tolist().index(view.get("heading") or 0)]
        return np.concatenate([[call], placing.max(axis=1), aims])

    def _scores(self, view: View) -> np.ndarray:
        known, (observation, mask) = view.position(), view.observe(self.guide.observation)
        scores = self._gains(known)
        if self.guide.fits(view.variant):
            is_given = len(known["seen"]["obstacles"]) > known["rules"]["random_obstacles"]
            scores += (PRIOR_ON_GIVEN_FIELDS if is_given else PRIOR) * np.log(
                self.guide.probabilities(observation[None], mask[None])[0] + LEAST_CHANCE
            )
        return np.where(mask, scores, -np.inf)

    def _weigh(self, view: Position) -> tuple[float, np.ndarray]:
        """Over the maps, each error runs through evenly spaced quantiles, in an order of its own."""
        count = max(1, self.nodes // (len(_GAPS) * len(_DIRECTIONS)))
        quantiles = np.tile(ndtri((np.arange(count) + 0.5) / count)[:, None, None], (1, MAX_OBSTACLES + 1, 4))
        return Race(view).gains(Maps(view, np.random.default_rng(0).permuted(quantiles, axis=0)))


class Race:
    """What moves are worth to the mover of a view."""

    def __init__(self, view: Position) -> None:
        rules = view["rules"]
        self.eye = rules["eye"][view["seat"]]
        self.planks = np.sort(rules["planks"] if view["plank"] is None else [rules["planks"][view["plank"]]])
        self._horizon = 2 * rules["distance"] + 100
        self._cell = grid_for(rules["planks"], self._horizon)
        self._turns = solve(self.eye, rules["risk"], tuple(rules["planks"]), self._horizon, self._cell).turns
        self._rivals = np.array([water for water in view["seen"]["rivals"] if water is not None])

    def standing(self, water: float) -> float:
        """How many rivals the mover can expect to beat if it stays put, were there no obstacles."""
        turns = self._turns_from(np.array([water]))
        return float((self._worth(turns, self._turns_from(self._rivals)) + HASTE * turns)[0])

    def gains(self, maps: Maps) -> tuple[float, np.ndarray]:
        """Of the call, and of headings × aims, over staying put."""
        longest, directions = self.planks[-1], maps.ahead * _DIRECTIONS
        firsts = maps.home + directions * (maps.radius + STONE_RADIUS)
        room = np.minimum(maps.ways, maps.room(firsts, directions))
        reach = room.clip(1e-6, longest)
        stones = firsts[..., None] + (directions * reach)[..., None] * _GAPS
        waters = maps.water_left(np.hstack([maps.home, stones.reshape(len(stones), -1)]))
        here = waters[:, 0] + STONE_RADIUS - maps.radius
        straight = np.abs(maps.home[:, 0] - maps.carrots) - maps.radius - ISLAND_RADIUS
        theirs = self._turns_from(self._rivals * (1 + max(np.mean(here - straight), 0) / max(here.mean(), 1)))
        stay = self._worth(self._turns_from(here), theirs)

        wanted = np.outer(actions.AIMS / 100 * longest, np.exp(self.eye * _HAND)).ravel()
        gaps = np.minimum(wanted, room[..., None])  # maps × headings × (aims × errors of the hand)
        onward = _between(waters[:, 1:].reshape(stones.shape), gaps / reach[..., None])
        holds = self._chance(gaps) * (wanted < maps.ways[..., None] + OVERSHOOT) * (room[..., None] > 1e-3)
        placing = holds * (self._worth(self._turns_from(onward), theirs) - stay[:, None, None])
        call = self._chance(here) * (self._worth(np.zeros(1), theirs) - stay)
        return float(call.mean()), placing.reshape(*room.shape, -1, len(_HAND)).mean(axis=(0, 3))

    def _chance(self, gaps: np.ndarray) -> np.ndarray:
        """That the plank is long enough."""
        return 1 - np.searchsorted(self.planks, gaps - 1e-9) / len(self.planks)

    def _turns_from(self, water: np.ndarray) -> np.ndarray:
        return self._turns[(np.clip(water, 0, self._horizon) / self._cell).astype(int)]

    def _worth(self, turns: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """How many rivals the mover can expect to beat, if it needs `turns` more. They move first."""
        beaten = (ndtr((rival - turns - 0.5) / (SPREAD * np.sqrt(rival + turns))) for rival in theirs)
        return sum(beaten, -HASTE * turns)


def _between(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Interpolate along the last axis, whose values lie evenly from share 0 to share 1."""
    steps = shares.clip(0, 1 - 1e-9) * (values.shape[-1] - 1)
    below, above = (np.take_along_axis(values, steps.astype(int) + side, axis=-1) for side in (0, 1))
    return below + (above - below) * (steps % 1)
