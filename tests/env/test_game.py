import copy
import pickle
import random

import numpy as np
import pytest

import rally_env
from rally_env import IllegalAction, RallyError
from tests.helpers import played, python

COPIERS = [lambda it: it.copy(), copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_goes_on_identically_and_independently(name, copier):
    game = played(rally_env.new_game(name, players=3), limit=9)
    before, twin = game.position(), copier(game)
    played(twin, seed=1)
    assert game.position() == before
    assert played(game, seed=1).position() == twin.position()


@pytest.mark.parametrize("action", ["fly", -1, 10**30, 1.0, None, True, [0], np.array([0, 1])])
def test_a_bad_action_changes_nothing(name, action):
    game = rally_env.new_game(name)
    before = pickle.dumps(game)
    with pytest.raises(IllegalAction):
        game.play(action)
    assert pickle.dumps(game) == before


def test_an_illegal_action_lists_the_legal_ones(name):
    game = rally_env.new_game(name)
    with pytest.raises(ValueError, match=f"not legal now; legal: {game.legal_actions()[0]}"):
        game.play(game.action_mask().argmin())


def test_nothing_can_be_played_after_the_end(name):
    game = played(rally_env.new_game(name, max_rounds=1))
    assert not game.action_mask().any()
    with pytest.raises(IllegalAction, match="over"):
        game.play(0)


@pytest.mark.parametrize("seat", [-1, 2, 0.0, "0"])
def test_a_seat_must_exist(name, seat):
    game = rally_env.new_game(name)
    for method in (game.observation, game.position, game.render):
        with pytest.raises(RallyError, match="no seat"):
            method(seat)


@pytest.mark.parametrize("seed", [-1, 2**64, 0.5, "a"])
def test_a_seed_must_be_a_whole_number_in_range(seed):
    with pytest.raises(RallyError, match="seed"):
        rally_env.new_game("machbox", seed)


def test_tables_of_two_to_four_share_their_spaces(name):
    variants = [rally_env.variant(name, players=players) for players in (2, 3, 4)]
    assert len({(each.action_names, tuple(each.layout.description)) for each in variants}) == 1


def test_a_state_is_under_a_kilobyte(name):
    assert rally_env.variant(name).blank_states(1).nbytes < 1000


def test_global_generators_are_left_alone(name):
    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    rally_env.from_position(played(rally_env.new_game(name), limit=5).position())
    rally_env.Batch(name, 4).random_actions()
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002


@pytest.mark.slow_after_first
def test_another_process_deals_the_same_game_without_torch_or_bots(name):
    code = f"import rally_env, sys; print(rally_env.new_game({name!r}, 5).position())\n"
    code += "assert not {'torch', 'rally_agents'} & set(sys.modules)"
    assert python(code) == str(rally_env.new_game(name, 5).position())


def test_a_game_that_is_set_up_anew_for_each_move_has_new_luck_each_time():
    position, planks = rally_env.new_game("rabbit").position(), []
    for _ in range(60):
        game = rally_env.from_position(position)
        game.play("call")
        planks.append((position := game.position())["plank"])
    assert set(planks) == set(range(6))


def test_the_same_position_has_the_same_luck_unless_the_seed_differs(name):
    position = rally_env.new_game(name).position()
    seeds = {}, {"seed": 0}, {"seed": 1}, {"seed": None}
    luck = [rally_env.Replay.of(rally_env.from_position(position, **seed)).chance for seed in seeds]
    assert luck[0] == luck[1]
    assert len(set(luck)) == 3
