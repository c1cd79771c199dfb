"""What a network takes and gives."""

from collections.abc import Sequence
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
                f"actions: a bot with {RELATIVE} actions needs the {kinds} observation, "
                f"not {variant.observation}"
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


def first_difference(
    layout: list[tuple[str, int]], actions: Sequence[str], wanted: Variant | Interface
) -> str | None:
    """Why a network with these inputs and outputs does not fit; None if it does."""
    comparisons: list[tuple[str, Sequence[Any], Sequence[Any]]] = [
        ("observation layout", layout, wanted.layout.description),
        ("action list", actions, wanted.action_names),
    ]
    for what, ours, theirs in comparisons:
        for our, their in zip_longest(ours, theirs, fillvalue="nothing"):
            if our != their:
                return f"its {what} has {our} where the game's has {their}"
    return None
