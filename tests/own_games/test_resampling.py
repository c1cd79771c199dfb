"""What follows from a game's `resample` rule, and the leaks that `check_game` finds with it."""

from collections import Counter

import numpy as np
import pytest

import rally_env
from rally_env import Batch, InvalidGame, InvalidPosition, RallyError
from rally_env.authoring import Presentation
from tests.helpers import played, random_walk, through_json

KUHNS_RULE = "    state.cards[1 - seat] = (state.cards[seat] + 1 + roll(state, CARDS - 1)) % CARDS\n"
RELATIVE = "rally_env.authoring.Relative(rally_env.authoring.Layout(((SEEN, 1),)), (), observe, play)"
DEAL_APART = "    resample(state, 0)\n", KUHNS_RULE.replace("1 - seat", "1").replace("seat", "0")


@pytest.mark.parametrize(
    ("file", "game", "rules"),
    [
        ("kuhn_poker", "kuhn", {}),
        pytest.param("leduc_poker", "leduc", {}, marks=pytest.mark.slow),
        pytest.param("connect_four", "connect_four", {}, marks=pytest.mark.slow),
        pytest.param("dice", "dice", {"players": 3}, marks=pytest.mark.slow),
    ],
)
def test_a_sound_game_passes(example, file, game, rules):
    example(file)
    rally_env.check_game(game, games=5, **rules)


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("file", "edits", "complaint"),
    [
        (
            "kuhn_poker",
            ["seen.seat = 1, seat", "seen.seat = 1, state.cards[1 - seat] == 2"],
            r"changes own\[0\].seat in its observation",
        ),
        ("kuhn_poker", [KUHNS_RULE, "    pass\n", *DEAL_APART], "still differ in `cards`"),
        pytest.param(
            "kuhn_poker",
            ["mask[BET] = True", "mask[BET] = True\n    mask[BET] = state.cards[1 - state.to_move] != 2"],
            "changes its legal actions",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "kuhn_poker",
            [KUHNS_RULE, "    state.cards[1 - seat] = 3 - state.cards[0] - state.cards[1]\n", *DEAL_APART],
            "its `cards` depends on that",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "leduc_poker",
            [
                "    state.cards[:] = NONE\n    state.cards[seat] = 2 * own",
                "    state.cards[1 - seat] = NONE",
            ],
            "must not read or keep anything that is hidden",
            marks=pytest.mark.slow,
        ),
    ],
    ids=["leaking observe", "lazy resample", "leaking mask", "resample that peeks", "forgotten card"],
)
def test_a_leak_is_found(edited, file, edits, complaint):
    with pytest.raises(InvalidGame, match=complaint):
        rally_env.check_game(edited(file, *edits))


def test_a_view_gives_each_possible_game_and_tells_nothing_of_the_true_one(example):
    example("kuhn_poker")
    start = rally_env.new_game("kuhn").position()
    views = [
        rally_env.from_position(start | {"state": start["state"] | {"cards": [1, card]}}, card).position(0)
        for card in (0, 2)
    ]
    assert views[0] == views[1]
    view = rally_env.read_view(through_json(views[0]))
    guesses = [view.determinize(seed) for seed in range(200)]
    assert all(guess.position(0) == views[0] for guess in guesses)
    hands = Counter(tuple(guess.position()["state"]["cards"]) for guess in guesses)
    assert hands.keys() == {(1, 0), (1, 2)}
    assert min(hands.values()) > 70


def test_a_batch_is_determinized_with_the_same_draws_for_each_game(example):
    example("kuhn_poker")
    batch = Batch("kuhn", 30)
    guesses = batch.determinize(4, seed=1)
    assert np.array_equal(guesses.observe(), batch.observations.repeat(4, axis=0))
    cards = guesses._states["cards"].reshape(30, 4, 2)
    assert len({each.tobytes() for each in cards}) == 3  # one for each card that the mover may hold


@pytest.mark.slow
def test_a_view_that_cannot_be_determinized_says_why(example, edited):
    example("kuhn_poker")
    view = rally_env.new_game("kuhn").position(0)
    with pytest.raises(InvalidPosition, match="guess: does not give the view's observation"):
        rally_env.read_view(view | {"guess": view["guess"] | {"cards": view["guess"]["cards"][::-1]}})
    with pytest.raises(InvalidPosition, match="guess: is required"):
        rally_env.read_view({key: each for key, each in view.items() if key != "guess"}).determinize()
    plain = rally_env.new_game(edited("kuhn_poker", "    resample=resample,\n", "")).position(0)
    assert "guess" not in plain
    with pytest.raises(RallyError, match="give register_game a `resample` rule"):
        rally_env.read_view(plain).determinize()


@pytest.mark.parametrize(
    ("keywords", "error", "complaint"),
    [
        ("narrate=print,", TypeError, "narrate"),
        (f"encodings=rally_env.authoring.Encodings(relative={RELATIVE}),", InvalidGame, "needs a `resample`"),
        ("presentation={'narrate': print},", InvalidGame, Presentation.__name__),
    ],
)
def test_a_misplaced_part_is_refused(edited, keywords, error, complaint):
    with pytest.raises(error, match=complaint):
        edited("kuhn_poker", "resample=resample,", keywords)


def test_machbox_gives_a_waiting_seat_a_mover_who_can_finish_its_sequence():
    variant, open_sequences = rally_env.variant("machbox", players=3, max_rounds=40), 0
    for game in random_walk(rally_env.new_game(variant)):
        seat, states = (game.to_move + 1) % 3, game._states.copy()
        variant.resample(states, np.array([seat]), np.array([len(game.moves)], np.uint64))
        guess = rally_env.Game(variant, states)
        assert guess.position(seat) == game.position(seat)
        assert played(guess, limit=4)  # it raises where there is no legal action
        open_sequences += bool(game.position().keys() & {"sand_owed", "driving", "nitro"})
    assert open_sequences > 20
