"""An environment that its owner steps, as a batch of one in which a bot can be asked for a move."""

import functools
import zlib
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from rally_agents.zoo.engine import ZooEngine, described_variant
from rally_agents.zoo.errors import running
from rally_agents.zoo.spaces import Reader, Spaces, write_mask
from rally_agents.zoo.view import view_of
from rally_env import RallyError, Variant
from rally_env.core.registry import add_unlisted
from rally_env.core.state import Observation, Position


class Decision:
    """One agent's choice, with the calls of a `Batch` that a bot's `move` makes."""

    turns = np.zeros(1, np.int32)

    def __init__(
        self, variant: Variant, env: Any, agent: Hashable, given: Any, info: Mapping[str, Any]
    ) -> None:
        self.variant, self.agent, self._spaces = variant, agent, variant.options.survey.spaces
        self.to_move = np.array([list(env.possible_agents).index(agent)])
        self._seen = np.zeros((1, *variant.layout.shape), np.float32)
        self.masks = np.zeros((1, self._spaces.actions), np.int8)
        with running(variant.engine.id):
            Reader(env, self._spaces).write(given, self.to_move[0], self._seen.reshape(-1))
            write_mask(given, info, self.masks[0])

    def observe(self, seats: None, observation: str, slots: np.ndarray) -> Observation:
        self.variant.observing(observation)
        return self._seen

    def view(self) -> Position:
        seat = int(self.to_move[0])
        return view_of(self.variant, seat, seat, 0, self._seen, self.masks[0])

    def in_action_space(self, index: int) -> int:
        return self._spaces.first_action + int(index)


def is_for_zoo(trained_for: Variant | None) -> bool:
    return trained_for is not None and isinstance(trained_for.engine, ZooEngine)


def decisions_in(
    env: Any,
    observations: Mapping[Hashable, Any] | None,
    infos: Mapping[Hashable, Any] | None,
    trained_for: Variant | None,
) -> Iterator[Decision]:
    """Yield the choices that are due: none for an agent that is done, and one for each in a parallel game.

    The seat is shown as it was to a network that was `trained_for` such a game.
    """
    adds_seat = (
        trained_for is not None and is_for_zoo(trained_for) and trained_for.options.survey.spaces.adds_seat
    )
    with running(str(env)):
        variant = _variant_of(Spaces.of(env).model_copy(update={"adds_seat": adds_seat}).model_dump_json())
    if not isinstance(env, ParallelEnv):
        given, _, terminated, truncated, info = env.last()
        if not (terminated or truncated):
            yield Decision(variant, env, env.agent_selection, given, info)
    elif observations is None:
        raise RallyError("a parallel environment keeps no observations: call move(env, observations, infos)")
    else:
        for agent in env.agents:
            yield Decision(variant, env, agent, observations[agent], (infos or {}).get(agent, {}))


def kept_until_reset(env: Any) -> dict[int, Any]:
    """A place for what bots remember of the game under way.

    The API does not tell when a new game begins, so the first call wraps the environment's `reset`.
    """
    if not isinstance(env.unwrapped.reset, _ForgettingReset):
        env.unwrapped.reset = _ForgettingReset(env.unwrapped.reset)
    return env.unwrapped.reset.kept


class _ForgettingReset:
    def __init__(self, reset: Any) -> None:
        self._reset, self.kept = reset, dict[int, Any]()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.kept.clear()
        return self._reset(*args, **kwargs)


@functools.lru_cache(maxsize=64)
def _variant_of(spaces: str) -> Variant:
    """Its name is made known, so that a bot can read the views that it is given."""
    described = Spaces.model_validate_json(spaces)
    variant = described_variant(f"{described.title}:<{zlib.crc32(spaces.encode()):08x}>", {}, described)
    add_unlisted(variant.engine)
    return variant
