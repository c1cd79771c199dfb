"""Reading a dataset's decisions into arrays, for a loss to draw from."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rally_env
from rally_agents.bots.networks.botfile import first_difference
from rally_agents.collecting.storage import DATA, FORMAT, METADATA, OUR_KEY, require_minari
from rally_env import RallyError, Variant
from rally_env.core.registry import AnyGame
from rally_env.support.checks import check_memory
from rally_env.support.files import parse_json, read_text
from rally_env.support.schema import Model


class Decisions(NamedTuple):
    """A row for each decision. The rows of an episode stand together, in the order of play."""

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    probabilities: np.ndarray
    """Rows × actions. Where the bot gave none, the action that it took has 1."""
    returns: np.ndarray
    """The reward with which the seat's game ended."""
    is_first: np.ndarray
    """Whether the row begins an episode."""

    def take(self, rows: np.ndarray | slice) -> "Decisions":
        """These rows of each array, such as a minibatch."""
        return Decisions(*(column[rows] for column in self))


class Description(Model):
    """What a dataset's metadata say of its game."""

    game: str
    rules: dict[str, Any]
    observation: str
    layout: list[tuple[str, int]]
    actions: list[str]


def describe_dataset(path: str | os.PathLike[str]) -> Description:
    """Read a dataset's game, rules and kind of observation, and none of its episodes."""
    if not (file := Path(path, DATA, METADATA)).is_file():
        raise RallyError(f"there is no dataset in {path}: it lacks {DATA}/{METADATA}")
    try:
        metadata = parse_json(read_text(file))
        ours = FORMAT.upgraded(metadata.get(OUR_KEY) if isinstance(metadata, dict) else None)
        return Description.read({key: ours.get(key) for key in Description.model_fields})
    except RallyError as error:
        raise RallyError(f"{path}: {error}") from None


def read_dataset(path: str | os.PathLike[str], game: AnyGame | None = None) -> Decisions:
    """Read all the decisions of a dataset into memory. This needs the `minari` extra.

    Args:
        path: The folder that `collect` wrote.
        game: A name, an id or a `Variant`, whose observations and actions the dataset's must fit.

    Returns:
        The observations, masks, actions, probabilities and returns, each as one array.

    Raises:
        RallyError: It is no dataset of ours, is empty or damaged, or does not fit the game or in memory.
    """
    require_minari()
    description = describe_dataset(path)
    if game is not None and (misfit := _misfit(description, rally_env.variant(game))):
        raise RallyError(f"the dataset {path} {misfit}")
    try:
        return _read(Path(path))
    except RallyError:
        raise
    except (OSError, ValueError, KeyError, IndexError, TypeError) as error:
        raise RallyError(f"cannot read the dataset {path}: {type(error).__name__}: {error}") from None


def _misfit(description: Description, variant: Variant) -> str | None:
    if not variant.engine.is_version_of(description.game):
        return f"is of {description.game}, not {variant.engine.id}"
    if description.observation != variant.observation:
        return f"has the observation {description.observation}, not {variant.observation}"
    difference = first_difference(description.layout, description.actions, variant)
    return difference and f"does not fit these rules: {difference}"


def _read(path: Path) -> Decisions:
    import minari

    dataset, end = minari.MinariDataset(path / DATA), 0
    if not dataset.total_steps:
        raise RallyError(f"the dataset {path} holds no decisions")
    first = _decisions_of(dataset[0])
    check_memory(f"the dataset {path}", dataset.total_steps * sum(column[0].nbytes for column in first))
    whole = Decisions(*(np.empty((dataset.total_steps, *each.shape[1:]), each.dtype) for each in first))
    for episode in dataset:
        start, end = end, end + len(episode)
        for column, values in zip(whole, _decisions_of(episode), strict=True):
            column[start:end] = values
    if end != dataset.total_steps:
        raise RallyError(
            f"the dataset {path} has {end:,} decisions, not the {dataset.total_steps:,} it lists"
        )
    return whole


def _decisions_of(episode: Any) -> Decisions:
    masks, actions, steps = episode.infos["action_mask"][:-1], episode.actions, np.arange(len(episode))
    if not masks[steps, actions].all():
        raise ValueError(f"episode {episode.id} has an action that its mask does not allow")
    if "probabilities" in episode.infos:
        probabilities = episode.infos["probabilities"][:-1]
    else:
        probabilities = (actions[:, None] == np.arange(masks.shape[1])).astype(np.float32)
    returns = np.full(len(episode), episode.rewards.sum(), np.float32)
    return Decisions(episode.observations[:-1], masks, actions, probabilities, returns, steps == 0)
