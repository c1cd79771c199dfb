"""Finding hidden information that reaches a seat, with the help of the game's `resample` rule."""

import numpy as np

from rally_env.core.batch import Batch
from rally_env.core.chance import derive
from rally_env.core.engine import FEATURES, Variant
from rally_env.core.game import Game
from rally_env.support.errors import InvalidGame

_DEALS, _MOVES, _SERIES = 4096, 200, 4
_READS_HIDDEN = "`resample` must not read or keep anything that is hidden"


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


def check_forgetting(variant: Variant, seed: int) -> None:
    """Games that have looked alike to a seat from their start must be the same once they are resampled.

    This finds a hidden field that `resample` leaves alone. It plays many deals with the same moves, and
    so needs two among them that the seat cannot tell apart.
    """
    for series in range(_SERIES):
        chance = np.random.default_rng([seed, series])
        batch = Batch(variant.observing(FEATURES), _DEALS, int(chance.integers(2**63)), autoreset=False)
        memories = np.zeros((len(batch), batch.players), np.uint64)
        for move in range(_MOVES):
            memories = _with_present(memories, batch, chance)
            twins = [_check_twins(batch, seat, memories[:, seat], move) for seat in range(batch.players)]
            if not len(kept := np.unique(np.concatenate(twins))):
                break
            kept = kept[np.argsort(memories[kept, 0], kind="stable")][: max(_DEALS >> move // 4, 256)]
            batch, memories = batch.take(kept), memories[kept]
            actions = (batch.masks * chance.uniform(1, 2, batch.masks.shape[1])).argmax(axis=1)
            batch.step(actions)
            memories = derive(0, memories, actions[:, None].astype(np.uint64))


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


def _with_present(memories: np.ndarray, batch: Batch, chance: np.random.Generator) -> np.ndarray:
    """Add what each seat is given now to the digest of all that it was given before."""
    digests = []
    for seat in range(batch.players):
        seen = batch.observe(seat).reshape(len(batch), -1).view(np.uint32)
        masks = batch.masks * (batch.to_move == seat)[:, None]
        given = np.column_stack([seen, masks, batch.to_move, batch.turns]).astype(np.uint64)
        digests.append((given >> 16 ^ given) @ chance.integers(2**63, size=given.shape[1], dtype=np.uint64))
    return derive(0, memories, np.column_stack(digests))


def _check_twins(batch: Batch, seat: int, memories: np.ndarray, move: int) -> np.ndarray:
    """Compare the running games in which the seat has the same memory. Returns their slots."""
    slots = np.flatnonzero(~batch.is_over)
    slots = slots[np.argsort(memories[slots], kind="stable")]
    are_twins = memories[slots[1:]] == memories[slots[:-1]]
    pairs = slots[1:][are_twins], slots[:-1][are_twins]
    one, other = (batch._states.take(each) for each in pairs)
    for states in (one, other):
        batch.variant.resample(states, np.full(len(states), seat), np.zeros(len(states), np.uint64))
    if field := _differing_field(one, other):
        raise InvalidGame(
            f"{_READS_HIDDEN}, but two games that look alike to seat {seat} still differ in `{field}` "
            f"after it, at move {move + 1}. Draw that anew or, if the seat knows it, show it in `observe`"
        )
    return np.concatenate(pairs)


def _differing_field(one: np.ndarray, other: np.ndarray) -> str | None:
    return next((name for name in one.dtype.names or () if not np.array_equal(one[name], other[name])), None)
