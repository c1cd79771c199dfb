"""An environment's spaces as a layout and numbered actions, and its observations as rows of numbers."""

import math
from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, Any, Self

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pydantic import Field

from rally_agents.zoo.errors import Unusable
from rally_env.core.layout import Block, Feature, Layout
from rally_env.core.state import MOST_SEATS, Mask, Observation
from rally_env.support.schema import Model

MASK, WHOLE = "action_mask", "observation"
MOST_ACTIONS, MOST_NUMBERS = 2**16, 2**22
_ARRAYS = spaces.Box, spaces.MultiBinary
_LARGEST = float(np.finfo(np.float32).max)


class Part(Model):
    """A whole observation, or one entry of a `Dict`, as `gymnasium.spaces.flatten` gives it."""

    name: str
    shape: tuple[Annotated[int, Field(ge=0)], ...]
    low: float
    high: float

    @classmethod
    def of(cls, name: Hashable, space: spaces.Space[Any]) -> Self:
        if isinstance(space, spaces.Text) or not space.is_np_flattenable:
            raise Unusable(f"its {name} is a {type(space).__name__} space, and a network needs fixed numbers")
        box: Any = spaces.flatten_space(space)
        shape = space.shape if isinstance(space, _ARRAYS) else box.shape
        low, high = np.clip([float(box.low.min()), float(box.high.max())], -_LARGEST, _LARGEST).tolist()
        return cls(name=str(name), shape=shape, low=low, high=high)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Spaces(Model):
    """What all of an environment's agents see and do. A bot file stores it, so that no game need be run."""

    title: str
    """The environment's own name, by which a network knows its game however that was imported."""
    players: Annotated[int, Field(ge=1, le=MOST_SEATS)]
    parts: Annotated[tuple[Part, ...], Field(min_length=1)]
    actions: Annotated[int, Field(ge=1, le=MOST_ACTIONS)]
    first_action: int
    adds_seat: bool = False
    """Whether the mover's seat follows the parts, because all agents are shown the same."""

    @classmethod
    def of(cls, env: Any) -> Self:
        if not isinstance(env, AECEnv | ParallelEnv):
            raise Unusable(f"it should give a PettingZoo AECEnv or ParallelEnv, not {env!r:.60}")
        agents = list(getattr(env, "possible_agents", ()))
        if not 1 <= len(agents) <= MOST_SEATS:
            raise Unusable(f"possible_agents: should list 1 to {MOST_SEATS} agents, not {len(agents)}")
        title = getattr(env, "metadata", {}).get("name") or type(env.unwrapped).__name__
        parts, actions = zip(*((_parts(env, agent), _actions(env, agent)) for agent in agents), strict=True)
        for agent, its_parts, its_actions in zip(agents, parts, actions, strict=True):
            sees_alike = [(p.name, p.shape) for p in its_parts] == [(p.name, p.shape) for p in parts[0]]
            if not sees_alike or its_actions != actions[0]:
                kind = "action" if sees_alike else "observation"
                raise Unusable(
                    f"the {kind} spaces of {agents[0]!r} and {agent!r} differ, but one network plays every "
                    f"seat: pad them to one shape, as SuperSuit's pad_{kind}s wrappers do"
                )
        if (size := sum(part.size for part in parts[0])) > MOST_NUMBERS:
            raise Unusable(f"its observation has {size:,} numbers; the limit is {MOST_NUMBERS:,}")
        count, first = actions[0]
        return cls(title=str(title), players=len(agents), parts=parts[0], actions=count, first_action=first)

    @cached_property
    def layout(self) -> Layout:
        """A lone array keeps its shape. Anything else is flat."""
        first, *others = self.parts
        plane = () if others or self.adds_seat else first.shape[1:]
        features = [
            Feature(
                p.name, f"the environment's, of shape {p.shape}", p.size // math.prod(plane), p.low, p.high
            )
            for p in self.parts
        ]
        features += [
            Feature("seat of mover", "1 at its place in possible_agents", self.players)
        ] * self.adds_seat
        return Layout(((Block(self.title, *features), 1),), plane)

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        return tuple(str(self.first_action + index) for index in range(self.actions))


class Reader:
    """Writes what an environment gives an agent into the arrays that a bot takes."""

    def __init__(self, env: Any, described: Spaces) -> None:
        self._adds_seat, self._size = described.adds_seat, sum(part.size for part in described.parts)
        entries = _entries(env.observation_space(env.possible_agents[0])).items()
        bounds = pairwise(accumulate((part.size for part in described.parts), initial=0))
        self._entries = [
            (key, space, isinstance(space, _ARRAYS), *ends)
            for (key, space), ends in zip(entries, bounds, strict=True)
        ]

    def write(self, given: Any, seat: int, numbers: Observation) -> None:
        for key, space, is_array, start, end in self._entries:
            try:
                value = given[key] if isinstance(given, dict) else given
                flat = np.asarray(value if is_array else spaces.flatten(space, value))
                numbers[start:end] = flat.reshape(end - start)
            except (LookupError, TypeError, ValueError):
                raise Unusable(f"its {key} should be in {space}, but it gave {given!r:.200}") from None
        if self._adds_seat:
            numbers[self._size :] = 0
            numbers[self._size + seat] = 1


def write_mask(given: Any, info: Mapping[str, Any], mask: Mask) -> None:
    """The mask is in the observation, or else in the info. Without one, every action is legal."""
    legal = given[MASK] if has_mask(given) else info.get(MASK)
    flags = np.ones(mask.shape, bool) if legal is None else np.asarray(legal, bool)
    if flags.shape != mask.shape:
        raise Unusable(f"its {MASK} should have {len(mask)} entries, one for each action, not {legal!r:.80}")
    mask[:] = flags


def has_mask(observation: Any) -> bool:
    return isinstance(observation, dict) and MASK in observation


def _entries(space: spaces.Space[Any]) -> dict[Hashable, spaces.Space[Any]]:
    """A mask is no part of what is seen, unless there is nothing else."""
    if not isinstance(space, spaces.Dict):
        return {WHOLE: space}
    return {key: each for key, each in space.items() if key != MASK or len(space) == 1}


def _parts(env: Any, agent: Hashable) -> tuple[Part, ...]:
    return tuple(Part.of(*entry) for entry in _entries(env.observation_space(agent)).items())


def _actions(env: Any, agent: Hashable) -> tuple[int, int]:
    """How many there are, and the first."""
    space = env.action_space(agent)
    if not isinstance(space, spaces.Discrete):
        kind = "continuous" if isinstance(space, spaces.Box) else f"a {type(space).__name__} space"
        raise Unusable(f"the actions of {agent!r} are {kind}, {space}; only a Discrete space can be played")
    if space.n > MOST_ACTIONS:
        raise Unusable(f"it has {space.n:,} actions; the limit is {MOST_ACTIONS:,}")
    return int(space.n), int(space.start)
