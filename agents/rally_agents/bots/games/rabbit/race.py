"""Scoring the mover's moves by the number of rivals that it can then expect to beat."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from rally_agents.bots.games.rabbit.maps import Maps
from rally_agents.bots.games.rabbit.optimum import grid_for, solve
from rally_agents.bots.games.rabbit.trials import SEERS, try_moves
from rally_agents.bots.networks.neural import NeuralBot
from rally_env import Variant
from rally_env.core.state import Position
from rally_env.games.rabbit.actions import AIMS, HEADINGS
from rally_env.games.rabbit.options import ISLAND_RADIUS, STONE_RADIUS

SPREAD = 0.55
"""The standard deviation of the turns that a rabbit needs, over their square root."""
HASTE = 0.01
"""What a turn saved is worth in places, so that the bot still hurries when the race looks settled."""
TRUST = 0.4
"""The weight of the network's value beside that of the route. They err in different ways."""
HEADINGS_TO_ASK_ABOUT = 6
_EDGES = (0.22, 0.3, 0.38, 0.46, 0.54, 0.62, 0.7, 0.76, 0.82, 0.88, 0.94, 1.0, 1.08, 1.2, 1.36)
"""A stone is tried in the middle of each band of gaps, which are shares of the plank."""


class Gains(NamedTuple):
    """Over staying put."""

    call: float
    placing: np.ndarray  # headings × aims
    is_call_sure: bool  # it holds on every map, so that no stone is better


class Race:
    def __init__(self, view: Position) -> None:
        rules = view["rules"]
        self.eye = rules["eye"][view["seat"]]
        self.planks = np.sort(rules["planks"] if view["plank"] is None else [rules["planks"][view["plank"]]])
        self._horizon = 2 * rules["distance"] + 100
        self._cell = grid_for(rules["planks"], self._horizon)
        self._turns = solve(self.eye, rules["risk"], tuple(rules["planks"]), self._horizon, self._cell).turns
        self._rivals = np.array([water for water in view["seen"]["rivals"] if water is not None])

    def gains(self, maps: Maps, variant: Variant, guide: NeuralBot | None) -> Gains:
        """By route and by `guide`."""
        shares, by_aim = _bands(self.eye, tuple(self.planks / self.planks[-1]))
        states = maps.states(variant)
        stones = np.empty((len(states), len(HEADINGS), len(shares)), complex)
        spans, calls = np.empty(stones.shape), np.empty(len(states))
        try_moves(states, shares, stones, spans, calls)
        holds, (call, hops) = self._chance(spans), self._by_route(maps, stones)
        placing = (holds * hops).mean(axis=0) @ by_aim
        if guide:
            asked = np.argsort(-placing.max(axis=1), kind="stable")[:HEADINGS_TO_ASK_ABOUT]
            its_call, its_hops = self._by_network(states, stones[:, asked], holds[:, asked] > 0, guide)
            change = TRUST * ((holds[:, asked] * its_hops).mean(axis=0) @ by_aim - placing[asked])
            changes = np.tile(change.min(axis=0), (len(placing), 1))
            changes[asked] = change
            call, placing = call + TRUST * (its_call - call), placing + changes
        chances = self._chance(calls)
        gain, is_sure = float(np.mean(chances * call)), bool(chances.min() == 1)
        return Gains(gain, np.minimum(placing, gain - HASTE) if is_sure else placing, is_sure)

    def _by_route(self, maps: Maps, stones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """On each map, the gain from reaching the carrots, and from reaching each stone."""
        waters = maps.water_left(np.hstack([maps.home, stones.reshape(len(stones), -1)]))
        here = waters[:, 0] + STONE_RADIUS - maps.radius
        straight = np.abs(maps.home[:, 0] - maps.carrots) - maps.radius - ISLAND_RADIUS
        theirs = self._turns_from(self._rivals * (1 + max(np.mean(here - straight), 0) / max(here.mean(), 1)))
        stay, onward = (self._rivals_beaten(self._turns_from(each), theirs) for each in (here, waters[:, 1:]))
        return self._rivals_beaten(np.zeros(1), theirs) - stay, (onward - stay[:, None]).reshape(stones.shape)

    def _by_network(
        self, states: np.ndarray, stones: np.ndarray, wanted: np.ndarray, guide: NeuralBot
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gains of `_by_route` as the network's value judges them, for the stones that are wanted."""
        count, rivals = len(states), states["players"][0] - 1
        guesses = np.concatenate([np.arange(count), wanted.nonzero()[0]])
        observations = np.zeros((len(guesses), guide.network.inputs), np.float32)
        SEERS[guide.observation](
            states,
            guesses,
            np.append(np.full(count, np.nan), stones[wanted]),
            states[:1].copy(),
            observations,
        )
        # A value head is unbounded, and must not rate a hop above the carrots.
        beaten = np.minimum((guide.heads(observations)[1] + 1) / 2 * rivals, len(self._rivals))
        hops = np.zeros(stones.shape)
        hops[wanted] = beaten[count:] - beaten[guesses[count:]]
        return len(self._rivals) - beaten[:count], hops

    def _chance(self, spans: np.ndarray) -> np.ndarray:
        """Probability that the rolled plank spans the gap."""
        return 1 - np.searchsorted(self.planks, spans - 1e-6) / len(self.planks)

    def _turns_from(self, water: np.ndarray) -> np.ndarray:
        return self._turns[(np.clip(water, 0, self._horizon) / self._cell).astype(int)]

    def _rivals_beaten(self, turns: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """The expected rivals beaten, less a cost for slowness, if the mover needs `turns` more. They move
        first."""
        beaten = (ndtr((rival - turns - 0.5) / (SPREAD * np.sqrt(rival + turns))) for rival in theirs)
        return sum(beaten, -HASTE * turns)


@functools.lru_cache(maxsize=64)
def _bands(eye: float, planks: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each band of gaps, and the chance that each aim lands in it. No band straddles a
    plank."""
    edges = np.union1d(_EDGES, planks)
    below = ndtr(np.log(edges[:-1, None] * 100 / AIMS + 1e-6) / max(eye, 1e-9))
    return edges - np.diff(edges, prepend=0.75 * edges[0]) / 2, np.diff(below, axis=0, prepend=0, append=1)
