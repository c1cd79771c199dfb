"""Whether an SB3 model saw our observations and took our actions as they are, or through a wrapper."""

import base64
import math
import pickletools
from typing import Any, NamedTuple, Self

import numpy as np

from rally_agents.bots.errors import BotError
from rally_env import Variant
from rally_env.core.engine import FEATURES
from rally_env.core.registry import find_engine

_WAY_OUT = (
    "A .zip does not hold its wrappers. rally_agents.save_bot keeps a VecNormalize; train without any "
    "other, or enter a module:Class bot that applies it"
)


class TrainedSpaces(NamedTuple):
    """The bounds of the observations that a model was given, from what SB3 writes in `data`."""

    low: np.ndarray
    high: np.ndarray
    transformed: str | None = None
    """The evidence, in words, that a wrapper changed its observations; None if there is none."""

    @classmethod
    def read(cls, data: dict[str, Any]) -> Self:
        seen = data["observation_space"]
        if _kind(seen) != "Box" or len(seen["_shape"]) not in (1, 3):
            raise _wrapped(f"its observations were a {_kind(seen)} of shape {seen['_shape']}, not our Box")
        _check_actions(data["action_space"])
        low, high = _bounds(seen)
        if np.isinf(low).any() or np.isinf(high).any():
            raise _wrapped("its observations had no bounds, as after NormalizeObservation")
        last = np.frombuffer(max(_buffers(data.get("_last_obs")), key=len, default=b""), low.dtype)
        if np.all(np.abs(last.reshape(-1, len(low)) - (low + high) / 2) <= (high - low) / 2 + 1e-4):
            return cls(low, high)
        if data.get("_last_original_obs") is not None:
            return cls(
                low, high, "it was trained on observations that VecNormalize had rescaled (norm_obs=True)"
            )
        return cls(
            low, high, "its last observations in training lie outside their bounds: they were transformed"
        )

    def check(self, *variants: Variant) -> str:
        """Return the kind of observation that the model saw, or raise BotError if a wrapper changed it."""
        kinds = [
            kind
            for variant in variants
            for kind in variant.engine.observations
            if self._matches(variant.observing(kind))
        ]
        if self.transformed:
            raise _wrapped(self.transformed)
        return next(iter(kinds), FEATURES)

    def _matches(self, variant: Variant) -> bool:
        size, layout = len(self.high), variant.layout
        frames, rest = divmod(size, layout.size)
        stacks = np.repeat(layout.high, frames), np.tile(layout.high.ravel(), frames)
        if frames > 1 and not rest and any(np.allclose(self.high, stack) for stack in stacks):
            raise _wrapped(f"it saw {frames} observations at once, as under VecFrameStack")
        if size != layout.size:
            return False
        lows = (low.ravel() for low in _lows(variant))
        if not (
            np.allclose(self.high, layout.high.ravel()) and any(np.allclose(self.low, low) for low in lows)
        ):
            raise _wrapped(
                f"its observations had other bounds than {variant.engine.id}'s: they were rescaled"
            )
        return True


def _lows(variant: Variant) -> list[np.ndarray]:
    """The observation's lower bounds with and without the house rules, since a bot may play under both."""
    newest = find_engine(variant.engine.name)
    plain = {name: value for name, value in variant.rules.items() if name not in newest.house_rules}
    others = (
        [newest.variant(plain), newest.variant({**plain, **newest.house_rules})] if newest.house_rules else []
    )
    return [each.observing(variant.observation).layout.low for each in (variant, *others)]


def _check_actions(space: dict[str, Any]) -> None:
    if _kind(space) == "Box":
        low, high = _bounds(space)
        if not (np.all(low == -1) and np.all(high == 1)):
            raise _wrapped("its actions did not run from -1 to 1, as after RescaleAction or ClipAction")
    elif "n" not in space or _kind(space) == "MultiBinary" or int(space.get("start", 0)):
        raise _wrapped(f"its actions were a {_kind(space)} that is not ours")


def _wrapped(cause: str) -> BotError:
    return BotError(f"{cause}, so it would play otherwise than it learnt to. {_WAY_OUT}")


def _kind(space: dict[str, Any]) -> str:
    return space[":type:"].rstrip("'>").rpartition(".")[2]


def _bounds(box: dict[str, Any]) -> list[np.ndarray]:
    """A Box's low and high, read from its pickle, since the readable copy shortens long arrays."""
    size = np.dtype(box["dtype"]).itemsize * math.prod(box["_shape"])
    low, high, *_ = (buffer for buffer in _buffers(box) if len(buffer) == size)
    return [np.frombuffer(side, box["dtype"]) for side in (low, high)]


def _buffers(pickled: dict[str, Any] | None) -> list[bytes | bytearray]:
    """The contents of the arrays in a pickle, which is read as a list of opcodes and never run."""
    opcodes = pickletools.genops(base64.b64decode(pickled[":serialized:"])) if pickled else ()
    return [argument for _, argument, _ in opcodes if isinstance(argument, bytes | bytearray)]
