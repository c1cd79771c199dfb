"""The sets of rules that a run trains under: `league.tables`, whose entries may leave options to chance."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rally_agents.bots.networks.interface import Interface, first_difference
from rally_agents.config import Config, End, TableConfig
from rally_env import InvalidRules, RallyError, Variant
from rally_env.core.registry import find_engine

_MOST_TRIES = 200


class Table:
    """One entry of `league.tables`."""

    def __init__(self, config: Config, plan: TableConfig, number: int) -> None:
        self.plan, self.name = plan, f"league.tables[{number}]"
        self._engine, self._rules = find_engine(config.game), config.rules | plan.rules
        self._observation, self._actions = config.observation, config.actions
        self.first = self.draw(np.random.default_rng([config.seed, number]))
        """The rules under which the run is evaluated."""

    @property
    def is_drawn(self) -> bool:
        return bool(self.plan.ranges or self.plan.choices)

    def draw(self, chance: np.random.Generator, **fixed: Any) -> Interface:
        """Draw the options, again and again if the game refuses them together."""
        for _ in range(_MOST_TRIES if self.is_drawn else 1):
            drawn = {name: _between(chance, *ends) for name, ends in self.plan.ranges.items()}
            drawn |= {name: among[chance.integers(len(among))] for name, among in self.plan.choices.items()}
            try:
                variant = self._engine.variant(self._rules | drawn | fixed)
            except InvalidRules as error:
                refusal = InvalidRules(f"{self.name}: {error}") if self.is_drawn else error
            else:
                return Interface.checked(variant.observing(self._observation), self._actions)
        raise refusal

    def extremes(self) -> Iterator[Interface]:
        """The first draw, and one with each end of each range and with each choice."""
        yield self.first
        for name, values in (*self.plan.ranges.items(), *self.plan.choices.items()):
            for value in values:
                yield self.draw(np.random.default_rng(0), **{name: value})


def league_tables(config: Config) -> list[Table]:
    """The run's tables. One network must fit them all."""
    plans = config.league.tables or (TableConfig(),)
    tables = [Table(config, plan, number) for number, plan in enumerate(plans)]
    for table in tables:
        for other in table.extremes():
            if difference := first_difference(other.layout.description, other.action_names, tables[0].first):
                way_out = '. With observation = "relative" it can' * bool(other.variant.engine.relative)
                raise RallyError(f"{table.name} cannot share a network with the first: {difference}{way_out}")
    return tables


def league_variants(config: Config) -> list[Variant]:
    """The rules of each of `league.tables`, or its first draw of them."""
    return [table.first.variant for table in league_tables(config)]


def _between(chance: np.random.Generator, least: End, most: End) -> Any:
    low, high = np.array([least, most])
    drawn = chance.integers(low, high, endpoint=True) if low.dtype.kind == "i" else chance.uniform(low, high)
    return np.asarray(drawn).tolist()
