"""The kernel that reading a position needs, beside those that every game has."""

import numpy as np

from rally_env.compiler.jit import kernel
from rally_env.games.machbox.road import chart_cars


@kernel("machbox")
def chart(states: np.ndarray) -> None:
    chart_cars(states[0])
