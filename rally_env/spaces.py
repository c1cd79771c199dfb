"""Gymnasium spaces for a variant."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rally_env.engine import Variant


def observation_box(variant: Variant) -> spaces.Box:
    return spaces.Box(variant.layout.low, variant.layout.high, dtype=np.float32)


class ActionSpace(spaces.Discrete):
    """A `Discrete` whose masked `sample` gives the same draws sooner: the stock one costs more than a step."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        is_mask = isinstance(mask, np.ndarray) and mask.dtype == np.int8 and mask.shape == (self.n,)
        if is_mask and probability is None:
            legal = mask.nonzero()[0]
            if 0 < len(legal) == mask.tobytes().count(1):
                return legal[self.np_random.integers(len(legal))]
        return super().sample(mask, probability)
