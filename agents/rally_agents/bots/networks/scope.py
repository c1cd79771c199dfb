"""The rules under which a network's win chance can be trusted."""

import contextlib
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Self

import numpy as np
from pydantic import Field

from rally_env import InvalidRules, Variant
from rally_env.core.engine import Engine
from rally_env.support.schema import Model, Real


class Scope(Model):
    """Some sets of rule options. Each option must be among its `choices`, or else within its `ranges`.

    Any other must have its default. None stands for an option that the rules leave out.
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
            if (
                len(distinct) > 1
                and (numbers := np.hstack(distinct)).dtype.kind in "if"
                and all(len(set(np.ravel(each))) == 1 for each in distinct)
            ):
                ranges[name] = numbers.min().item(), numbers.max().item()
            else:
                choices[name] = distinct
        return cls(choices=choices, ranges=ranges)

    def for_game(self, engine: Engine) -> Self:
        """Return a copy that lists all the options of a game, which may have gained some since."""
        usual, listed = engine.variant({}).rules, {*self.choices, *self.ranges}
        unlisted = {name: [usual.get(name)] for name in engine.options.model_fields if name not in listed}
        return self.model_copy(update={"choices": self.choices | unlisted})

    def holds(self, variant: Variant) -> bool:
        rules, choices = variant.rules, self.for_game(variant.engine).choices
        return all(rules.get(name) in among for name, among in choices.items()) and all(
            name in rules and least <= np.min(rules[name]) and np.max(rules[name]) <= most
            for name, (least, most) in self.ranges.items()
        )

    def extremes(self, inside: Variant) -> list[Variant]:
        """Return its corners and its middle. A variant `inside` it shows the form of each option.

        A list has two more corners, with its first number at one end and all the others at the other.
        """
        corners, middle, variants = dict[str, list[Any]](), dict[str, list[Any]](), []
        for name, ends in self.ranges.items():
            usual = np.array(inside.rules[name])
            is_first = np.arange(usual.size).reshape(usual.shape) == 0
            corners[name] = [
                np.where(is_first, *pair).astype(usual.dtype).tolist() for pair in product(ends, ends)
            ]
            middle[name] = [np.full_like(usual, np.mean(ends)).tolist()]
        for rules in (*combinations(self.choices | corners), *combinations(self.choices | middle)):
            given = {name: value for name, value in rules.items() if value is not None}
            with contextlib.suppress(InvalidRules):
                variants.append(inside.engine.variant(given, inside.observation))
        return list(dict.fromkeys(variants))


def combinations(values: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Return every way to give each option one of its values."""
    return [dict(zip(values, each, strict=True)) for each in product(*values.values())]
