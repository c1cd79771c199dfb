"""The default recipe learns games of every sort."""

import functools

import numpy as np
import pytest

from rally_agents import load_bot
from rally_agents.arena import run_arena
from rally_agents.training import resume, train
from rally_env import RallyError
from tests.zoo.games import Doors, Guess, Harvest, Nim, Recall, totals

pytestmark = pytest.mark.slow


def trained(game, folder, steps=40_000, **config):
    train({"game": game, "steps": steps, "report": {"games": 4}, **config}, folder, quiet=True)
    return load_bot(folder)


@pytest.mark.parametrize(
    "rules",
    [{"mask": "info", "space": "image", "stake": 1e6}, {"mask": "none", "space": "nested", "stake": 1e-4}],
    ids=str,
)
def test_nim(rules, tmp_path):
    bots = trained(Nim, tmp_path, 60_000, rules=rules), load_bot("random")
    assert {totals(Nim(**rules), bots)[0] for _ in range(30)} == {rules["stake"]}


def test_rewards_on_the_way_with_repeated_moves_and_leavers(tmp_path):
    assert totals(Harvest(point=100), [trained(Harvest, tmp_path, rules={"point": 100})] * 3) == [1600] * 3


def test_a_game_with_no_end(tmp_path):
    bot = trained(Harvest, tmp_path, rules={"moves": 0, "players": 2})
    assert run_arena(Harvest, [bot] * 2, 2, moves=0, players=2)["bots"][0]["mean_reward"] > 990


def test_a_game_that_ignores_its_seed(tmp_path):
    assert totals(Guess("own"), [trained(Guess, tmp_path, rules={"chance": "own"})] * 2) == [3, 3]


def test_a_parallel_game_in_which_all_see_the_same(tmp_path):
    bot = trained(Doors, tmp_path, 60_000)
    assert totals(Doors(), [bot] * 3) == [2, 3, 4]
    with pytest.raises(RallyError, match=r"call move\(env, observations, infos\)"):
        bot.move(Doors())


def test_memory_in_a_loop_begins_anew_at_each_reset(tmp_path):
    bot, env = trained(Recall, tmp_path, 80_000, network={"memory": "gru", "hidden": [32]}), Recall()
    assert [totals(env, [bot] * 2, seed) for seed in range(20)] == [[1, 1]] * 20
    assert run_arena(Recall, [bot, "random"], 20)["bots"][0]["mean_reward"] == 1


def test_a_users_module_and_a_callable_with_no_name(users_folder):
    (users_folder / "net.py").write_text(MODULE)
    make = functools.partial(Guess, "global")
    bot = trained(make, "run", network={"module": "net.py:Net"}, threads=2)
    assert totals(make(), [bot] * 2) == [3, 3]
    assert resume("run", steps=45_000, threads=1, game=lambda: make(), quiet=True).num_timesteps >= 45_000


MODULE = """
from torch import nn

class Net(nn.Module):
    def __init__(self, shape, actions):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(shape[0], 64), nn.Tanh(), nn.Linear(64, actions + 1))

    def forward(self, observations):
        outputs = self.layers(observations)
        return outputs[:, 1:], outputs[:, 0]
"""


def test_an_openspiel_game_through_shimmy(tmp_path):
    game, rules = "shimmy:OpenSpielCompatibilityV0", {"game_name": "tic_tac_toe"}
    bot = trained(game, tmp_path, 30_000, rules=rules)
    assert run_arena(game, [bot, "random"], 200, **rules)["bots"][0]["low"] > 0.55


def test_one_of_our_own_environments_is_played_as_any_other(tmp_path):
    from rally_env import machbox_v1

    rules = {"observation": "local", "actions": "relative", "length": 12, "max_rounds": 20}
    bot = trained(machbox_v1.env, tmp_path, rules=rules)
    rewards = [totals(machbox_v1.env(**rules), [bot, load_bot("random")], seed)[0] for seed in range(30)]
    assert np.mean(rewards) > 0.5
