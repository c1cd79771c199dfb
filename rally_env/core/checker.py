"""The invariants that every game must keep, checked on random games."""

import json
import pickle
from typing import Any

import numpy as np

from rally_env.core import defaults
from rally_env.core.batch import Batch
from rally_env.core.chance import checked_seed
from rally_env.core.engine import FEATURES, Variant
from rally_env.core.game import Game, from_position
from rally_env.core.kernels import move_kernel
from rally_env.core.leaks import check_resampling, check_twins, check_words
from rally_env.core.registry import AnyGame, variant
from rally_env.core.relative import RELATIVE
from rally_env.core.renumbering import Renumbering
from rally_env.core.replay import Replay
from rally_env.core.state import MOST_MOVES, record
from rally_env.core.view import read_view
from rally_env.support.checks import checked_count
from rally_env.support.errors import InvalidGame, RallyError

_SHOWS_LUCK = "a seat must not be shown the random stream"


def check_game(game: AnyGame, games: int = 20, seed: int = 0, **rules: Any) -> None:
    """Play random games, and check at every move what the interfaces rely on.

    If the game has a `resample` rule, it also looks for hidden information in all that a seat is given.

    Args:
        game: A name or an id, or what `register_game` returned.
        games: How many to play.
        seed: Decides the deals and the moves.
        **rules: The game's rule options, and an `observation` to check in place of the default.

    Raises:
        InvalidGame: With the invariant that was broken, and the deal and moves that broke it.
    """
    chosen = variant(game, **rules)
    _check_variant(chosen)
    batch = Batch(chosen, 1, seed, autoreset=False)
    for number in range(checked_count("games", games)):
        single = Game.deal(chosen, seed, number)
        try:
            _check_whole_game(single, batch)
        except (RallyError, IndexError) as error:
            where = f"game {number} of seed {seed}, after {single.moves[-20:]}"
            raise InvalidGame(f"{chosen.engine.id}: {error} ({where})") from error
        batch.reset()
    try:
        if chosen.engine.resample or chosen.engine.has_secret_moves:
            check_twins(chosen, checked_seed(seed))
    except (RallyError, IndexError) as error:
        raise InvalidGame(f"{chosen.engine.id}: {error}") from error


def _expect(condition: object, invariant: str) -> None:
    if not condition:
        raise InvalidGame(invariant)


def _check_variant(variant: Variant) -> None:
    names = variant.action_names
    _expect(variant.players >= 2, "a game needs at least two players")
    _expect(0 < len(names) == len(set(names)), "there must be actions, each with a name of its own")
    _expect(all(name == name.strip().lower() for name in names), "action names must be in lower case")
    _expect(pickle.loads(pickle.dumps(variant)) == variant, "the options must survive a trip through JSON")


def _check_whole_game(game: Game, batch: Batch) -> None:
    """Play a game and a batch's slot in step. Only the slot reuses a record, which exposes a faulty deal."""
    for _ in range(MOST_MOVES):
        _check_moment(game)
        _expect(
            np.array_equal(batch.observations[0], game.observation())
            and np.array_equal(batch.masks[0], game.action_mask()),
            "the same seed and moves must give the same game; does `deal` set every field?",
        )
        if game.is_over:
            _check_end(game)
            return
        action, turn = batch.random_actions(), game.turn
        if game.variant.engine.resample:
            check_words(game, game.action_names[action[0]])
        before, outcome = game._states.copy(), game.play(action[0]).in_review()
        if game.variant.engine.positions is defaults.POSITIONS:
            _check_overflow(game, before, action)
        batch.step(action)
        _expect(game.turn >= turn, "`turn` must never go down")
        _expect(isinstance(outcome.words, str), "narrate")
    raise InvalidGame(f"a game must end, and this one has gone on for {MOST_MOVES:,} moves")


def _check_moment(game: Game) -> None:
    before, mask = game._states.tobytes(), game.action_mask()
    _expect(0 <= game.to_move < game.players, f"`to_move` must be a seat, not {game.to_move}")
    _expect(set(mask.tolist()) <= {0, 1}, "a mask must hold only 0 and 1")
    _expect(game.is_over or mask.any(), "while a game runs, its mover must have a legal action")
    _expect(np.all((game.progress() >= 0) & (game.progress() <= 1)), "`progress` must run from 0 to 1")
    other_luck = game.copy()
    other_luck._states["rng"] = ~game._states["rng"]
    for seat in range(game.players):
        observation = game.observation(seat)
        _expect(
            not (fault := game.variant.layout.fault_in(observation)), f"seat {seat}'s observation: {fault}"
        )
        _expect(np.array_equal(observation, other_luck.observation(seat)), _SHOWS_LUCK)
    if game.variant.engine.resample and not game.is_over:  # first, since a leak spoils the views too
        check_resampling(game)
    for seat in range(game.players):
        _expect(game.position(seat) == other_luck.position(seat), _SHOWS_LUCK)
        _check_view(game, seat)
    if game.variant.engine.relative:
        _check_relative(game)
    again = from_position(_through_json(game.position()))
    _expect(again.position() == game.position(), "a position must be read back as it was written")
    _expect(again.legal_actions() == game.legal_actions(), "a position must keep its legal actions")
    _expect(game._states.tobytes() == before, "only `deal` and `play` may change the record")


def _check_overflow(game: Game, before: np.ndarray, action: np.ndarray) -> None:
    """Make the last move again with room for any whole number. Unsigned ones may be meant to wrap round."""
    kinds = {name: before.dtype[name] for name in before.dtype.names or ()}
    narrow = [name for name, kind in kinds.items() if kind.base.kind == "i"]
    roomy = before.astype(
        record([(name, ("i8", kind.shape) if name in narrow else kind) for name, kind in kinds.items()])
    )
    move_kernel(game.variant.engine.kernels)(roomy, action)
    for name in narrow:
        for number in roomy[name][roomy[name] != roomy[name].astype(kinds[name].base)]:
            raise InvalidGame(f"`{name}` gets {number}, which its {kinds[name].base} cannot hold; widen it")


def _check_view(game: Game, seat: int) -> None:
    lacks_guess = game.is_over and game.variant.engine.positions is defaults.POSITIONS
    kind = FEATURES if lacks_guess else game.variant.observation
    observation, mask = read_view(_through_json(game.position(seat))).observe(kind)
    _expect(
        np.allclose(observation, game.observation(seat, kind), atol=1e-5)
        and np.array_equal(mask, game.action_mask() * (seat == game.to_move)),
        "a seat's view must give its observation, and a mask only to the mover",
    )
    _expect(game.render(seat), "a seat's text must not be empty")


def _check_relative(game: Game) -> None:
    fault = game.variant.observing(RELATIVE).layout.fault_in(game.observation(None, RELATIVE))
    _expect(not fault, f"the relative observation: {fault}")
    if game.is_over:
        return
    places = np.arange(len(game.variant.relative.action_names))[None]
    indices = Renumbering.of_game(game).in_numbered_order(places)
    _expect(len(set(indices[0])) == indices.size, "`renumber` must not give two actions the same index")
    seen = read_view(game.position(game.to_move)).renumbering().in_numbered_order(places)
    _expect(np.array_equal(indices, seen), "`renumber` must read only what the mover knows")


def _check_end(game: Game) -> None:
    least, most = ends = game.variant.reward_range
    _expect(
        np.allclose(ends.clipped(game.rewards), game.rewards, rtol=1e-6, atol=1e-9),
        f"rewards must run from {least:g} to {most:g}, not {game.rewards}; `reward_range` sets those ends",
    )
    is_balanced = abs(sum(game.rewards)) < 1e-6 or not game.variant.engine.is_zero_sum
    _expect(is_balanced, f"the rewards of a zero-sum game must add up to 0, and {game.rewards} do not")
    _expect(Replay.of(game).game().position() == game.position(), "a replay must end as its game did")


def _through_json(value: Any) -> Any:
    return json.loads(json.dumps(value))
