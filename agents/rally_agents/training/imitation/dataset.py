"""A dataset's decisions, as the learner's network sees them."""

from typing import NamedTuple

import numpy as np

from rally_agents.bots.networks.botfile import first_difference
from rally_agents.bots.networks.relative import Interface
from rally_agents.collecting.reading import describe_dataset, read_dataset
from rally_agents.training.sequences import spans
from rally_env import RallyError, Variant
from rally_env.core.registry import find_engine
from rally_env.core.renumbering import translate


class Examples(NamedTuple):
    observations: np.ndarray
    masks: np.ndarray
    targets: np.ndarray
    """The probability of each action."""


def variant_of_dataset(path: str) -> Variant:
    """The rules that a dataset was collected under, with its kind of observation."""
    try:
        description = describe_dataset(path)
        return find_engine(description.game).variant(description.rules, description.observation)
    except RallyError as error:
        raise RallyError(f"imitation.dataset: {error}") from None


class Dataset:
    """Moves that left no choice are dropped, as they are from the learner's own games."""

    def __init__(self, path: str, interface: Interface) -> None:
        self._variant, self._interface = variant_of_dataset(path), interface
        if misfit := self._misfit():
            raise RallyError(f"imitation.dataset: {path} {misfit}")
        self._decisions = decisions = read_dataset(path, self._variant)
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
        if not self._interface.is_relative:
            return Examples(observations, masks, probabilities)
        observations, indices = translate(self._variant, observations)
        shape = len(places), len(self._interface.action_names)
        examples, legal = (
            Examples(observations, np.zeros(shape, np.int8), np.zeros(shape, "f4")),
            masks.nonzero(),
        )
        cells = legal[0], indices[legal]
        examples.masks[cells], examples.targets[cells] = 1, probabilities[legal]
        return examples

    def _misfit(self) -> str | None:
        theirs, ours = self._variant, self._interface.bots_variant
        if theirs.engine.name != ours.engine.name:
            return f"is of {theirs.engine.id}, not {ours.engine.id}"
        if theirs.observation != ours.observation:
            return f"has the observation {theirs.observation}, and this network needs {ours.observation}"
        if self._interface.is_relative:
            return None
        difference = first_difference(theirs.layout.description, theirs.action_names, ours)
        return difference and f"does not fit these rules: {difference}"
