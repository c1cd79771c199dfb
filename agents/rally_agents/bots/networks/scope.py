"""The rules under which a network's win chance can be trusted."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field

from rally_env import Variant
from rally_env.support.schema import Model, Real


class Scope(Model):
    """Some sets of rule options. Each option must be among its `choices`, or else within its `ranges`.

    An option that rules name only when it is changed is None otherwise, and must be so unless it is listed.
    """

    choices: dict[str, list[Any]] = Field(default_factory=dict)
    ranges: dict[str, tuple[Real, Real]] = Field(default_factory=dict)
    """The least and the most. They hold for each number of an option that is a list."""

    @classmethod
    def around(cls, variants: Sequence[Variant]) -> Self:
        """The narrowest scope that holds these. A number, or one for all seats, that differs is a range."""
        choices, ranges, all_rules = {}, {}, [variant.rules for variant in variants]
        for name in dict.fromkeys(name for rules in all_rules for name in rules):
            values: list[Any] = [rules.get(name) for rules in all_rules]
            distinct = [value for index, value in enumerate(values) if value not in values[:index]]
            numbers = np.hstack(distinct)
            if (
                len(distinct) > 1
                and numbers.dtype.kind in "if"
                and all(len(set(np.ravel(each))) == 1 for each in distinct)
            ):
                ranges[name] = numbers.min().item(), numbers.max().item()
            else:
                choices[name] = distinct
        return cls(choices=choices, ranges=ranges)

    def holds(self, variant: Variant) -> bool:
        rules = variant.rules
        unlisted = {name: [None] for name in variant.options.omissible() if name not in self.ranges}
        return all(rules.get(name) in among for name, among in (unlisted | self.choices).items()) and all(
            name in rules and least <= np.min(rules[name]) and np.max(rules[name]) <= most
            for name, (least, most) in self.ranges.items()
        )
