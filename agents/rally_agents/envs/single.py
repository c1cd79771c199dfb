"""The Gymnasium environment for one game at a time."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from rally_agents.bots.base import decision_seeds, draw
from rally_agents.bots.runner import Runner
from rally_agents.bots.single import SingleGame
from rally_agents.envs.setting import (
    FORFEIT,
    MOST_SKIPS,
    RAISE,
    RANDOM,
    Setting,
    never_moved,
    next_seed,
    start_from,
)
from rally_env import Game, IllegalAction, RallyError
from rally_env.adapters.resetting import position_in
from rally_env.adapters.spaces import action_by, continuous_move
from rally_env.core.registry import AnyGame
from rally_env.core.relative import RELATIVE
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation, Position
from rally_env.rendering.display import Display
from rally_env.support.checks import is_whole


class LearnerEnv(gymnasium.Env[Any, Any]):
    """One learner against bots. A step runs on to the learner's next decision.

    Args:
        game: A name, an id or a `Variant`.
        render_mode: "ansi", "rgb_array" or "human".
        **options: The game's, and `opponents`, `lineup`, `seat`, `illegal`, `progress_reward`, `actions`
            and `observation`, which docs/environments.md explains.

    Raises:
        RallyError: An option will not do.
    """

    metadata = Display.METADATA
    game: Game
    seat: int

    def __init__(self, game: AnyGame, render_mode: str | None = None, **options: Any) -> None:
        self.setting = Setting(game, **options)
        self.observation_space, self.action_space = self.setting.observation_space, self.setting.action_space
        self.metadata = Display.metadata(self.setting.variant)
        self.render_mode, self._display = render_mode, Display(render_mode, self.metadata)
        self.actions = self.setting.actions
        self._seed = self._dealt = 0
        self._has_forfeited = False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        """Deal the seed's first game, or with no seed the next; or set up `options["position"]`."""
        position, fresh = position_in(options, self.setting.variant), next_seed(self, seed, self._dealt > 0)
        dealing = (self._seed, self._dealt) if fresh is None else (fresh, 0)
        for skipped in range(MOST_SKIPS):
            self._deal(dealing[0], dealing[1] + skipped, position)
            if not self.game.is_over:
                super().reset(seed=None if seed is None else int(seed))
                return self.game.observation(self.seat), self._info(skipped=skipped)
        raise never_moved()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._dealt or self.game.is_over or self._has_forfeited:
            raise RallyError("there is no game under way: call reset()")
        game, setting = self.game, self.setting
        progress = self._progress()
        if setting.continuous:
            move, illegal = self._continuous_move(action)
        elif (illegal := self._is_masked(action)) and setting.illegal == FORFEIT:
            self._has_forfeited = True
            return game.observation(self.seat), setting.worst_reward, True, False, self._info(illegal)
        else:
            move = self._numbered(self._random_action() if illegal and setting.illegal == RANDOM else action)
        game.play(move)
        self._decisions += 1
        self._play_rivals()
        reward = game.rewards[self.seat] + setting.progress_reward * (self._progress() - progress)
        truncated = game.is_cut_off
        info = self._info(illegal=illegal)
        return game.observation(self.seat), reward, game.is_over and not truncated, truncated, info

    def action_by(self, move: Callable[[Game], Any]) -> Any:
        """What to pass to `step` for the move that a bot's `move` makes."""
        return action_by(move, self.game, self.actions)

    def action_masks(self) -> np.ndarray:
        """The legal actions as booleans, which sb3-contrib's MaskablePPO asks for."""
        return self._mask().astype(bool)

    def render(self) -> Any:
        return self._display.render(self.game)

    def close(self) -> None:
        self._display.close()

    def __getattr__(self, name: str) -> Any:
        hint = ": call reset() first" * (name in ("game", "seat"))
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}{hint}")

    def _deal(self, seed: int, number: int, position: Position | None) -> None:
        self.game = start_from(self.setting.variant, seed, number, position)
        mover = None if position is None else self.game.to_move
        self.seat, holders, seeds = self.setting.arrange(seed, 0, number, mover)
        games = SingleGame(self.game)
        self._runner = Runner(games, self.setting.bots, games.history)
        self._runner.seat(0, holders, seeds)
        self._own_seed, self._decisions = np.array([seeds[self.seat]], np.uint64), 0
        self._seed, self._dealt, self._has_forfeited = seed, number + 1, False
        self._play_rivals()

    def _play_rivals(self) -> None:
        game = self._runner.games.game = self.game  # a user may have put another game in its place
        self._display.follow(game)
        while not game.is_over and game.to_move != self.seat:
            self._runner.step()
            self._display.follow(game)

    def _is_masked(self, action: Any) -> bool:
        mask, index = self._mask(), action[()] if isinstance(action, np.ndarray) else action
        if isinstance(action, str):
            raise IllegalAction(f"an action is a whole number, not {action!r}")
        return bool(is_whole(index) and 0 <= index < len(mask) and not mask[index])

    def _random_action(self) -> int:
        return draw(self._mask()[None], decision_seeds(self._own_seed, self._decisions))[0]

    def _numbered(self, action: Any) -> Any:
        return Renumbering.of_game(self.game).checked(action) if self.actions == RELATIVE else action

    def _mask(self) -> Mask:
        is_relative = self.actions == RELATIVE
        mask = Renumbering.of_game(self.game).masks[0] if is_relative else self.game.action_mask()
        return np.zeros_like(mask) if self._has_forfeited else mask

    def _continuous_move(self, action: Any) -> tuple[str, bool]:
        is_numbers = np.asarray(action).dtype.kind in "iuf"
        allowed = np.clip(action, -1, 1) if self.setting.illegal != RAISE and is_numbers else action
        return continuous_move(self.setting.variant, allowed), not np.array_equal(allowed, action)

    def _progress(self) -> float:
        return float(self.game.progress()[self.seat]) if self.setting.progress_reward else 0.0

    def _info(self, illegal: bool = False, skipped: int = 0) -> dict[str, Any]:
        """It has the same keys after `reset` and `step`, since recorders stack an episode's infos."""
        mask = {} if self.setting.continuous else {"action_mask": self._mask()}
        return {"seat": self.seat, **mask, "illegal": illegal, "skipped": skipped}
