"""The rules, compiled."""

import numpy as np

from rally_env.compiled import kernel
from rally_env.games.machbox.legal import mark_legal
from rally_env.games.machbox.observation import observe
from rally_env.games.machbox.road import chart_cars
from rally_env.games.machbox.rules import deal, play, progress, reward
from rally_env.kernels import Kernels

KERNELS = Kernels(
    "machbox", deal=deal, play=play, mark_legal=mark_legal, observe=observe, reward=reward, progress=progress
)


@kernel("machbox")
def chart(states: np.ndarray) -> None:
    chart_cars(states[0])
