"""The meaning of each number in an observation.

A block's `dtype` lets compiled code, and bots, reach a stretch of the flat vector by field name.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Feature:
    name: str
    meaning: str
    size: int = 1
    low: float = 0.0
    high: float = 1.0


class Block:
    """Features that belong together, such as all that is known of one rival."""

    def __init__(self, name: str, *features: Feature) -> None:
        self.name = name
        self.features = features
        self.size = sum(feature.size for feature in features)
        self.dtype = np.dtype([(f.name, "f4", (f.size,) if f.size > 1 else ()) for f in features])

    def replacing(self, feature: Feature, *more: Feature, **renamed: Feature) -> "Block":
        """A block with these features in place of those of their names, or of their keywords' names."""
        new = {each.name: each for each in (feature, *more)} | renamed
        return Block(self.name, *(new.get(each.name, each) for each in self.features))

    def read(self, observations: np.ndarray, start: int = 0) -> np.ndarray:
        """One record for each row of `observations`, from the block that begins at `start`."""
        numbers = np.ascontiguousarray(observations[:, start : start + self.size], np.float32)
        return numbers.view(self.dtype)[:, 0]


@dataclass(frozen=True)
class Layout:
    """An observation: blocks in order, each repeated some number of times."""

    blocks: tuple[tuple[Block, int], ...]
    plane: tuple[int, ...] = ()
    """If it is given, each number of a block stands for a channel of this shape."""

    def __iter__(self) -> Iterator[tuple[str, Feature]]:
        """Every feature in order, under a full name such as `rival[0].lead`."""
        for block, count in self.blocks:
            for index in range(count):
                for feature in block.features:
                    yield f"{block.name}[{index}].{feature.name}", feature

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return sum(block.size * count for block, count in self.blocks), *self.plane

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def low(self) -> NDArray[np.float32]:
        return self._spread([feature.low for _, feature in self])

    @cached_property
    def high(self) -> NDArray[np.float32]:
        return self._spread([feature.high for _, feature in self])

    @cached_property
    def description(self) -> list[tuple[str, int]]:
        """Each feature's name and size. Two layouts with the same description can share a network."""
        return [(name, feature.size * math.prod(self.plane)) for name, feature in self]

    def feature_at(self, index: int) -> tuple[str, Feature]:
        """The full name and the feature of one number or, with planes, of one channel."""
        return [(name, feature) for name, feature in self for _ in range(feature.size)][index]

    def fault_in(self, observation: np.ndarray) -> str | None:
        """Why these numbers do not fit the layout, or None if they do."""
        if observation.shape != self.shape:
            return f"should be {self.size} numbers, not {observation.size}"
        for index in map(tuple, np.argwhere(~((self.low <= observation) & (observation <= self.high)))):
            name, feature = self.feature_at(index[0])
            return f"{name} is {observation[index]:g}, outside {feature.low:g} to {feature.high:g}"
        return None

    def markdown(self) -> str:
        """The layout as a Markdown table, for the docs."""
        lines = [
            f"| block | feature | {'channel' if self.plane else 'index'} | range | meaning |",
            "|---|---|---|---|---|",
        ]
        start = 0
        for block, count in self.blocks:
            title, index = block.name + (f" × {count}, every {block.size}" if count > 1 else ""), start
            for f in block.features:
                span = f"{index}–{index + f.size - 1}" if f.size > 1 else str(index)
                lines.append(f"| {title} | `{f.name}` | {span} | {f.low:g} to {f.high:g} | {f.meaning} |")
                title, index = "", index + f.size
            start += block.size * count
        return "\n".join(lines)

    def _spread(self, by_feature: list[float]) -> NDArray[np.float32]:
        return np.repeat(np.array(by_feature, np.float32), [size for _, size in self.description]).reshape(
            self.shape
        )
