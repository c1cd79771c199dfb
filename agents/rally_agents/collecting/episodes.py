"""Turning finished games into an episode for each seat, by playing their moves again in a `Batch`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rally_agents.collecting.playing import Played
from rally_env import Batch, Variant

_MOST_BYTES = 2**25
"""About how much memory the observations of the games that are replayed together may take."""


class Episodes(NamedTuple):
    """Episodes end to end. Each has a row for each decision, and a last for what its seat saw at the end.

    Apart from its observation, that last row is all zeros.
    """

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    probabilities: np.ndarray
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray
    spans: list[range]
    """The rows of each episode."""
    owners: list[tuple[Played, int]]
    """The game and the seat of each episode."""


def episodes_of(variant: Variant, games: list[Played]) -> Iterator[Episodes]:
    """Yield the games' episodes in order, in parts of bounded size. A seat that had no choice has none."""
    sizes = np.cumsum([len(game.moves) for game in games]) * 4 * variant.layout.size
    for part in np.split(np.arange(len(games)), np.flatnonzero(np.diff(sizes // _MOST_BYTES)) + 1):
        if len(part) and (episodes := _episodes(variant, games[part[0] : part[-1] + 1])).spans:
            yield episodes


class _Replayed(NamedTuple):
    """Each move of some games, one game after another, with what its mover was given; and how they ended."""

    seats: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    final_observations: np.ndarray  # games × seats × observation
    rewards: np.ndarray  # games × seats
    is_cut_off: np.ndarray


def _replayed(variant: Variant, games: list[Played], actions: np.ndarray, lengths: np.ndarray) -> _Replayed:
    batch = Batch.deal(variant, *zip(*(game.deal for game in games), strict=True))
    starts, seats = lengths.cumsum() - lengths, np.empty(len(actions), int)
    observations = np.empty((len(actions), *variant.layout.shape), np.float32)
    masks = np.empty((len(actions), len(variant.action_names)), np.int8)
    rewards, is_cut_off = np.zeros((len(games), variant.players)), np.zeros(len(games), bool)
    for step in range(lengths.max()):
        slots = np.flatnonzero(is_running := step < lengths)
        rows = starts[slots] + step
        seats[rows], observations[rows] = batch.to_move[slots], batch.observations[slots]
        masks[rows] = batch.masks[slots]
        paid, _, truncated = batch.step(actions.take(starts + step, mode="clip"), is_running)
        rewards, is_cut_off = rewards + paid, is_cut_off | truncated
    return _Replayed(seats, observations, masks, batch.final_observations, rewards, is_cut_off)


def _episodes(variant: Variant, games: list[Played]) -> Episodes:
    actions, lengths = np.concatenate([game.moves for game in games]), np.array([len(g.moves) for g in games])
    replayed, players = _replayed(variant, games, actions, lengths), variant.players
    # Each seat of each game has a key, by which its decisions are sorted into an episode.
    keys = np.arange(len(games)).repeat(lengths) * players + replayed.seats
    is_wanted = np.array([seat in game.bots for game in games for seat in range(players)])
    is_chosen = np.concatenate([np.arange(len(game.moves)) >= game.opening for game in games])
    kept = np.flatnonzero(is_wanted[keys] & is_chosen & (np.count_nonzero(replayed.masks, axis=1) > 1))
    kept = kept[keys[kept].argsort(kind="stable")]
    owners, counts = np.unique(keys[kept], return_counts=True)
    slots, seats = np.divmod(owners, players)
    ends, moves = (counts + 1).cumsum(), np.insert(kept, counts.cumsum(), 0)

    def by_move(values: np.ndarray, last_rows: np.ndarray | int = 0) -> np.ndarray:
        column = values.take(moves, axis=0)
        column[ends - 1] = last_rows
        return column

    def at_last_decision(values: np.ndarray) -> np.ndarray:
        column = np.zeros(len(moves), values.dtype)
        column[ends - 2] = values
        return column

    return Episodes(
        observations=by_move(replayed.observations, replayed.final_observations[slots, seats]),
        masks=by_move(replayed.masks),
        actions=by_move(actions),
        probabilities=by_move(_probabilities(variant, games)),
        rewards=at_last_decision(replayed.rewards[slots, seats]),
        terminations=at_last_decision(~replayed.is_cut_off[slots]),
        truncations=at_last_decision(replayed.is_cut_off[slots]),
        spans=list(map(range, (ends - counts - 1).tolist(), ends.tolist())),
        owners=[(games[slot], seat) for slot, seat in zip(slots.tolist(), seats.tolist(), strict=True)],
    )


def _probabilities(variant: Variant, games: list[Played]) -> np.ndarray:
    size = len(variant.action_names)
    return np.concatenate(
        [
            np.zeros((len(game.moves), size), np.float32)
            if game.probabilities is None
            else game.probabilities
            for game in games
        ]
    )
