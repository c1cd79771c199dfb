"""The numbered actions, and the names of the moves outside them."""

import numpy as np

from rally_env.games.rabbit.options import Options

HEADINGS = np.array([0, 10, -10, 20, -20, 30, -30, 45, -45, 60, -60, 90, -90, 135, -135, 180])
"""Degrees to the left of the carrot island's centre: nearest 0 first, and left before right."""
AIMS = np.arange(20, 116, 5)
"""Percentages of a plank."""
COSINES, SINES = np.cos(np.radians(HEADINGS)), np.sin(np.radians(HEADINGS))

CALL = 0
HEADING = CALL + 1  # + an index into HEADINGS
AIM = HEADING + len(HEADINGS)  # + an index into AIMS

NAMES = ("call", *(f"heading:{degrees}" for degrees in HEADINGS), *(f"aim:{percent}" for percent in AIMS))


def action_names(options: Options) -> tuple[str, ...]:
    return NAMES


def continuous_move(numbers: list[float]) -> str:
    """The move for three numbers from -1 to 1: a call if the first is above 0, else a heading and an aim."""
    call, heading, aim = numbers
    least, most = int(AIMS[0]), int(AIMS[-1])
    return "call" if call > 0 else f"place:{heading * 180}:{least + (most - least) * (aim + 1) / 2}"


def continuous_numbers(turn: list[str]) -> list[float]:
    """The three numbers that make the same move as a turn of numbered actions."""
    if turn == ["call"]:
        return [1, 0, 0]
    (degrees, percent), least, most = (int(name.partition(":")[2]) for name in turn), AIMS[0], AIMS[-1]
    return [-1, degrees / 180, 2 * (percent - least) / (most - least) - 1]
