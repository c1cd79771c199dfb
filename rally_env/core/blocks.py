"""Rows of observations as named arrays, in any library that follows the array API standard."""

from collections.abc import Sequence
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from rally_env.core.layout import Layout

Array = Any


class Blocks(SimpleNamespace):
    """All the blocks of one kind. Each feature is an attribute: an array of rows × blocks × its size."""

    def changed(self, **features: Array) -> "Blocks":
        return Blocks(**vars(self) | features)

    def picked(self, xp: Any, selection: Array) -> "Blocks":
        """`selection` is rows × new blocks × old blocks. It has a 1 for each block that is taken."""
        numbers = xp.concat(list(vars(self).values()), axis=2)
        taken = xp.sum(xp.expand_dims(selection, axis=3) * xp.expand_dims(numbers, axis=1), axis=2)
        return _named(taken, {name: feature.shape[2] for name, feature in vars(self).items()})


def split(xp: Any, layout: Layout, observations: Array) -> list[Blocks]:
    """The blocks of each kind, in the layout's order."""
    kinds, start = [], 0
    for block, count in layout.blocks:
        numbers = xp.reshape(observations[:, start : start + count * block.size], (-1, count, block.size))
        kinds.append(_named(numbers, {feature.name: feature.size for feature in block.features}))
        start += count * block.size
    return kinds


def joined(xp: Any, layout: Layout, kinds: Sequence[Blocks]) -> Array:
    """The opposite of `split`. Attributes that the layout does not name are left out."""
    parts = []
    for (block, count), blocks in zip(layout.blocks, kinds, strict=True):
        numbers = xp.concat([getattr(blocks, feature.name) for feature in block.features], axis=2)
        parts.append(xp.reshape(numbers, (-1, count * block.size)))
    return xp.concat(parts, axis=1)


def _named(numbers: Array, sizes: dict[str, int]) -> Blocks:
    ends = dict(zip(sizes, accumulate(sizes.values()), strict=True))
    return Blocks(**{name: numbers[:, :, end - sizes[name] : end] for name, end in ends.items()})
