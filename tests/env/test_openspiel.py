import copy
import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import generate_playthrough, ismcts, mcts

import rally_env
from rally_env.openspiel import state_from
from tests.helpers import DATA, played


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "game",
    [
        "rally_machbox(max_rounds=6)",
        "rally_machbox(players=3,length=12,max_rounds=6,recovery=True,car_lengths=1;2;3,observation=raw)",
        "rally_machbox(version=0,max_rounds=3)",
        "rally_rabbit(max_rounds=8,players=3,distance=25.0,random_obstacles=1)",
    ],
)
def test_openspiels_own_checks_pass(game):
    pyspiel.random_sim_test(pyspiel.load_game(game), num_sims=2, serialize=True, verbose=False)


def test_a_resampled_state_is_the_same_to_its_seat_and_another_to_the_rest(name):
    game = played(rally_env.new_game(name), limit=11)
    state, seat, chance = state_from(game.position()), game.to_move, np.random.default_rng(0)
    other = state.resample_from_infostate(seat, chance.random)
    assert other.information_state_string(seat) == state.information_state_string(seat)
    assert other.observation_string(seat) == other.clone().observation_string(seat)
    assert other.observation_string(seat) == state.observation_string(seat)
    assert other.observation_tensor(seat) == state.observation_tensor(seat)
    assert other.game.position() != state.game.position()
    assert [state.action_to_string(action) for action in other.legal_actions()] == game.legal_actions()


@pytest.mark.slow_after_first
def test_its_ismcts_runs_as_it_comes(name):
    game, chance = pyspiel.load_game(f"rally_{name}(max_rounds=4)"), np.random.RandomState(0)
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(3)
    bot = ismcts.ISMCTSBot(
        game, mcts.RandomRolloutEvaluator(random_state=chance), 1.4, 50, random_state=chance
    )
    assert bot.step(state) in state.legal_actions()


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("machbox_v0", {}),
        ("machbox", {"players": 3, "car_lengths": [1, 2, 3], "recovery": True}),
        ("rabbit", {"eye": [0.1, 1 / 30], "distance": 200 / 3}),
    ],
)
def test_a_state_from_a_position_and_its_game_can_be_pickled_and_loaded(name, rules):
    state = state_from(played(rally_env.new_game(name, **rules), limit=5).position())
    game = state.get_game()
    for twin in (pyspiel.load_game(str(game)), pickle.loads(pickle.dumps(game)), copy.deepcopy(game)):
        assert twin.new_initial_state().variant == rally_env.variant(name, **rules)
        assert str(twin) == str(game)
    assert pickle.loads(pickle.dumps(state)).game.position() == state.game.position()


def test_a_game_with_json_among_its_parameters_can_be_loaded_from_its_string():
    game = pyspiel.load_game("rally_rabbit", {"obstacles": '[{"circle": [40, 30, 2]}]', "eye": "[0, 0.1]"})
    wanted = rally_env.variant("rabbit", obstacles=[{"circle": [40, 30, 2]}], eye=[0, 0.1])
    assert pyspiel.load_game(str(game)).variant == game.variant == wanted


@pytest.mark.slow_after_first
def test_it_generates_a_playthrough(name):
    text = generate_playthrough.playthrough(f"rally_{name}(max_rounds=2)", None, seed=0)
    assert "IsTerminal() = True" in text
    assert "ObservationString(1)" in text
    assert "PrivateObservationString" not in text


@pytest.mark.parametrize(("name", "players", "length"), [("machbox", 8, 22 * 400), ("rabbit", 4, 2 * 200)])
def test_the_limits_come_from_the_engine(name, players, length):
    game = pyspiel.load_game(f"rally_{name}")
    assert (game.get_type().min_num_players, game.get_type().max_num_players) == (2, players)
    assert game.max_game_length() == length


def test_games_and_states_that_were_pickled_by_0_2_go_on():
    kept = pickle.loads((DATA / "formats/openspiel_0_2.pkl").read_bytes())
    assert [game.new_initial_state().variant.players for game in kept["games"]] == [3, 2]
    for state, information, observation in kept["states"]:
        assert (state.information_state_string(0), state.observation_tensor(0)) == (information, observation)
        assert state.observation_string(0) == state.game.render(0)
        assert state.child(state.legal_actions()[0]).information_state_string(0) != information


def test_an_information_state_is_worked_out_once_for_each_move(monkeypatch):
    state, plays, play = state_from(rally_env.new_game("machbox").position()), [], rally_env.Game.play
    untouched = state.clone()
    monkeypatch.setattr(
        rally_env.Game, "play", lambda game, action: plays.append(action) or play(game, action)
    )
    for _ in range(50):
        untouched.apply_action(action := state.legal_actions()[0])
        state = state.child(action)
        recalled = state.information_state_string(0)
    assert len(plays) == 3 * 50
    assert recalled == untouched.information_state_string(0)
