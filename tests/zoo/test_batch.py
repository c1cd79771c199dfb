"""PettingZoo environments behind `Batch` and `Game`."""

import copy
import functools
import pickle
import random

import numpy as np
import pytest
from gymnasium import spaces

import rally_env
from rally_agents import load_bot, load_game
from rally_env import Batch, Game, IllegalAction, InvalidGame, RallyError
from tests.helpers import finish
from tests.zoo.games import SPACES, Doors, Guess, Harvest, Nim, totals


def record(batch, steps=30):
    seen = []
    for _ in range(steps):
        seen += [batch.observations.copy(), batch.to_move.copy(), *batch.step(batch.random_actions())]
    return np.concatenate([each.ravel() for each in seen]).tolist()


@pytest.mark.parametrize(
    ("mask", "last"), [("observation", [1, 0, 0]), ("info", [1, 0, 0]), ("none", [1, 1, 1])]
)
def test_the_mask_is_found_wherever_it_is(mask, last):
    batch = Batch(load_game(Nim, mask=mask), 1)
    for _ in range(3):
        batch.step([2])
    assert batch.masks.tolist() == [last]
    assert batch.action_names == ("1", "2", "3")
    assert batch.step([0])[0].tolist() == [[-1, 1]]


@pytest.mark.parametrize("space", SPACES)
def test_an_observation_is_flattened_as_gymnasium_does_and_then_tells_the_seat(space):
    batch, (own_space, show) = Batch(load_game(Nim, space=space), 1), SPACES[space]
    batch.step([2])
    assert batch.observations.tolist() == [[*spaces.flatten(own_space, show(7)), 0, 1]]


def test_an_array_that_tells_the_seats_apart_is_given_as_it_is():
    from pettingzoo.classic.tictactoe.tictactoe import env

    game, own = Game.deal(load_game(env), 0), env()
    own.reset()
    for move in (4, 0, 2):
        game.play(move), own.step(move)
    assert np.array_equal(game.observation(), own.last()[0]["observation"])
    assert game.legal_actions() == ["1", "3", "5", "6", "7", "8"]


def test_repeated_moves_leavers_rewards_on_the_way_and_truncation():
    batch = Batch(load_game(Harvest, moves=6, point=1000), 1, autoreset=False)
    steps = [(int(batch.to_move[0]), *batch.step([action])) for action in (1, 0, 2, 0, 0, 0)]
    assert [step[0] for step in steps] == [0, 0, 1, 2, 0, 2]
    assert sum(step[1] for step in steps).tolist() == [[5000, -5000, 2000]]
    assert [(step[2][0], step[3][0]) for step in steps] == [(False, False)] * 5 + [(False, True)]


def test_a_seat_that_has_left_or_is_yet_to_move_is_not_valued():
    batch = Batch(load_game(Harvest), 1)
    batch.step([2])
    assert [batch.has_seat(np.array([seat]))[0] for seat in range(4)] == [False, True, False, False]


@pytest.mark.parametrize("make", [Harvest, Doors, Guess])
def test_a_game_pays_what_pettingzoos_own_loop_pays(make, users_folder):
    (users_folder / "counting.py").write_text(
        "class Counting:\n def choose(_, view): return (view['seat'] + view['observation'].index(1)) % 3"
    )
    for seed in range(5):
        game, bot = Game.deal(load_game(make), seed), load_bot("counting.py:Counting")
        theirs = totals(make(), [bot] * game.players, seed=int(game._states["rng"][0]) % 2**31)
        while not game.is_over:
            game.play(bot.move(game))
        assert game.rewards == theirs


def test_a_game_with_no_end_is_cut_off():
    batch = Batch(load_game(Harvest, moves=0), 1, autoreset=False)
    finish(batch)
    assert batch.turns.tolist() == [1000]


@pytest.mark.parametrize("chance", ["seed", "global"])
def test_a_seed_gives_the_same_games_in_any_batch_and_spares_the_global_generators(chance):
    random.seed(5)
    before, variant = random.getstate(), load_game(Guess, chance=chance)
    few, many, game = Batch(variant, 1, seed=3), Batch(variant, 4, seed=3), Game.deal(variant, 3)
    for _ in range(6):
        assert few.observations[0].tolist() == many.observations[0].tolist() == game.observation().tolist()
        few.step([0]), many.step([0] * 4), game.play(0)
    assert record(Batch(variant, 2, seed=3)) != record(Batch(variant, 2, seed=4))
    assert random.getstate() == before


@pytest.mark.slow
def test_worker_processes_play_the_same_games():
    variant = load_game(lambda: Guess())
    shared, alone = Batch(variant, 5, threads=2), Batch(variant, 5)
    assert record(shared) == record(alone)
    assert np.array_equal(shared.observe(1), alone.observe(1))
    assert np.array_equal(shared.final_observations, alone.final_observations)


def test_an_illegal_action_changes_nothing():
    batch = Batch(load_game(Nim), 2)
    with pytest.raises(IllegalAction, match="game 1: 7 is not legal now; legal: 0, 1, 2"):
        batch.step([0, 7])
    assert batch.turns.tolist() == [0, 0]


def test_what_needs_the_state_is_refused_with_the_reason():
    batch, game = Batch(variant := load_game(Nim), 2), Game.deal(variant, 0)
    for call in (
        batch.determinize,
        lambda: copy.copy(batch),
        lambda: pickle.dumps(batch),
        lambda: Batch.from_games([game]),
        lambda: rally_env.Replay.of(game),
        lambda: game.play(0).words,
        game.render,
        lambda: load_bot("search", variant).move(game),
    ):
        with pytest.raises(
            RallyError, match="Nim is a PettingZoo environment, which shows only observations"
        ):
            call()


def changed(**methods):
    return type("Changed", (Nim,), methods)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (changed(action_space=lambda *_: spaces.Box(0, 1)), "the actions of 'left' are continuous"),
        (changed(action_space=lambda *_: spaces.MultiDiscrete([2, 2])), "are a MultiDiscrete space"),
        (
            changed(action_space=lambda _, agent: spaces.Discrete(len(agent))),
            "action spaces of 'left' and 'right'",
        ),
        (
            changed(observation_space=lambda _, agent: spaces.Discrete(len(agent))),
            "observation spaces of 'left'",
        ),
        (changed(observation_space=lambda *_: spaces.Text(5)), "its observation is a Text space"),
        (changed(observe=lambda *_: np.zeros(2)), r"its observation should be in Box\(0.0, 1.0, \(11,\)"),
        (
            changed(observe=lambda *_: {"observation": np.zeros(11), "action_mask": [0, 0, 0]}),
            "allows nothing",
        ),
        (
            changed(observe=lambda *_: {"observation": np.zeros(11), "action_mask": [1]}),
            "should have 3 entries",
        ),
        (functools.partial(Nim, stake=np.nan), "a reward of nan"),
        (lambda one=Nim(): one, "gives the same one twice"),  # noqa: B008
        (dict, "should give a PettingZoo AECEnv or ParallelEnv, not {}"),
    ],
)
def test_an_environment_that_cannot_be_played_is_refused_by_name(make, cause):
    with pytest.raises(InvalidGame, match=cause):
        load_game(make)


def test_keywords_are_checked():
    with pytest.raises(InvalidGame, match="unexpected keyword argument 'stones'"):
        load_game(Nim, stones=3)
    with pytest.raises(RallyError, match="which a run can record, not <built-in function len>"):
        load_game(Nim, stake=len)


def test_only_a_user_can_name_code_to_run(users_folder):
    (users_folder / "trap.py").write_text("raise SystemExit('it ran')")
    for call in (rally_env.variant, rally_env.new_game, lambda name: rally_env.read_view({"game": name})):
        with pytest.raises(RallyError, match="unknown game"):
            call("trap.py:env")
