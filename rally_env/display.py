"""An environment's render modes."""

from typing import Any, ClassVar

from gymnasium import logger

from rally_env.errors import RallyError
from rally_env.extras import require_extra
from rally_env.game import Game


class Display:
    METADATA: ClassVar[dict[str, Any]] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}

    def __init__(self, mode: str | None) -> None:
        if mode not in (None, *self.METADATA["render_modes"]):
            modes = ", ".join(self.METADATA["render_modes"])
            raise RallyError(f"unknown render_mode {mode!r}; the modes are {modes}")
        if mode in ("rgb_array", "human"):
            require_extra("render", "pygame")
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
        self._clock.tick(self.METADATA["render_fps"])
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self._dismissed = True
            self.close()

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
            self._clock = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Display, (self.mode,)
