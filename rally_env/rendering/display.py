"""An environment's render modes."""

import importlib
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from gymnasium import logger

from rally_env.core.engine import Variant
from rally_env.core.game import Game
from rally_env.core.state import Position
from rally_env.support.errors import RallyError
from rally_env.support.extras import require_extra


def drawn_by(module: str) -> Callable[[Position], np.ndarray]:
    """A module's `draw` function. The module needs pygame, so it is imported only for the first picture."""

    def draw(position: Position) -> np.ndarray:
        require_extra("render", "pygame")
        return importlib.import_module(module).draw(position)

    return draw


class Display:
    METADATA: ClassVar[dict[str, Any]] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}

    @classmethod
    def metadata(cls, variant: Variant) -> dict[str, Any]:
        """An environment's name and render modes."""
        modes = cls.METADATA["render_modes"] if variant.engine.draw else ["ansi"]
        return {**cls.METADATA, "name": variant.engine.id, "render_modes": list(modes)}

    def __init__(self, mode: str | None, metadata: dict[str, Any] = METADATA) -> None:
        """`metadata` is the environment's, whose `render_fps` a user may change at any time."""
        if mode not in (None, *self.METADATA["render_modes"]):
            modes = ", ".join(self.METADATA["render_modes"])
            raise RallyError(f"unknown render_mode {mode!r}; the modes are {modes}")
        if mode == "human":  # libraries ask for rgb_array just in case, so that waits for the first picture
            require_extra("render", "pygame")
        self._metadata = metadata
        self.mode = mode
        self._clock: Any = None  # while the window is open
        self._dismissed = False

    def render(self, game: Game) -> Any:
        if self.mode == "ansi":
            return game.render()
        if self.mode == "rgb_array":
            return game.picture()
        if self.mode is None:
            logger.warn("render() does nothing without a render_mode")
        return self.follow(game)

    def follow(self, game: Game) -> None:
        """In `human` mode, show the game after each move, until the person closes the window."""
        if self.mode != "human" or self._dismissed:
            return
        import pygame

        frame = pygame.surfarray.make_surface(game.picture().swapaxes(0, 1))
        window = pygame.display.get_surface()
        if window is None or window.get_size() != frame.get_size():
            window = pygame.display.set_mode(frame.get_size())
            pygame.display.set_caption(game.variant.engine.id)
        window.blit(frame, (0, 0))
        pygame.display.flip()
        self._clock = self._clock or pygame.time.Clock()
        self._clock.tick(self._metadata["render_fps"])
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self._dismissed = True
            self.close()

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
            self._clock = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Display, (self.mode, self._metadata)
