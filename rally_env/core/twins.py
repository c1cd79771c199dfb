"""Pairs of games that differ in one cause, and the seats to which they have looked alike since.

A *twin* is a copy of a random game in which one move went otherwise: one of its random draws, all of them, or
the action itself. After that it follows its original. Both games can really occur, so whatever differs
between them is a secret from each seat that cannot tell them apart. Two random deals would hardly ever look
alike.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rally_env.compiler.intrinsics import TWIST
from rally_env.core import defaults
from rally_env.core.batch import Batch
from rally_env.core.chance import GOLDEN
from rally_env.core.engine import Variant
from rally_env.core.kernels import DEAL, move_kernel
from rally_env.core.state import Status, widened

MOST_MOVES = 300
_GAMES, _MOST_TWINS = 24, 768
_TWISTS_A_DEAL, _TWISTS_A_MOVE = 32, 4
_PER_GOLDEN = np.uint64(pow(int(GOLDEN), -1, 2**64))
"""A stream's advance, times this, is its number of draws."""


class Twins(NamedTuple):
    """Running games after one move, each beside its original."""

    states: np.ndarray
    originals: np.ndarray
    alike: np.ndarray
    """Twins × seats: whether the seat has observed the same in both, at every move."""


class Choices(NamedTuple):
    """Other actions than those that were played, in games that go on after both."""

    before: np.ndarray
    played: np.ndarray
    others: np.ndarray
    alike: np.ndarray
    """Games × seats: whether a seat other than the mover observes the same after both."""


def twins_by_move(variant: Variant, chance: np.random.Generator) -> Iterator[tuple[Twins, Choices]]:
    """Play random games, and yield their twins after the deal and after each move."""
    games, actions = variant.blank_states(_GAMES), np.full(_GAMES, DEAL)
    games["rng"] = chance.integers(2**64, size=_GAMES, dtype=np.uint64)
    twins, origins, alike = games[:0], np.zeros(0, int), np.zeros((0, variant.players), bool)
    for _ in range(MOST_MOVES):
        before, games = games, after(variant, games, actions)
        can_follow = _can_follow(variant, twins, before[origins], actions[origins])
        parts = [(after(variant, twins[can_follow], actions[origins[can_follow]]), origins[can_follow])]
        parts += _with_other_luck(variant, before, actions, games, chance)
        twins, origins = (
            np.concatenate(column, dtype=column[0].dtype) for column in zip(*parts, strict=True)
        )
        alike = np.concatenate([alike[can_follow], np.ones((len(twins), variant.players), bool)])[
            : len(twins)
        ]
        alike &= looking_alike(variant, twins, games[origins])

        choices, chosen, slots = _with_other_actions(variant, before, actions, games, chance)
        are_hidden = _are_secret(variant, choices.before, choices.played, choices.others)
        twins = np.concatenate([twins, chosen[are_hidden]], dtype=twins.dtype)
        origins, alike = np.append(origins, slots[are_hidden]), np.vstack([alike, choices.alike[are_hidden]])

        kept = chance.permutation(np.flatnonzero(alike.any(axis=1)))[:_MOST_TWINS]
        twins, origins, alike = twins[kept], origins[kept], alike[kept]
        twins["rng"] = games["rng"][origins]
        yield Twins(twins, games[origins], alike), choices

        if not (are_running := games["status"] == Status.RUNNING).any():
            return
        games, origins = games[are_running], are_running.cumsum()[origins] - 1
        actions = random_choice(batch_of(variant, games).masks, chance)


def batch_of(variant: Variant, states: np.ndarray) -> Batch:
    """A batch that holds copies of these games, of which there must be some."""
    batch = Batch(variant, len(states), autoreset=False)
    batch._states[:] = states
    batch.put(np.arange(len(states)), batch)
    return batch


def after(variant: Variant, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Copies of the games after legal actions, or after a deal if the actions say so."""
    if not len(states):
        return states
    if actions[0] != DEAL:
        (batch := batch_of(variant, states)).step(actions)
        return batch._states
    states = states.copy()
    for slot, key in enumerate(states["rng"]):
        variant.kernels.deal_one(states[slot : slot + 1], key)
    return states


def looking_alike(variant: Variant, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Games × seats: whether both games are running, and the seat is given the same in them now."""
    if not len(one):
        return np.zeros((0, variant.players), bool)
    ours, theirs = batch_of(variant, one), batch_of(variant, other)
    are_level = (
        ~ours.is_over & ~theirs.is_over & (ours.to_move == theirs.to_move) & (ours.turns == theirs.turns)
    )
    have_same_actions = (ours.masks == theirs.masks).all(axis=1)
    return np.column_stack(
        [
            are_level
            & (have_same_actions | (ours.to_move != seat))
            & (ours.observe(seat) == theirs.observe(seat)).reshape(len(one), -1).all(axis=1)
            for seat in range(variant.players)
        ]
    )


def random_choice(masks: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    return (masks * chance.uniform(1, 2, masks.shape)).argmax(axis=1)


def _can_follow(
    variant: Variant, twins: np.ndarray, originals: np.ndarray, actions: np.ndarray
) -> np.ndarray:
    """Whether each twin can take its original's action, and would keep it just as secret."""
    if not len(twins):
        return np.zeros(0, bool)
    can = batch_of(variant, twins).masks[np.arange(len(twins)), actions] == 1
    can[can] = variant.are_secret(twins[can], actions[can]) == variant.are_secret(
        originals[can], actions[can]
    )
    return can


def _are_secret(variant: Variant, states: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return variant.are_secret(states, one) & variant.are_secret(states, other)


def _with_other_luck(
    variant: Variant, before: np.ndarray, actions: np.ndarray, games: np.ndarray, chance: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield new twins of the games whose move had chance in it, and the slots of their originals."""
    draws = (games["rng"] - before["rng"]) * _PER_GOLDEN
    slots = np.flatnonzero(draws).repeat(_TWISTS_A_DEAL if actions[0] == DEAL else _TWISTS_A_MOVE)
    redrawn = before[slots]
    redrawn["rng"] = chance.integers(2**64, size=len(slots), dtype=np.uint64)
    yield after(variant, redrawn, actions[slots]), slots
    if variant.engine.positions is defaults.POSITIONS:  # only its views hold the record; it costs a compile
        twisted = widened(before[slots], TWIST, np.dtype(np.uint64))
        twisted[TWIST] = twisted["rng"] + GOLDEN * chance.integers(
            1, draws[slots], dtype=np.uint64, endpoint=True
        )
        move_kernel(variant.kernels)(twisted, actions[slots])
        states = before[slots]
        for name in states.dtype.names or ():
            states[name] = twisted[name]
        yield states, slots


def _with_other_actions(
    variant: Variant, before: np.ndarray, actions: np.ndarray, games: np.ndarray, chance: np.random.Generator
) -> tuple[Choices, np.ndarray, np.ndarray]:
    """Another action in each game that had one, the games after those, and the slots of their originals."""
    masks = np.zeros((len(before), len(variant.action_names)), bool)
    if actions[0] != DEAL:
        masks = (batch_of(variant, before).masks == 1) & (np.arange(masks.shape[1]) != actions[:, None])
    slots = np.flatnonzero(masks.any(axis=1) & (games["status"] == Status.RUNNING))
    others = random_choice(masks[slots], chance)
    states = after(variant, before[slots], others)
    alike = looking_alike(variant, states, games[slots])
    alike[np.arange(len(slots)), before["to_move"][slots]] = False
    return Choices(before[slots], actions[slots], others, alike), states, slots
