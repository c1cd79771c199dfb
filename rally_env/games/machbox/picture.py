"""The road from above. Cars race to the right, so lane 0, on the driver's left, is at the top."""

from typing import Any

import numpy as np

from rally_env.core.state import Position
from rally_env.games.machbox.position import hand_size_in
from rally_env.games.machbox.render import POLICE_LETTERS, headline
from rally_env.rendering.canvas import FADED, INK, PAPER, SEAT_COLOURS, Canvas, shade

WIDTH, MARGIN, TOP, LANE, PANEL = 960, 16, 66, 36, 150
CARD_WIDTH, CARD_HEIGHT, HAND_WIDTH = 76, 104, 420
GRASS, TARMAC, GLASS, SAND, FLAME, BLUE = "#86b66a", "#474d57", "#1f2b38", "#e3c47f", "#f07f2f", "#2f6fdf"
TRAFFIC, MINT = "#b9c2cc", "#9df0c0"
_HEADINGS = {"oncoming": -1, "crossing_left": -1j, "crossing_right": 1j}


def draw(position: Position) -> np.ndarray:
    road = Road(position["rules"])
    canvas = road.canvas
    canvas.text(headline(position), MARGIN, 24, 26, anchor="midleft")
    road.pave(sand=sum(racer["sand"] for racer in position["racers"]))
    road.add_cars(position)
    _hand(canvas, position, road.bottom + 40)
    _standings(canvas, position, road.bottom + 44)
    return canvas.pixels()


class Road:
    def __init__(self, rules: dict[str, Any]) -> None:
        self.lanes, self.length = rules["lanes"], rules["length"]
        self.run_up = max(3, *rules["car_lengths"])
        self.row = (WIDTH - 2 * MARGIN) / (self.run_up + self.length + 2)
        self.bottom = TOP + self.lanes * LANE
        self.canvas = Canvas(WIDTH, self.bottom + PANEL + 12)

    def x(self, row: float) -> float:
        """The edge of a row that is nearer the start."""
        return MARGIN + (self.run_up + row) * self.row

    def pave(self, sand: int) -> None:
        canvas, height = self.canvas, self.bottom - TOP
        canvas.box(GRASS, 0, TOP - 22, WIDTH, height + 44)
        canvas.box(TARMAC, 0, TOP, WIDTH, height)
        for row in range(self.length + 1):
            canvas.box(shade(TARMAC, 0.07), self.x(row), TOP, 1, height)
            for y in (TOP - 4, self.bottom):
                canvas.box(SEAT_COLOURS[0] if row % 2 else PAPER, self.x(row), y, self.row + 0.5, 4)
            for lane in range(1, self.lanes):
                canvas.box(shade(TARMAC, 0.5), self.x(row + 0.25), TOP + lane * LANE - 0.5, self.row / 2, 1.5)
            if row % 10 == 0:
                canvas.text(str(row), self.x(row + 0.5), self.bottom + 14, 17, shade(GRASS, -0.6))
        scatter = np.random.default_rng(0).random((500 * min(sand, 4), 3))
        for x, y, size in scatter:
            canvas.oval(SAND, x * WIDTH, TOP + 2 + y * (height - 4), 0.7 + size * 1.3)
        canvas.box(PAPER, self.x(1), TOP, 2, height)
        for square in range(self.lanes * 8):
            down, along = divmod(square, 2)
            colour = PAPER if (down + along) % 2 else INK
            canvas.box(colour, self.x(self.length) + along * 9, TOP + down * LANE / 4, 9, LANE / 4)
        for lane in range(self.lanes):
            canvas.text(str(lane), MARGIN / 2, TOP + (lane + 0.5) * LANE, 16, shade(TARMAC, 0.5))

    def add_cars(self, position: Position) -> None:
        canvas = self.canvas
        for car in position["traffic"]:
            rows, lanes = (3, 1) if car["kind"] == "oncoming" else (2, 2)
            x, y = self._car(car, rows, lanes, TRAFFIC)
            canvas.arrow(INK, x, y, _HEADINGS[car["kind"]], min(9, self.row * 0.6))
        for letter, car in zip(POLICE_LETTERS, position["police"], strict=False):
            x, y = self._car(car, 3, 1, "white")
            canvas.box(BLUE, x - 7, y - 10, 14, 10, 2)
            canvas.box(SEAT_COLOURS[0], x - 7, y, 14, 10, 2)
            canvas.text(letter, x, y + 1, 19, "white")
        for seat, (car, rows) in enumerate(
            zip(position["racers"], position["rules"]["car_lengths"], strict=True)
        ):
            x, y = self._car(car, rows, 1, SEAT_COLOURS[seat])
            canvas.oval("white", x, y, 7.5)
            canvas.text(str(seat), x, y + 1, 17)

    def _car(self, car: dict[str, Any], rows: int, lanes: int, colour: str) -> tuple[float, float]:
        """Draw a body with wheels and windows, and return its middle."""
        x, y = self.x(car["row"] + 1 - rows / 2), TOP + (car["lane"] + lanes / 2) * LANE
        length, breadth = (
            (rows * self.row - 2, LANE - 11) if lanes == 1 else (2 * LANE - 10, rows * self.row - 6)
        )

        def part(paint: Any, along: float, across: float, long: float, broad: float, corner: float) -> None:
            sides = (along * length, across * breadth, long * length, broad * breadth)
            dx, dy, width, height = sides if lanes == 1 else (sides[1], sides[0], sides[3], sides[2])
            self.canvas.box(paint, x + dx - width / 2, y + dy - height / 2, width, height, corner)

        if car.get("boosted"):
            tail = x - length / 2
            self.canvas.polygon(FLAME, [(tail, y - 8), (tail - 24, y), (tail, y + 8)])
            self.canvas.polygon(SEAT_COLOURS[1], [(tail, y - 4), (tail - 13, y), (tail, y + 4)])
        for axle in (-0.28, 0.28):
            part("#15191e", axle, 0, 0.18, 1.14, 2)
        part(colour, 0, 0, 1, 1, 7)
        part(GLASS, 0, 0, 0.62, 0.8, 5)
        part(shade(colour, 0.15), 0, 0, 0.36, 0.8, 2)
        if car.get("stalled"):
            self._star(x + (length if lanes == 1 else breadth) / 2 - 5, y - 11)
        if car.get("recovering"):
            self._shield(x + length / 2 - 5, y - 11)
        return x, y

    def _shield(self, x: float, y: float) -> None:
        outline = [(-8, -9), (8, -9), (8, 3), (0, 11), (-8, 3)]
        self.canvas.polygon(MINT, [(x + across, y + down) for across, down in outline])
        self.canvas.text("+", x, y - 1, 20)

    def _star(self, x: float, y: float) -> None:
        points = complex(x, y) + np.exp(2j * np.pi * np.arange(16) / 16) * np.tile([11, 6], 8)
        self.canvas.polygon("#fff06a", zip(points.real, points.imag, strict=True))
        self.canvas.text("!", x, y + 1, 17)


def _hand(canvas: Canvas, position: Position, top: float) -> None:
    seat = position["to_move"]
    hand = position["racers"][seat]["hand"]
    slots = hand_size_in(position)
    width = min(CARD_WIDTH, HAND_WIDTH / slots - 8)
    for slot in range(slots):
        x = MARGIN + slot * (width + 8)
        canvas.box(
            SEAT_COLOURS[seat] if slot < len(hand) else shade(PAPER, -0.05),
            x,
            top,
            width,
            CARD_HEIGHT,
            8,
        )
        if slot < len(hand):
            canvas.box("white", x + 3, top + 3, width - 6, CARD_HEIGHT - 6, 6)
            _emblem(canvas, hand[slot], x + width / 2, top + 42)
            canvas.text(
                hand[slot].replace("_", " "),
                x + width / 2,
                top + CARD_HEIGHT - 18,
                round(18 * width / CARD_WIDTH),
            )


def _emblem(canvas: Canvas, card: str, x: float, y: float) -> None:
    kind, _, detail = card.partition("_")
    if kind in ("turn", "drift"):
        for side in {"left": [-1], "right": [1], "": [-1, 1]}[detail]:
            canvas.arrow(
                BLUE, x, y + (0 if detail else 14 * side), (kind == "drift") + side * 1j, 20 if detail else 13
            )
    elif kind == "nitro":
        for index in range(int(detail)):
            middle = x + (index - (int(detail) - 1) / 2) * 17
            canvas.polygon(
                FLAME, [(middle - 9, y - 17), (middle + 10, y), (middle - 9, y + 17), (middle - 2, y)]
            )
    elif kind == "sand":
        canvas.polygon(
            SAND, [(x - 26, y + 16), (x - 8, y - 14), (x + 3, y + 2), (x + 11, y - 6), (x + 26, y + 16)]
        )
    elif kind == "police":
        canvas.box(BLUE, x - 22, y - 11, 22, 22, 6)
        canvas.box(SEAT_COLOURS[0], x, y - 11, 22, 22, 6)
    elif kind == "steal":
        canvas.box(FADED, x - 2, y - 19, 26, 38, 4)
        canvas.arrow(SEAT_COLOURS[3], x - 8, y, -1, 17)
    else:
        wide, tall = (50, 26) if kind == "oncoming" else (26, 50)
        canvas.box(TRAFFIC, x - wide / 2, y - tall / 2, wide, tall, 7)
        for direction, offset in [(-1, 0)] if kind == "oncoming" else [(-1j, -11), (1j, 11)]:
            canvas.arrow(INK, x, y + offset, direction, 10)


def _standings(canvas: Canvas, position: Position, top: float) -> None:
    for seat, racer in enumerate(position["racers"]):
        x, y = 470 + seat // 4 * 245, top + 6 + seat % 4 * 22
        notes = [f"row {racer['row']}", f"{len(racer['hand'])} in hand"]
        notes += ["hit"] * racer["stalled"] + ["recovering"] * ("recovering" in racer)
        notes += [f"{racer['sand']} sand"] * bool(racer["sand"])
        canvas.oval(SEAT_COLOURS[seat], x, y, 9)
        canvas.text(str(seat), x, y + 1, 17)
        canvas.text(", ".join(notes), x + 16, y + 1, 20, anchor="midleft")
    played = ", ".join(position["discards"][-3:]).replace("_", " ") or "none"
    canvas.text(
        f"deck: {len(position['deck'])}    last discards: {played}", 461, top + 96, 19, FADED, "midleft"
    )
