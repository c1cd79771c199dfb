"""The meaning of each number in an observation.

A block's `dtype` lets compiled code, and bots, reach a stretch of the flat vector by field name.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rally_env.support.checks import is_whole
from rally_env.support.errors import InvalidGame

ONE_OF = "one of: "


@dataclass(frozen=True)
class Seats:
    """Items that are seats, in the order of play. Those beyond the number of players are not shown.

    Attributes:
        count: How many the observation has room for.
        first: The first one's place after the observer: 0 for the observer itself, and 1 for its rivals
            alone. None means that they go by number, from seat 0.
    """

    count: int
    first: int | None = 0

    def __post_init__(self) -> None:
        first = 0 if self.first is None else self.first
        if not (is_whole(self.count) and is_whole(first) and self.count > 0 and first >= 0):
            raise InvalidGame(f"{self}: count should be a whole number from 1, and first from 0 or None")

    def __len__(self) -> int:
        return self.count

    def seen_by(self, observer: int, players: int) -> list[int]:
        """The numbers of those seats that are at the table."""
        if self.first is None:
            return list(range(players))[: self.count]
        return [(observer + place) % players for place in range(self.first, players)][: self.count]


Axis = Seats | Sequence[str]


@dataclass(frozen=True)
class Feature:
    """One or more numbers of an observation. `items` and `scale` are for readers, and change no network.

    Attributes:
        name: Its field in the block's `dtype`.
        meaning: A few words for people and language models.
        size: How many numbers it has. With `items`, it can be left out.
        low: The least that a number can be.
        high: The most.
        items: A name for each number, such as the kinds of card, or `Seats`. A pair of those names the rows
            and columns of a table, which is stored row by row.
        scale: A number is shown times this: 13 if the observation holds chips / 13.
    """

    name: str
    meaning: str
    size: int = 1
    low: float = 0.0
    high: float = 1.0
    _: KW_ONLY
    items: Axis | Sequence[Axis] = ()
    scale: float = 1.0

    def __post_init__(self) -> None:
        axes = _checked_axes(self.name, self.items)
        named = math.prod(map(len, axes))
        if axes and self.size not in (1, named):
            raise InvalidGame(f"{self.name}: its items name {named} numbers, but its size is {self.size}")
        if not (isinstance(self.scale, int | float | np.number) and 0 < self.scale < math.inf):
            raise InvalidGame(f"{self.name}: scale should be a number above 0, not {self.scale!r}")
        object.__setattr__(self, "items", axes[0] if len(axes) == 1 else axes)
        object.__setattr__(self, "size", named if axes else self.size)

    @property
    def axes(self) -> tuple[Axis, ...]:
        """The names along each dimension. A meaning of the form "one of: a, b, c" gives them too."""
        listed = self.meaning.removeprefix(ONE_OF).split(", ")
        is_listed = self.meaning.startswith(ONE_OF) and len(listed) == self.size
        return _checked_axes(self.name, self.items or (listed if is_listed else ()))


def _checked_axes(owner: str, items: object) -> tuple[Axis, ...]:
    def is_axis(names: object) -> bool:
        if isinstance(names, list | tuple):
            return bool(names) and all(isinstance(name, str) for name in names)
        return isinstance(names, Seats)

    axes = [items] if is_axis(items) else items
    if not (isinstance(axes, list | tuple) and all(map(is_axis, axes))):
        raise InvalidGame(
            f"{owner}: items should be a list of texts, Seats, or a pair of those: {items!r:.60}"
        )
    return tuple(axis if isinstance(axis, Seats) else tuple(axis) for axis in axes)


class Block:
    """Features that belong together, such as all that is known of one rival.

    If a layout repeats the block, `items` names the copies, as it names the numbers of a `Feature`.
    """

    items: Axis = ()

    def __init__(self, name: str, *features: Feature, items: Axis = ()) -> None:
        if len(axes := _checked_axes(name, items)) > 1:
            raise InvalidGame(f"{name}: a block's items should be one list of texts, or Seats")
        self.name = name
        self.features = features
        self.items = axes[0] if axes else ()
        self.size = sum(feature.size for feature in features)
        self.dtype = np.dtype([(f.name, "f4", (f.size,) if f.size > 1 else ()) for f in features])

    def replacing(self, feature: Feature, *more: Feature, **renamed: Feature) -> "Block":
        """A block with these features in place of those of their names, or of their keywords' names."""
        new = {each.name: each for each in (feature, *more)} | renamed
        return Block(self.name, *(new.get(each.name, each) for each in self.features), items=self.items)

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

    def __post_init__(self) -> None:
        for block, count in self.blocks:
            if 0 < len(block.items) < count:
                raise InvalidGame(f"{block.name}: has {count} copies, but its items name {len(block.items)}")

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
