"""Reading a dataset's decisions into arrays, for a loss to draw from."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.networks.interface import first_difference
from rally_agents.collecting.metadata import DATA, Description, describe_dataset, require_minari
from rally_agents.zoo import GameLike, load_game
from rally_env import RallyError, Variant
from rally_env.support.checks import check_memory


class Decisions(NamedTuple):
    """A row for each decision. The rows of an episode stand together, in the order of play."""

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    probabilities: np.ndarray
    """Rows × actions. Where the bot gave none, the action that it took has 1."""
    returns: np.ndarray
    """All that the seat was paid in its game."""
    is_first: np.ndarray
    """Whether the row begins an episode."""

    def take(self, rows: np.ndarray | slice) -> "Decisions":
        """These rows of each array, such as a minibatch."""
        return Decisions(*(column[rows] for column in self))


def read_dataset(path: Any, game: GameLike | None = None) -> Decisions:
    """Read all the decisions of a dataset into memory. This needs the `minari` extra.

    Args:
        path: The folder that `collect` wrote, or that Minari combined from such; a `MinariDataset`, which
            may be filtered or split; or some of its episodes.
        game: What `load_game` takes, whose observations and actions a dataset's must fit.

    Returns:
        The observations, masks, actions, probabilities and returns, each as one array.

    Raises:
        RallyError: It is no dataset of ours, is empty or damaged, or does not fit the game or in memory.
    """
    require_minari()
    import minari

    is_opened = isinstance(path, minari.MinariDataset)
    if is_opened or isinstance(path, str | os.PathLike):
        folder = path.storage.data_path.parent if is_opened else Path(path)
        name, description = f"the dataset {folder}", describe_dataset(folder)
        if game is not None and (misfit := _misfit(description, load_game(game))):
            raise RallyError(f"{name} {misfit}")
        with _reading(name):
            dataset = path if is_opened else minari.MinariDataset(folder / DATA)
            return _read(dataset, dataset.total_steps, name)
    if game is not None:
        raise RallyError("game: episodes do not tell theirs; leave it out, or give their dataset")
    with _reading(name := "the list of episodes"):
        return _read(episodes := list(path), sum(map(len, episodes)), name)


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except RallyError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise RallyError(f"cannot read {name}: {type(error).__name__}: {error}") from None


def _misfit(description: Description, variant: Variant) -> str | None:
    if not variant.engine.is_version_of(description.game):
        return f"is of {description.game}, not {variant.engine.id}"
    if description.observation != variant.observation:
        return f"has the observation {description.observation}, not {variant.observation}"
    difference = first_difference(description.layout, description.actions, variant)
    return difference and f"does not fit these rules: {difference}"


def _read(episodes: Any, steps: int, name: str) -> Decisions:
    if not steps:
        raise RallyError(f"{name} holds no decisions")
    first, end = _decisions_of(episodes[0]), 0
    check_memory(name, steps * sum(column[0].nbytes for column in first))
    whole = Decisions(*(np.empty((steps, *each.shape[1:]), each.dtype) for each in first))
    for episode in episodes:
        start, end = end, end + len(episode)
        for column, values in zip(whole, _decisions_of(episode), strict=True):
            column[start:end] = values
    if end != steps:
        raise RallyError(f"{name} has {end:,} decisions, not the {steps:,} it lists")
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
