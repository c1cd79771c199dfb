"""What a network takes and gives."""

from itertools import zip_longest
from typing import Any, NamedTuple, Self

from rally_env import Batch, RallyError, Variant
from rally_env.core.layout import Layout
from rally_env.core.relative import NUMBERED, RELATIVE


class Interface(NamedTuple):
    """A variant's kind of observation, and one kind of action."""

    variant: Variant
    actions: str = NUMBERED

    @classmethod
    def checked(cls, variant: Variant, actions: str | None) -> Self:
        """By default the actions are those that go with the observation."""
        observations = variant.engine.observations
        usual = observations[variant.observation].actions
        actions = variant.checked_actions(actions or usual)
        if actions == RELATIVE != usual:
            kinds = " or ".join(kind for kind, each in observations.items() if each.actions == RELATIVE)
            raise RallyError(
                f"actions: a bot with {RELATIVE} actions needs the {kinds} observation, not {variant.observation}"
            )
        return cls(variant, actions)

    @property
    def is_relative(self) -> bool:
        return self.actions == RELATIVE

    @property
    def layout(self) -> Layout:
        return self.variant.layout

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.variant.names_of(self.actions)

    def at(self, variant: Variant) -> Self:
        """The same kinds under other rules."""
        return type(self)(variant.observing(self.variant.observation), variant.checked_actions(self.actions))

    def batch(self, games: int, **options: Any) -> Batch:
        return Batch(self.variant, games, actions=self.actions, **options)

    def first_difference(self, layout: list[tuple[str, int]], actions: tuple[str, ...]) -> str | None:
        """Why a network with these inputs and outputs does not fit; None if it does."""
        for what, its, games in (
            ("observation layout", layout, self.layout.description),
            ("action list", actions, self.action_names),
        ):
            for one, other in zip_longest(its, games, fillvalue="nothing"):
                if one != other:
                    return f"its {what} has {one} where the game's has {other}"
        return None
