"""A dataset's decisions, as the learner's network sees them."""

from typing import NamedTuple

import numpy as np

from rally_agents.bots.networks.interface import Interface, first_difference
from rally_agents.collecting.metadata import describe_dataset
from rally_agents.collecting.reading import Decisions, read_dataset
from rally_agents.collecting.replaying import read_as
from rally_agents.training.sequences import spans
from rally_env import RallyError, Variant
from rally_env.core.engine import FEATURES
from rally_env.core.relative import NUMBERED


class Examples(NamedTuple):
    observations: np.ndarray
    masks: np.ndarray
    targets: np.ndarray
    """The probability of each action."""


def variant_of_dataset(path: str) -> Variant:
    """The rules that a dataset was collected under, with its kind of observation."""
    try:
        return describe_dataset(path).variant()
    except RallyError as error:
        raise RallyError(f"imitation.dataset: {error}") from None


def teaches_any_kind(path: str) -> bool:
    """Whether a network may take another kind of observation than the dataset's own."""
    return variant_of_dataset(path).observation == FEATURES and describe_dataset(path).has_moves


class Dataset:
    """Moves that left no choice are dropped, as they are from the learner's own games."""

    def __init__(self, path: str, interface: Interface) -> None:
        self._decisions = decisions = _read_for(path, interface)
        self._rows = np.flatnonzero(np.count_nonzero(decisions.masks, axis=1) > 1)
        if not len(self._rows):
            raise RallyError(f"imitation.dataset: {path} holds no decision that leaves a choice")
        episodes = decisions.is_first.cumsum()[self._rows]
        _, self._starts, self._lengths = np.unique(episodes, return_index=True, return_counts=True)

    def draw(self, chance: np.random.Generator, count: int, in_episodes: bool) -> np.ndarray:
        """So many places at random, or else whole episodes with about so many, as sequences."""
        if not in_episodes:
            return chance.integers(len(self._rows), size=count)
        drawn = chance.integers(len(self._starts), size=max(1, round(count / self._lengths.mean())))
        return spans(self._starts[drawn], self._lengths[drawn], self._lengths[drawn].max())

    def examples(self, places: np.ndarray) -> Examples:
        observations, masks, _, probabilities, *_ = self._decisions.take(self._rows[places])
        return Examples(observations, masks, probabilities)


def _read_for(path: str, interface: Interface) -> Decisions:
    theirs, ours = variant_of_dataset(path), interface.variant
    if misfit := _misfit(theirs, interface):
        raise RallyError(f"imitation.dataset: {path} {misfit}")
    if (theirs.observation, NUMBERED) == (ours.observation, interface.actions):
        return read_dataset(path, theirs)
    if decisions := read_as(path, ours.observation, interface.actions):
        return decisions
    raise RallyError(
        f"imitation.dataset: {path} does not hold its games' moves, so it can teach only a network on "
        f"{theirs.observation} and numbered actions. Move it aside, and make it again with "
        f"`rally collect {theirs.engine.id} BOT… --out {path}`"
    )


def _misfit(theirs: Variant, interface: Interface) -> str | None:
    ours = interface.variant
    if theirs.engine.name != ours.engine.name:
        return f"is of {theirs.engine.id}, not {ours.engine.id}"
    if theirs.observation not in (FEATURES, ours.observation):
        return f"has the observation {theirs.observation}, and this network needs {ours.observation}"
    layout = theirs.observing(ours.observation).layout.description
    actions = theirs.action_names if interface.actions == NUMBERED else ours.action_names
    difference = first_difference(layout, actions, ours)
    return difference and f"does not fit these rules: {difference}"
