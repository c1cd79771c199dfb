import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import ismcts, mcts

import rally_env
from rally_env.openspiel import state_from
from tests.helpers import played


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
    assert other.observation_tensor(seat) == state.observation_tensor(seat)
    assert other.table.position() != state.table.position()
    assert [state.action_to_string(action) for action in other.legal_actions()] == game.legal_actions()


def test_its_ismcts_runs_as_it_comes(name):
    game, chance = pyspiel.load_game(f"rally_{name}(max_rounds=4)"), np.random.RandomState(0)
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(3)
    bot = ismcts.ISMCTSBot(
        game, mcts.RandomRolloutEvaluator(random_state=chance), 1.4, 50, random_state=chance
    )
    assert bot.step(state) in state.legal_actions()
