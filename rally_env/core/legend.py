"""An observation as its reader knows it, by the names that its features give their items.

The exported page draws from the same `Entry`s, in `page/plain/legend.js`.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rally_env.core.layout import ONE_OF, Axis, Block, Feature, Layout, Seats


@dataclass(frozen=True)
class Entry:
    """One feature, in all copies of its block."""

    title: str
    meaning: str
    scale: float
    is_flag: bool
    """Whether it is shown as no more than 1, so that an item's name can stand for a 1."""
    rows: tuple[Axis, ...]
    """Each combination of these is a row. `Seats` are always among them, and never the `items`."""
    items: tuple[str, ...]
    """The names of a row's numbers, if they have any."""
    indices: np.ndarray
    """Where the numbers are, with a dimension for each of `rows` and one along the row. With planes, they
    are channels."""


def legend(layout: Layout) -> list[Entry]:
    """Every feature of a layout, in order."""
    names = [feature.name for block, count in layout.blocks if count for feature in block.features]
    entries, start = [], 0
    for block, count in layout.blocks:
        indices = start + np.arange(count * block.size).reshape(count, block.size)
        start += indices.size
        for feature in block.features if count else ():
            own, indices = indices[:, : feature.size], indices[:, feature.size :]
            is_ambiguous = names.count(feature.name) > 1 and count == 1
            title = f"{block.name} {feature.name}" if is_ambiguous else feature.name
            entries.append(_entry(title.replace("_", " "), block, feature, own))
    return entries


def _entry(title: str, block: Block, feature: Feature, indices: np.ndarray) -> Entry:
    """`indices` has a row for each copy of the block."""
    axes = [*_copies(block, len(indices)), *feature.axes]
    if all(isinstance(axis, Seats) for axis in feature.axes):
        axes.append(())
    indices = indices.reshape([len(axis) or -1 for axis in axes])
    along = max(place for place, axis in enumerate(axes) if not isinstance(axis, Seats))
    items = axes.pop(along)
    assert not isinstance(items, Seats)
    return Entry(
        title=title,
        meaning="" if feature.meaning.startswith(ONE_OF) and items else feature.meaning,
        scale=float(feature.scale),
        is_flag=feature.low == 0 and feature.high * feature.scale <= 1,
        rows=tuple(axes),
        items=tuple(items),
        indices=np.moveaxis(indices, along, -1),
    )


def _copies(block: Block, count: int) -> list[Axis]:
    if isinstance(block.items, Seats):
        return [Seats(count, block.items.first)]
    numbered = [f"{block.name} {copy + 1}" for copy in range(count)]
    return [block.items[:count] or numbered] if block.items or count > 1 else []


def in_words(layout: Layout, observation: np.ndarray, seat: int, players: int) -> str:
    """What a seat observes, in a line for each feature or row of one. Items that are 0 are left out."""
    numbers, lines = np.reshape(observation, (-1, math.prod(layout.plane))), list[str]()
    for entry in legend(layout):
        heading = f"{entry.title} ({entry.meaning})" if entry.meaning else entry.title
        rows = [
            (label, words)
            for label, indices in _rows(entry, seat, players)
            if (words := _row_in_words(entry, numbers[indices] * entry.scale, layout.plane))
        ]
        if rows and entry.rows:
            lines += [f"{heading}:", *(f"  {label}: {words}" for label, words in rows)]
        elif rows:
            lines.append(f"{heading}: {rows[0][1]}")
    return "\n".join(lines)


def _rows(entry: Entry, observer: int, players: int) -> Iterator[tuple[str, np.ndarray]]:
    def labels(axis: Axis) -> list[str]:
        if isinstance(axis, Seats):
            return [
                f"seat {each}" + " (you)" * (each == observer) for each in axis.seen_by(observer, players)
            ]
        return list(axis)

    for row in itertools.product(*(enumerate(labels(axis)) for axis in entry.rows)):
        yield ", ".join(label for _, label in row), entry.indices[tuple(place for place, _ in row)]


def _row_in_words(entry: Entry, numbers: np.ndarray, plane: tuple[int, ...]) -> str:
    """`numbers` has a plane for each item. A flag that has no name and is not set gives no words."""
    if not (entry.items or plane):
        return ", ".join(map(_spelt, numbers.flat)) if numbers.any() or not entry.is_flag else ""
    items = entry.items or [f"channel {number + 1}" * (len(numbers) > 1) for number in range(len(numbers))]
    names = (f"{item} {_place(place)}".strip() for item in items for place in np.ndindex(plane))
    counted = (
        name if entry.is_flag and number == 1 else f"{name} ×{_spelt(number)}"
        for name, number in zip(names, numbers.flat, strict=True)
        if number
    )
    return ", ".join(counted) or "none"


def _place(indices: tuple[int, ...]) -> str:
    if len(indices) == 2:
        return f"row {indices[0] + 1} column {indices[1] + 1}"
    return " ".join(f"place {index + 1}" for index in indices)


def _spelt(number: float) -> str:
    return f"{round(float(number), 3) + 0:.7g}"
