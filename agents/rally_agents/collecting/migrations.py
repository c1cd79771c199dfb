"""Datasets of format 1, which are in Minari's Arrow layout and do not hold their games' moves."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from rally_agents.collecting.playing import Played
from rally_env import Batch, Game, Variant
from rally_env.support.stored import StoredFormat

FORMAT = StoredFormat(
    "dataset of rally collect", "format_version", migrations=(lambda data: data | {"has_moves": False},)
)
_SEEDS, _AT_ONCE = 2**20, 2**12


def recovered_games(dataset: Any, variant: Variant) -> list[Played]:
    """Each episode's game, or an empty list if they cannot be found.

    Format 1 dealt straight from the user's seed. So where every seat's episodes are there, the games follow
    from a seed that is small enough to be searched for. Each stored observation must bear them out.
    """
    labels = list(dataset.storage.get_episode_metadata(dataset.episode_indices))
    if {label.get("seat") for label in labels} != set(range(variant.players)):
        return []
    games = [
        (number, {label["seat"]: label["id"] for label in seats})
        for number, seats in groupby(labels, lambda label: label["game"])
    ]
    first_sights = [dataset[episode].observations[0] for episode in games[0][1].values()]
    for seeds in np.arange(_SEEDS).reshape(-1, _AT_ONCE):
        for repeats in (1, variant.players):  # the games of a log have each deal once for each seat
            for seed in _likely_seeds(variant, seeds, games[0][0] // repeats, first_sights):
                found = []
                for number, seats in games:
                    deal = seed, number // repeats
                    episodes = {seat: dataset[episode] for seat, episode in seats.items()}
                    if not (moves := _moves(Game.deal(variant, *deal), episodes)):
                        break
                    found += [Played(number, deal, np.array(moves), {seat: ""}) for seat in seats]
                else:
                    return found
    return []


def _likely_seeds(
    variant: Variant, seeds: np.ndarray, number: int, sights: list[np.ndarray]
) -> Iterator[int]:
    """Those whose game shows one of these observations at its first choice."""
    batch = Batch.deal(variant, seeds.tolist(), [number] * len(seeds))
    while (is_forced := batch.masks.sum(axis=1) == 1).any():
        batch.step(batch.masks.argmax(axis=1), is_forced)
    for sight in sights:
        differences = np.abs(batch.observations - sight).reshape(len(seeds), -1)
        yield from seeds[differences.max(axis=1) < 1e-4].tolist()


def _moves(game: Game, episodes: dict[int, Any]) -> list[int] | None:
    """All moves of a game, if it shows each seat what its episode holds."""
    left = {seat: zip(each.observations, each.actions, strict=False) for seat, each in episodes.items()}
    while not game.is_over:
        action: Any = (mask := game.action_mask()).argmax()
        if mask.sum() > 1:
            seen, action = next(left.get(game.to_move, iter(())), (None, None))
            if seen is None or np.abs(seen - game.observation()).max() > 1e-4 or not mask[action]:
                return None
        game.play(action)
    return [game.variant.action_indices[move] for move in game.moves]
