"""The examples against other people's rules, and every game inside OpenSpiel."""

import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import ismcts, mcts
from pettingzoo.classic import connect_four_v3

import rally_env
from rally_env.openspiel import state_from
from tests.helpers import played

pytestmark = pytest.mark.slow


def test_connect_four_is_pettingzoos(example):
    example("connect_four")
    theirs, chance, results = connect_four_v3.raw_env(), np.random.default_rng(0), set()
    for _ in range(1000):
        game = rally_env.new_game("connect_four")
        theirs.reset()
        while not game.is_over:
            seen = theirs.observe(theirs.agent_selection)
            assert (theirs.agent_selection, any(theirs.terminations.values())) == (
                f"player_{game.to_move}",
                False,
            )
            assert np.array_equal(seen["action_mask"], game.action_mask())
            assert np.array_equal(seen["observation"].transpose(2, 0, 1), game.observation())
            game.play(action := chance.choice(game.action_mask().nonzero()[0]))
            theirs.step(action)
        assert all(theirs.terminations.values())
        assert list(theirs.rewards.values()) == game.rewards
        results.add(game.rewards[0])
    assert results == {-1, 0, 1}


def test_leduc_is_openspiels_in_every_possible_hand(example):
    same_hand, ends = example("leduc_poker")["same_hand"], 0
    states = [pyspiel.load_game("leduc_poker").new_initial_state()]
    while states:
        theirs = states.pop()
        states += map(theirs.child, theirs.legal_actions())
        if theirs.is_terminal():
            ends, ours = ends + 1, same_hand(theirs)
            assert ours.is_over
            assert np.multiply(ours.rewards, 13) == pytest.approx(theirs.returns())
        elif not theirs.is_chance_node():
            ours = same_hand(theirs)
            assert ours.to_move == theirs.current_player()
            assert ours.action_mask().nonzero()[0].tolist() == theirs.legal_actions()
    assert ends == 5520


@pytest.mark.parametrize(
    ("file", "game", "utility"),
    [
        ("leduc_poker", "rally_leduc", "ZERO_SUM"),
        ("connect_four", "rally_connect_four", "ZERO_SUM"),
        ("dice", "rally_dice(players=3,goal=10)", "GENERAL_SUM"),
    ],
)
def test_a_game_that_is_registered_later_passes_openspiels_checks(example, file, game, utility):
    example(file)
    loaded = pyspiel.load_game(game)
    pyspiel.random_sim_test(loaded, num_sims=5, serialize=True, verbose=False)
    assert loaded.get_type().utility.name == utility
    assert pickle.loads(pickle.dumps(loaded)).variant == loaded.variant


def test_openspiels_search_resamples_it(example):
    example("leduc_poker")
    chance, game = np.random.RandomState(0), played(rally_env.new_game("leduc"), limit=1)
    state = state_from(game.position())
    others = [state.resample_from_infostate(1, chance.random) for _ in range(20)]
    assert {other.information_state_string(1) for other in others} == {state.information_state_string(1)}
    assert len({other.information_state_string(0) for other in others}) == 3
    playouts = mcts.RandomRolloutEvaluator(random_state=chance)
    assert ismcts.ISMCTSBot(state.get_game(), playouts, 1.4, 50, random_state=chance).step(state) in range(3)


def test_a_secret_action_is_not_in_a_rivals_information_state(edited):
    hiding = "seen.passes[turn], seen.bets[turn] = 0, 0"
    shown = "seen.passes[turn], seen.bets[turn] = state.actions[turn] == PASS, state.actions[turn] == BET"
    words = "presentation=rally_env.authoring.Presentation(narrate=lambda *_: 'moves'),"
    engine = edited("kuhn_poker", shown, hiding, "resample=resample,", words)
    state = pyspiel.load_game(f"rally_{engine.name}").new_initial_state()
    state.game = rally_env.new_game(engine)
    assert [
        len({state.child(each).information_state_string(seat) for each in (0, 1)}) for seat in (0, 1)
    ] == [2, 1]
