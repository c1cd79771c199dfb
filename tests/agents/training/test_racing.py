"""Learning to race: the cost of a standstill, the warning of one, and best responses."""

import re
import shutil
import time
import tomllib

import numpy as np
import pytest

import rally_env
from rally_agents.bots.networks.interface import Interface
from rally_agents.config import Config, PPOConfig, read_run_config
from rally_agents.training import monitor, train
from rally_agents.training.algorithm.ppo import Trainer
from rally_agents.training.panel import Panel
from rally_agents.training.selfplay.games import TrainingGames
from rally_agents.training.selfplay.pool import Pool
from rally_agents.training.trainer import build_model
from tests.helpers import DATA

TINY = {"game": "machbox", "steps": 3000, "ppo": {"games": 32, "rollout": 16}, "report": {"games": 4}}


def test_both_seats_pay_for_each_round_of_a_standstill_after_the_first_two():
    batch, ppo = rally_env.Batch("machbox", 1), PPOConfig(standstill_cost=0.5, progress_reward=0)
    table = TrainingGames(batch, ppo, Pool([], 0, 0, Interface(batch.variant)))
    table.deal(0)
    moves = ["end_turn"] * 6 + ["forward"] + ["end_turn"] * 5
    paid = [table.play(np.array([table.batch.action_names.index(move)]), 0).rewards[0] for move in moves]
    assert np.transpose(paid).tolist() == [[0, 0, 0, 0, -0.25, -0.25, 0, 0, 0, 0, 0, -0.25]] * 2


@pytest.mark.parametrize(("cost", "field"), [(-1, "standstill_cost"), ([0, -1], "standstill_cost[1]")])
def test_a_negative_standstill_cost_is_refused_in_plain_words(cost, field):
    with pytest.raises(rally_env.RallyError) as refusal:
        PPOConfig.read({"standstill_cost": cost})
    assert str(refusal.value) == f"{field}: should be greater than or equal to 0 (got -1)"


def test_a_seat_pays_for_each_of_its_own_turns_that_gains_no_ground():
    ppo = PPOConfig(idle_cost=0.5, standstill_cost=0, progress_reward=0)
    table = TrainingGames(
        batch := rally_env.Batch("machbox", 1), ppo, Pool([], 0, 0, Interface(batch.variant))
    )
    table.deal(0)
    moves = ["forward", "end_turn", "end_turn", "end_turn", "forward", "end_turn"]
    paid = [table.play(np.array([batch.action_names.index(move)]), 0).rewards[0] for move in moves]
    assert np.transpose(paid).tolist() == [[0, 0, 0, -0.5, 0, 0], [0, 0, -0.5, 0, 0, 0]]


def test_a_table_may_have_an_idle_cost_of_its_own():
    ppo = {"games": 3, "idle_cost": 0.5, "standstill_cost": 0, "progress_reward": 0}
    tables = [{"idle_cost": 0.25}, {}, {"idle_cost": 0}]
    league = build_model(Config.read(TINY | {"ppo": ppo, "league": {"tables": tables}})).league
    end_turn = np.full(3, league.interface.action_names.index("end_turn"))
    assert [played.rewards.sum() for _, played in league.play(end_turn, 0)] == [-0.25, -0.5, 0]


@pytest.mark.parametrize(
    ("of_run", "of_table", "is_reward"), [(0, 0, True), (0.1, None, False), (0, 0.1, False)]
)
def test_a_value_that_counts_idle_costs_is_not_taken_for_the_games_reward(of_run, of_table, is_reward):
    plain = dict.fromkeys(["haste", "progress_reward", "outcome_weight", "auxiliary_weight"], 0)
    ppo, league = TINY["ppo"] | plain | {"idle_cost": of_run}, {"tables": [{}, {"idle_cost": of_table}]}
    model = build_model(Config.read(TINY | {"ppo": ppo, "league": league}))
    assert model.bot_file().value_is_reward == is_reward


def test_a_new_run_has_a_standstill_cost_and_one_from_before_it_goes_on_without(tmp_path):
    assert train(TINY, tmp_path / "new", quiet=True).config.ppo.standstill_cost > 0
    assert read_run_config(tmp_path / "new").ppo.standstill_cost > 0
    assert read_run_config(shutil.copytree(DATA / "formats/run_1", tmp_path / "old")).ppo.standstill_cost == 0


def test_a_run_that_stalls_is_warned_once(tmp_path, monkeypatch):
    monkeypatch.setattr(monitor, "STEPS_TO_LEARN_RACING", 0)
    config = TINY | {"rules": {"max_rounds": 2}, "report": {"games": 4, "steps": 500}}
    with pytest.warns(UserWarning, match="stalling: 100% .* ppo.standstill_cost") as warned:
        train(config, tmp_path / "run", quiet=True)
    assert len(warned) == 1


def test_an_evaluations_own_time_does_not_make_the_next_one_due(tmp_path, monkeypatch):
    clock = [0.0]

    def taking(seconds, work):
        def slowly(*arguments):
            clock[0] += seconds
            return work(*arguments)

        return slowly

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(Trainer, "update", taking(10, Trainer.update))
    monkeypatch.setattr(Panel, "scores", taking(100, Panel.scores))
    curve = train(TINY, tmp_path, quiet=True).curve
    assert [point.seconds for point in curve[:2]] == [20, 140]


def test_exploit_is_gentle_with_a_trained_network_unless_told_otherwise(rally, tmp_path):
    (tmp_path / "c.toml").write_text(
        "[ppo]\ngames = 16\nentropy = [0.04, 0.01]\n[report]\ngames = 2\nfinal_games = 2"
    )
    command = "exploit", "machbox", "easy", "--steps", 1, "--config", "c.toml"
    status, out, _ = rally(*command, "--start-from", "easy", "--out", "warm", "--search", 2)
    assert (status, "with a search that knows its policy" in out) == (0, True)
    assert rally(*command, "--out", "cold")[0] == 0
    warm, cold = (
        tomllib.loads((tmp_path / run / "config.toml").read_text())["ppo"] for run in ("warm", "cold")
    )
    assert (warm["games"], warm["entropy"], warm["progress_reward"]) == (16, [0.04, 0.01], 0)
    assert warm["learning_rate"][0] < cold["learning_rate"][0] / 5
    assert "--search: rabbit's search" in rally("exploit", "rabbit", "ppo", "--search", 2)[2]


@pytest.mark.slow
def test_exploit_improves_on_a_plain_copy(short_run, rally):
    bot = short_run[0]
    out = rally("exploit", "machbox", bot, "--start-from", bot, "--steps", "3e6", "--threads", 1)[1]
    assert float(re.search(r"95% interval ([\d.]+)%", out)[1]) > 55
