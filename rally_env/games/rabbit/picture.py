"""The lake from above, with the carrots to the right."""

import math
from typing import Any

import numpy as np

from rally_env.core.state import Position
from rally_env.games.rabbit.narration import last_bridge_in_words
from rally_env.games.rabbit.options import ISLAND_RADIUS, PLANK_WIDTH, STONE_RADIUS, TABLE_END
from rally_env.games.rabbit.render import headline
from rally_env.games.rabbit.state import TITLES
from rally_env.rendering.canvas import FADED, INK, PAPER, SEAT_COLOURS, Canvas, Spot, shade

WIDTH, MARGIN, TOP, MOST_HEIGHT, PANEL = 960, 16, 44, 560, 64
WATER, BEACH, MEADOW, STONE, BLOCK, LEAF = "#62b3d9", "#ecd9a0", "#7cba5d", "#9aa1a8", "#b07c52", "#2f8043"
PLANK_COLOURS = ("#fdfbf3", "#f7d23e", "#f08a33", "#d9453b", "#58a84e", "#6a4fb3")


def draw(position: Position) -> np.ndarray:
    lake = Lake(position["rules"])
    lake.canvas.text(headline(position), MARGIN, 24, 26, anchor="midleft")
    lake.fill()
    for obstacle in position["rules"]["obstacles"] + position["generated"]:
        lake.add_obstacle(obstacle)
    lake.add_islands(position)
    if position["last_bridge"]:
        lake.add_bridge(position["last_bridge"], position["rules"]["planks"])
    lake.add_rabbits(position)
    _panel(lake.canvas, position, TOP + lake.height)
    return lake.canvas.pixels()


class Lake:
    def __init__(self, rules: dict[str, Any]) -> None:
        self.goal = rules["distance"] + 2 * ISLAND_RADIUS
        length = self.goal + 2 * TABLE_END
        self.scale = min((WIDTH - 2 * MARGIN) / length, MOST_HEIGHT / rules["width"])
        self.length, self.height = length * self.scale, rules["width"] * self.scale
        self.left = (WIDTH - self.length) / 2
        self.canvas = Canvas(WIDTH, TOP + 2 * round(self.height / 2) + PANEL)

    def spot(self, x: float, y: float) -> Spot:
        return self.left + (x + TABLE_END) * self.scale, TOP + self.height / 2 - y * self.scale

    def disc(self, colour: Any, x: float, y: float, radius: float) -> None:
        self.canvas.oval(colour, *self.spot(x, y), max(radius * self.scale, 1))

    def fill(self) -> None:
        self.canvas.box(WATER, self.left, TOP, self.length, self.height, 12)
        self.canvas.clip(self.left, TOP, self.length, self.height)
        for x, y, size in np.random.default_rng(1).random((round(self.length * self.height / 7000), 3)):
            self.canvas.box(
                shade(WATER, 0.2), self.left + x * self.length, TOP + y * self.height, 10 + 18 * size, 2, 1
            )

    def add_obstacle(self, obstacle: dict[str, list[float]]) -> None:
        for colour, inset in ((shade(BLOCK, -0.25), 0), (BLOCK, 0.4)):
            if "circle" in obstacle:
                x, y, radius = obstacle["circle"]
                self.disc(colour, x, y, radius - inset)
            else:
                x0, y0, x1, y1 = obstacle["box"]
                sides = (max(side - 2 * inset, 0.2) * self.scale for side in (x1 - x0, y1 - y0))
                self.canvas.box(colour, *self.spot(x0 + inset, y1 - inset), *sides)

    def add_islands(self, position: Position) -> None:
        for x in (0, self.goal):
            self.disc(BEACH, x, 0, ISLAND_RADIUS)
            self.disc(MEADOW, x, 0, ISLAND_RADIUS - 1.1)
        taken = sum("place" in rabbit for rabbit in position["rabbits"])
        for rank in range(taken, len(position["rabbits"]) - 1):
            x, y = self.spot(self.goal + (0, -3.2, 3.2)[rank], (0.6, 1, 1)[rank])
            _carrot(self.canvas, x, y, self.scale * (3.2 - 0.7 * rank), "#f9c22e" if rank == 0 else "#f08a33")

    def add_bridge(self, bridge: dict[str, Any], planks: list[float]) -> None:
        """A plank that failed is drawn at its true length, sinking, with a splash at its end."""
        start, end = (np.array(spot) for spot in bridge["span"])
        colour, span = PLANK_COLOURS[bridge["plank"]], math.dist(start, end)
        if not bridge["held"]:
            if bridge["stone"]:
                self.disc(shade(WATER, -0.18), bridge["stone"][0], bridge["stone"][1], STONE_RADIUS)
            end = start + (end - start) * min(1, planks[bridge["plank"]] / span)
            for ring, radius in enumerate((2.9, 2.6, 1.9, 1.6)):
                self.disc(shade(WATER, 0.15 if ring % 2 else 0.8), end[0], end[1], radius)
        for paint, width in ((shade(colour, -0.35), PLANK_WIDTH), (colour, PLANK_WIDTH - 0.6)):
            paint = paint if bridge["held"] else shade(paint, 0).lerp(WATER, 0.45)
            self.canvas.line(paint, self.spot(*start), self.spot(*end), width * self.scale)

    def add_rabbits(self, position: Position) -> None:
        for seat, rabbit in enumerate(position["rabbits"]):
            if isinstance(rabbit["at"], list):
                x, y = rabbit["at"]
                self.disc(shade(STONE, -0.3), x, y, STONE_RADIUS)
                self.disc(STONE, x, y, STONE_RADIUS - 0.25)
            else:
                x = (0 if rabbit["at"] == "start" else self.goal) + (
                    seat - (len(position["rabbits"]) - 1) / 2
                ) * 2.9
                y = -3.2 * (rabbit["at"] == "carrots")
            _rabbit(self.canvas, *self.spot(x, y), max(1.35 * self.scale, 5), SEAT_COLOURS[seat])
        self.canvas.clip()


def _rabbit(canvas: Canvas, x: float, y: float, size: float, colour: str) -> None:
    for paint, grown in ((shade(colour, -0.45), 1), (colour, 0)):
        for side in (-1, 1):
            canvas.oval(
                paint, x + side * size * 0.45, y - size * 1.35, size * 0.32 + grown, size * 0.85 + grown
            )
        canvas.oval(paint, x, y, size + grown, size * 0.9 + grown)
    for side in (-1, 1):
        canvas.oval(shade(colour, 0.6), x + side * size * 0.45, y - size * 1.4, size * 0.13, size * 0.5)
        canvas.oval(INK, x + side * size * 0.38, y - size * 0.12, size * 0.14)
    canvas.oval(PAPER, x, y + size * 0.35, size * 0.3, size * 0.22)


def _carrot(canvas: Canvas, x: float, y: float, size: float, colour: str) -> None:
    for lean in (-0.4, 0, 0.4):
        canvas.line(LEAF, (x, y - size * 0.6), (x + lean * size, y - size * 1.3), size * 0.2)
    canvas.polygon(
        colour, [(x - size * 0.4, y - size * 0.55), (x + size * 0.4, y - size * 0.55), (x, y + size)]
    )
    canvas.oval(colour, x, y - size * 0.55, size * 0.41, size * 0.22)


def _panel(canvas: Canvas, position: Position, top: float) -> None:
    """The planks in proportion, the rolled one ringed; the last bridge; the titles won."""
    planks, x = position["rules"]["planks"], MARGIN + 4.0
    for index, plank in enumerate(planks):
        length = 340 * plank / sum(planks)
        if index == position["plank"]:
            canvas.box(INK, x - 4, top + 14, length + 8, 22, 5)
        canvas.box(shade(PLANK_COLOURS[index], -0.35), x - 1, top + 17, length + 2, 16, 2)
        canvas.box(PLANK_COLOURS[index], x, top + 18, length, 14, 2)
        canvas.text(f"{plank:g}", x + length / 2, top + 48, 18, FADED)
        x += length + 12
    if bridge := position["last_bridge"]:
        words = f"seat {bridge['seat']}: {last_bridge_in_words(position)}"
        canvas.text(words, WIDTH - MARGIN, top + 22, 21, anchor="midright")
    places = sorted(
        (rabbit["place"], seat) for seat, rabbit in enumerate(position["rabbits"]) if "place" in rabbit
    )
    titles = "    ".join(f"{TITLES[place - 1]}: seat {seat}" for place, seat in places)
    canvas.text(titles, WIDTH - MARGIN, top + 46, 19, FADED, "midright")
