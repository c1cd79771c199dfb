"""Finding hidden information that reaches a seat, with the help of the game's `resample` rule."""

import math
from typing import Any, NamedTuple

import numpy as np

from rally_env.core import defaults
from rally_env.core.chance import derive
from rally_env.core.engine import FEATURES, Variant
from rally_env.core.game import Game
from rally_env.core.outcome import Outcome
from rally_env.core.twins import MOST_MOVES, Choices, Twins, after, batch_of, random_choice, twins_by_move
from rally_env.support.errors import InvalidGame

_READS_HIDDEN = "`resample` must not read or keep anything that is hidden"
_SUSPECTS_A_MOVE, _MOST_SUSPECTS = 32, 1024
_WORLDS, _ENOUGH_WORLDS, _OFTEN = 4096, 64, 0.15
"""What is the same in so many guesses at the hidden cards is certain. It would not be, if it varied often."""
_ENOUGH_SECRETS, _MOST_TOLD_ACTIONS = 20, 64


def check_resampling(game: Game) -> None:
    """For each seat of a running game: resampling changes nothing that the seat is given, and resampling
    that result again gives the same as resampling the true game."""
    first, second = derive(game._states["rng"][0], np.arange(2))
    for seat in range(game.players):
        other = _resampled(game, seat, first)
        if change := _change_for(seat, game, other):
            raise InvalidGame(
                f"`resample` for seat {seat} changes {change}. "
                "Either that leaks something hidden, or `resample` draws anew what the seat knows"
            )
        if not other.legal_actions():
            raise InvalidGame(f"`resample` for seat {seat} leaves the mover no legal action")
        one, two = (_resampled(each, seat, second) for each in (game, other))
        if field := _differing_field(one._states, two._states):
            raise InvalidGame(f"{_READS_HIDDEN}, but for seat {seat} its `{field}` depends on that")
        if game.position(seat) != other.position(seat):
            raise InvalidGame(f"`resample` for seat {seat} changes its view, which so leaks something hidden")


def check_words(game: Game, action: str) -> None:
    """What a seat is told of a move must not give away anything that `resample` takes to be hidden after it.

    The move is made again with other hidden cards, and then with other luck.
    """
    engine, luck = game.variant.engine, game._states["rng"][0]
    if not (engine.events or engine.has_secret_moves or engine.narrate is not defaults.narrate):
        return
    outcome, key = (true := Game(game.variant, game._states.copy())).play(action), derive(luck, 2)
    for seat in range(0 if true.is_over else game.players):
        for states, stream in ((_resampled(game, seat, key)._states, luck), (game._states.copy(), key)):
            states["rng"] = stream
            if action not in (other := Game(game.variant, states)).legal_actions():
                continue
            ours, theirs = (_told(each.seen_by(seat)) for each in (outcome, other.play(action)))
            if ours != theirs and _differ_in_secrets(seat, true, other):
                raise InvalidGame(
                    f"seat {seat} is told {ours!r:.200} or {theirs!r:.200} of {action!r}, by something that "
                    "`resample` takes to be hidden. Leave that out of the words, or show it in `observe`"
                )


def check_twins(variant: Variant, seed: int) -> None:
    """Look for leaks between games that a seat cannot tell apart. `twins.py` makes those."""
    variant, chance = variant.observing(FEATURES), np.random.default_rng(seed)
    suspects, secrets, kept_secrets, told = list[_Suspect](), 0, 0, 0
    for move, (twins, choices) in enumerate(twins_by_move(variant, chance)):
        are_public = ~variant.are_secret(choices.before, choices.played)
        are_secret = ~are_public & variant.are_secret(choices.before, choices.others)
        secrets, kept_secrets = secrets + are_secret.sum(), kept_secrets + choices.alike[are_secret].sum()
        if variant.engine.resample:
            suspects += _unequal_when_resampled(variant, twins, move)
            unseen = chance.permutation(np.argwhere(choices.alike & are_public[:, None]))
            for index, seat in unseen[: min(2, _MOST_TOLD_ACTIONS - told)]:
                _check_told_action(variant, choices, index, seat, chance)
                told += 1
    if secrets >= _ENOUGH_SECRETS and not kept_secrets:
        raise InvalidGame(
            "`is_secret` hides nothing, since `observe` shows each secret action to all at once"
        )
    if suspects:
        _check_harmless(variant, suspects[:: len(suspects) // _MOST_SUSPECTS + 1], chance)


class _Suspect(NamedTuple):
    """Two games that have looked alike to a seat, and yet differ once they are resampled for it."""

    pair: np.ndarray
    seat: int
    move: int


def _unequal_when_resampled(variant: Variant, twins: Twins, move: int) -> list[_Suspect]:
    slots, seats = twins.alike.nonzero()
    one, other = twins.states[slots], twins.originals[slots]
    for states in (one, other):
        variant.resample(states, seats, np.zeros(len(slots), np.uint64))
    differ = np.any([(_bytes(one, name) != _bytes(other, name)).any(axis=1) for name in _fields(one)], axis=0)
    return [
        _Suspect(np.array([one[at], other[at]], one.dtype), int(seats[at]), move)
        for at in np.flatnonzero(differ)[:_SUSPECTS_A_MOVE]
    ]


def _check_harmless(variant: Variant, suspects: list[_Suspect], chance: np.random.Generator) -> None:
    """Play each pair on. A difference that never shows, such as the order of a hand, is no leak."""
    states = np.concatenate([each.pair for each in suspects], dtype=suspects[0].pair.dtype)
    states["rng"] = chance.integers(2**64, size=len(suspects), dtype=np.uint64).repeat(2)
    batch, rewards = batch_of(variant, states), np.zeros((len(states), variant.players))
    for _ in range(MOST_MOVES):
        seen = (batch.observe(seat).reshape(len(batch), -1) for seat in range(variant.players))
        given = np.column_stack([*seen, batch.masks, batch.to_move, rewards])
        for pair, seat, move in (
            suspects[at] for at in np.flatnonzero((given[::2] != given[1::2]).any(axis=1))
        ):
            raise InvalidGame(
                f"{_READS_HIDDEN}, but two games that look alike to seat {seat} still differ in "
                f"`{_differing_field(pair[:1], pair[1:])}` after it, at move {move + 1}. Its view gives that "
                "away. Draw that anew or, if the seat knows it, show it in `observe`"
            )
        if batch.is_over.all():
            return
        rewards = batch.step(random_choice(batch.masks[::2], chance).repeat(2))[0]


def _check_told_action(
    variant: Variant, choices: Choices, index: int, seat: int, chance: np.random.Generator
) -> None:
    """Every seat is told a public action. `resample` must not draw anew what that action is sure to write."""
    seats, keys = np.full(_WORLDS, seat), chance.integers(2**64, size=(2, _WORLDS), dtype=np.uint64)
    variant.resample(worlds := choices.before[[index] * _WORLDS], seats, keys[0])
    masks, played, other = batch_of(variant, worlds).masks, choices.played[index], choices.others[index]
    before, others_before = (worlds[masks[:, action] == 1] for action in (played, other))
    if min(len(before), len(others_before)) < _ENOUGH_WORLDS:
        return
    ours = after(variant, before, np.full(len(before), played))
    theirs = after(variant, others_before, np.full(len(others_before), other))
    if ours["status"].any():
        return
    variant.resample(redrawn := ours.copy(), seats[: len(ours)], keys[1, : len(ours)])
    for name in _fields(ours):
        old, new, others, again = (_bytes(states, name) for states in (before, ours, theirs, redrawn))
        is_sure = (new == new[0]).all(axis=0) & (others == others[0]).all(axis=0) & (new[0] != others[0])
        if (is_sure & (new != old).any(axis=0) & ((again != new).mean(axis=0) >= _OFTEN)).any():
            move = f"seat {before['to_move'][0]} plays {variant.action_names[played]!r}"
            raise InvalidGame(
                f"seat {seat} is told that {move}, but `resample` draws anew the `{name}` that follows from "
                "that. If the action is secret, say so with an `is_secret` rule; if not, show it in `observe`"
            )


def _resampled(game: Game, seat: int, key: np.uint64) -> Game:
    game.variant.resample(states := game._states.copy(), np.array([seat]), np.array([key]))
    return Game(game.variant, states)


def _change_for(seat: int, game: Game, other: Game) -> str | None:
    """What the seat is given in one game and not in the other."""
    if (game.to_move, game.turn, game.is_over) != (other.to_move, other.turn, other.is_over):
        return "`to_move`, `turn` or `status`"
    for kind in game.variant.engine.observations:
        differs = game.observation(seat, kind) != other.observation(seat, kind)
        for index in np.argwhere(differs)[:1, 0]:
            return f"{game.variant.observing(kind).layout.feature_at(index)[0]} in its observation {kind!r}"
    if seat == game.to_move and game.legal_actions() != other.legal_actions():
        return "its legal actions"
    return "its text" if game.render(seat) != other.render(seat) else None


def _told(outcome: Outcome) -> Any:
    return (outcome.words, outcome.events) if outcome.events else outcome.words


def _differ_in_secrets(seat: int, game: Game, other: Game) -> bool:
    """Whether two games differ, but only in what is hidden from the seat."""
    if _change_for(seat, game, other) or not _differing_field(game._states, other._states):
        return False
    return not _differing_field(*(_resampled(each, seat, np.uint64(0))._states for each in (game, other)))


def _fields(states: np.ndarray) -> list[str]:
    return [name for name in states.dtype.names or () if name != "rng"]


def _bytes(states: np.ndarray, name: str) -> np.ndarray:
    """A row for each game. The padding inside a record may hold anything, so it is left out."""
    field = states[name]
    if field.dtype.names:
        return np.hstack([_bytes(field, inner) for inner in field.dtype.names])
    return np.ascontiguousarray(field).reshape(len(states), math.prod(field.shape[1:])).view(np.uint8)


def _differing_field(one: np.ndarray, other: np.ndarray) -> str | None:
    return next((name for name in _fields(one) if not np.array_equal(one[name], other[name])), None)
