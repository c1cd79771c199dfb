"""The PettingZoo AEC environment of any game."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pettingzoo
from gymnasium import logger, spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from rally_env.adapters.resetting import numbered_game, position_in
from rally_env.adapters.spaces import action_by, action_space, continuous_move, is_continuous, observation_box
from rally_env.core.chance import checked_seed, derive
from rally_env.core.game import Game
from rally_env.core.registry import BUILT_IN, variant
from rally_env.core.relative import RELATIVE
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask
from rally_env.rendering.display import Display
from rally_env.support.checks import is_whole
from rally_env.support.errors import IllegalAction, RallyError
from rally_env.support.ids import game_id

_CHANGED_AS_AGENTS_LEAVE = ("agents", "rewards", "terminations", "truncations", "infos")
_SET_BY_RESET = ("game", "agent_selection", *_CHANGED_AS_AGENTS_LEAVE)
_REPLACEMENTS = 2**63 + 1  # the branch of a seed that illegal actions are replaced from; no deal uses it


class RallyEnv(AECEnv):
    """A game as an AEC environment. It checks actions and the order of calls, so it needs no wrappers.

    A subclass names its game in `metadata`. This class itself takes `game` among its keywords.

    Args:
        render_mode: "ansi", "rgb_array" or "human".
        actions: "numbered", "relative", or in Rabbit "continuous".
        illegal: With "raise", a masked action raises `IllegalAction`. With "random", a random legal action
            takes its place, a continuous one is clipped, and the agent's `info["illegal"]` says so.
        **rules: The game's options, and perhaps an `observation`.

    Raises:
        RallyError: An option is not valid.
    """

    metadata: dict[str, Any] = Display.METADATA | {"is_parallelizable": False}
    game: Game

    def __init__(
        self,
        render_mode: str | None = None,
        actions: str = "numbered",
        *,
        illegal: str = "raise",
        **rules: Any,
    ) -> None:
        if illegal not in ("random", "raise"):
            raise RallyError(f"illegal: should be 'random' or 'raise', not {illegal!r}")
        self._lenient = illegal == "random"
        self.variant = variant(self.metadata.get("name") or rules.pop("game", None), **rules)
        self.metadata = {**self.metadata, **Display.metadata(self.variant)}
        self.render_mode, self._display = render_mode, Display(render_mode, self.metadata)
        self._continuous, self._actions = is_continuous(self.variant, actions), actions
        self.possible_agents = [f"player_{seat}" for seat in range(self.variant.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: self._new_observation_space() for agent in self._seats}
        self.action_spaces = {agent: self._new_action_space() for agent in self._seats}
        self.state_space = observation_box(self.variant, copies=self.variant.players)
        self._seed = self._dealt = 0  # the first reset draws a seed, so that copies made before it differ

    @classmethod
    def parallel(cls, **options: Any) -> ParallelEnv:
        """The environment as a `ParallelEnv`, whose step plays the mover's action and ignores the others."""
        return _Parallel(cls(**options))

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.variant.names_of(self._actions)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal the seed's first game, or with no seed the next; or set up `options["position"]`."""
        seed, number = (self._seed, self._dealt) if seed is None and self._dealt else (checked_seed(seed), 0)
        self.game = numbered_game(self.variant, seed, number, position_in(options, self.variant))
        self._seed, self._dealt = seed, number + 1
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {"illegal": False} if self._lenient else {} for agent in self.agents}
        self._skip_agent_selection = None
        self._pass_on()

    def step(self, action: Any) -> None:
        if not self._is_over():
            if self._lenient:
                self._play_leniently(action)
            else:
                self._play(action)
            self._pass_on()
        elif not self.agents:
            logger.warn("step() was called after every agent had left; call reset() first")
        elif action is not None:
            raise IllegalAction(f"the game is over, so the only action is None, not {action!r}")
        else:
            for name in _CHANGED_AS_AGENTS_LEAVE:  # the caller may have kept the old ones
                setattr(self, name, getattr(self, name).copy())
            self._was_dead_step(action)

    def observe(self, agent: str) -> Any:
        if agent not in self._seats:
            raise RallyError(f"there is no agent {agent!r}; the agents are {', '.join(self._seats)}")
        game, seat = self.game, self._seats[agent]
        if self._continuous:
            return game.observation(seat)
        mask = self._mask()
        if seat != game.to_move:
            mask.fill(0)
        return {"observation": game.observation(seat), "action_mask": mask}

    def action_by(self, move: Callable[[Game], str]) -> Any:
        """What to pass to `step` for a bot's `move`. It is None once the game is over."""
        return None if self._is_over() else action_by(move, self.game, self._actions)

    def state(self) -> np.ndarray:
        """For a centralised critic: every seat's observation, one after another from seat 0."""
        return np.concatenate([self.game.observation(seat) for seat in self._seats.values()])

    def render(self) -> Any:
        return self._display.render(self.game)

    def close(self) -> None:
        self._display.close()

    def copy(self) -> Self:
        """An independent environment that goes on exactly as this one would."""
        return copy.deepcopy(self)

    __copy__ = copy

    def __getattr__(self, name: str) -> Any:
        if name in _SET_BY_RESET:
            raise AttributeError(f"call reset() first: there is no {name} yet")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _is_over(self) -> bool:
        """Whether the agents can only leave. A subclass may end a game before the rules do."""
        return self.game.is_over

    def _new_observation_space(self) -> spaces.Space[Any]:
        if self._continuous:
            return observation_box(self.variant)
        mask = spaces.Box(0, 1, (len(self.action_names),), np.int8)
        return spaces.Dict({"observation": observation_box(self.variant), "action_mask": mask})

    def _new_action_space(self) -> spaces.Space[Any]:
        return action_space(self.variant, self._continuous, self._actions)

    def _mask(self) -> Mask:
        return (
            Renumbering.of_game(self.game).masks[0] if self._actions == RELATIVE else self.game.action_mask()
        )

    def _play(self, action: Any) -> None:
        if self._continuous:
            action = continuous_move(self.variant, action)
        elif self._actions == RELATIVE:
            action = Renumbering.of_game(self.game).checked(action)
        elif isinstance(action, str) and action not in self.variant.action_indices:
            raise IllegalAction(f"{action!r} is not in the action space")
        self.game.play(action)

    def _play_leniently(self, action: Any) -> None:
        allowed = _clipped(action) if self._continuous else self._random_if_masked(action)
        self._play(allowed)
        self.infos = {**self.infos, self.agent_selection: {"illegal": not np.array_equal(allowed, action)}}

    def _random_if_masked(self, action: Any) -> Any:
        """The draw depends only on the seed, the game's number and the move's number."""
        is_name = isinstance(action, str) and action in self.action_names
        index: Any = self.action_names.index(action) if is_name else action
        mask, index = self._mask(), index[()] if isinstance(index, np.ndarray) else index
        if not (is_whole(index) and 0 <= index < len(mask)) or mask[index]:
            return action
        legal = mask.nonzero()[0]
        return legal[int(derive(self._seed, _REPLACEMENTS, self._dealt, len(self.game.moves))) % len(legal)]

    def _pass_on(self) -> None:
        """Select the agent that is to move. If the game is over, give every agent its reward."""
        game = self.game
        self._display.follow(game)
        self.agent_selection = self.possible_agents[game.to_move]
        if game.is_over:
            self.rewards = dict(zip(self.agents, game.rewards, strict=True))
            self._cumulative_rewards = self.rewards.copy()
            self.terminations = dict.fromkeys(self.agents, not game.is_cut_off)
            self.truncations = dict.fromkeys(self.agents, game.is_cut_off)


class _Parallel(turn_based_aec_to_parallel_wrapper):
    """PettingZoo's conversion writes `active_agent` into the infos, so each step gives it new ones."""

    def step(self, actions: Any) -> Any:
        if self.agents:
            self.aec_env.infos = {agent: info.copy() for agent, info in self.aec_env.infos.items()}
        return super().step(actions)


def _clipped(action: Any) -> Any:
    return np.clip(action, -1, 1) if np.asarray(action).dtype.kind in "iuf" else action


def register_with_pettingzoo(name: str, version: int) -> None:
    """Register a game as `rally/<name>-v<version>`, for `pettingzoo.make` (from PettingZoo 1.28)."""
    if not hasattr(pettingzoo, "register"):
        return
    known_as, game = f"rally/{name}-v{version}", game_id(name, version)
    if version in BUILT_IN.get(name, ()):
        pettingzoo.register("aec", known_as, f"rally_env.{game}:env")
        pettingzoo.register("parallel", known_as, f"rally_env.{game}:parallel_env")
    else:
        pettingzoo.register("aec", known_as, RallyEnv, kwargs={"game": game})
        pettingzoo.register("parallel", known_as, RallyEnv.parallel, kwargs={"game": game})
