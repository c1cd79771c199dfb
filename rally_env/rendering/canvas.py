"""Smooth shapes and text on pygame, with no window."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

Spot = tuple[float, float]

INK, PAPER, FADED = "#22303c", "#f7f3ea", "#75818b"
SEAT_COLOURS = ("#e2483d", "#f5b82e", "#3fae6b", "#a468d6", "#f07f2f", "#35b8c9", "#ee7fb0", "#a3b838")
_FINE = 2
"""Everything is drawn this many times as large, and then shrunk."""


@functools.cache
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)
    return pygame.font.Font(None, size)


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.size = width, height
        self._surface = pygame.Surface((width * _FINE, height * _FINE), depth=32)
        self._surface.fill(PAPER)

    def clip(self, *box: float) -> None:
        """Draw only within x, y, width and height; with none, everywhere again."""
        self._surface.set_clip([side * _FINE for side in box] or None)

    def box(self, colour: Any, x: float, y: float, width: float, height: float, corner: float = 0) -> None:
        sides = [round(side * _FINE) for side in (x, y, width, height)]
        pygame.draw.rect(self._surface, colour, sides, border_radius=round(corner * _FINE))

    def oval(self, colour: Any, x: float, y: float, wide: float, tall: float | None = None) -> None:
        """Draw an ellipse, given its centre and its radii."""
        tall = wide if tall is None else tall
        pygame.draw.ellipse(
            self._surface, colour, [v * _FINE for v in (x - wide, y - tall, 2 * wide, 2 * tall)]
        )

    def polygon(self, colour: Any, corners: Iterable[Spot]) -> None:
        pygame.draw.polygon(self._surface, colour, [(x * _FINE, y * _FINE) for x, y in corners])

    def line(self, colour: Any, start: Spot, end: Spot, width: float) -> None:
        one, other = complex(*start), complex(*end)
        aside = 0.5j * width * (other - one) / (abs(other - one) or 1)
        self.polygon(
            colour, [(z.real, z.imag) for z in (one + aside, other + aside, other - aside, one - aside)]
        )

    def arrow(self, colour: Any, x: float, y: float, direction: complex, size: float) -> None:
        """Draw an arrow centred on x and y. `direction` is 1 for right and 1j for down."""
        half = [1, 0.1 + 0.7j, 0.1 + 0.25j, -1 + 0.25j]
        outline = [complex(z) for z in half] + [complex(z).conjugate() for z in reversed(half)]
        corners = (complex(x, y) + z * size * direction / abs(direction) for z in outline)
        self.polygon(colour, [(z.real, z.imag) for z in corners])

    def text(
        self, words: str, x: float, y: float, size: int, colour: Any = INK, anchor: str = "center"
    ) -> None:
        picture = _font(size * _FINE).render(words, True, colour)
        self._surface.blit(picture, picture.get_rect(**{anchor: (x * _FINE, y * _FINE)}))

    def pixels(self) -> NDArray[np.uint8]:
        shrunk = pygame.transform.smoothscale(self._surface, self.size)
        return np.ascontiguousarray(pygame.surfarray.array3d(shrunk).swapaxes(0, 1))


def shade(colour: Any, amount: float) -> pygame.Color:
    """The colour made lighter by a positive amount, or darker by a negative one."""
    return pygame.Color(colour).lerp("white" if amount > 0 else "black", abs(amount))
