"""The model that `train` returns is a MaskablePPO, and what it saves is a stock one."""

import zipfile

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common import callbacks
from stable_baselines3.common.logger import configure

from rally_agents import load_bot
from rally_agents.config import Config
from rally_agents.training import RallyVecEnv
from rally_agents.training.networks.heads import real_positions
from rally_agents.training.trainer import build_model
from rally_env import RallyError

A_ROLLOUT = 8 * 16


def new_model(**changes):
    small = {"game": "rabbit", "steps": 1, "ppo": {"games": 8, "rollout": 16}, "network": {"hidden": [16, 8]}}
    return build_model(Config.read(small | {"precision": "float32"} | changes))


def env_for(model):
    config = model.config
    return RallyVecEnv("rabbit", 2, observation=config.observation, actions=config.actions)


def opinion(model, like):
    observations, masks = real_positions(like.league.interface)
    with torch.no_grad():
        seen, policy = torch.tensor(observations), model.policy.eval()
        chances = policy.get_distribution(seen, masks.copy()).distribution.probs
        return torch.cat([chances, policy.predict_values(seen)], dim=1).numpy()


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"observation": "features", "network": {"hidden": [8], "activation": "tanh"}},
        pytest.param({"network": {"module": "tests.nets:Small"}}, marks=pytest.mark.slow),
    ],
)
def test_what_it_saves_loads_and_trains_on_in_stock_sb3(changes, tmp_path):
    model = new_model(**changes).learn(A_ROLLOUT)
    model.save(tmp_path / "a")
    stock = type(model).load(tmp_path / "a", env_for(model), n_steps=32)
    assert (type(stock), stock.num_timesteps, stock.gamma) == (MaskablePPO, A_ROLLOUT, 1)
    assert opinion(stock, model) == pytest.approx(opinion(model, model), abs=1e-6)
    learnt = opinion(stock.learn(64), model)
    assert np.isfinite(learnt).all()
    assert not np.allclose(learnt, opinion(model, model), atol=1e-5)


def test_the_zip_of_our_mlp_needs_none_of_our_code_and_is_a_bot(tmp_path):
    (model := new_model().learn(A_ROLLOUT)).save(tmp_path / "a.zip")
    assert type(MaskablePPO.load(tmp_path / "a.zip").policy) is MaskableActorCriticPolicy
    assert b"rally" not in zipfile.ZipFile(tmp_path / "a.zip").read("data")
    observations, masks = real_positions(model.league.interface)
    chances = load_bot(tmp_path / "a.zip", "rabbit").probabilities(observations, masks)
    assert chances == pytest.approx(opinion(model, model)[:, :-1], abs=1e-6)


def test_with_memory_the_zip_predicts_and_refuses_stock_training(tmp_path):
    (model := new_model(network={"hidden": [8], "memory": "gru"})).save(tmp_path / "a.zip")
    stock, seen = (
        MaskablePPO.load(tmp_path / "a.zip", env_for(model)),
        real_positions(model.league.interface)[0],
    )
    assert np.array_equal(stock.predict(seen)[1][0], model.predict(seen)[1][0])
    with pytest.raises(RallyError, match="has memory"):
        stock.learn(1)


def test_it_takes_back_the_weights_that_it_or_its_policy_saved(tmp_path):
    model, other = new_model(), new_model(seed=1)
    model.save(tmp_path / "a.zip")
    other.set_parameters(tmp_path / "a.zip")
    assert np.array_equal(opinion(other, model), opinion(model, model))
    model.policy.save(tmp_path / "policy")
    other.policy = type(model.policy).load(tmp_path / "policy")
    assert np.array_equal(opinion(other, model), opinion(model, model))
    MaskablePPO.load(tmp_path / "a.zip", env_for(model), n_steps=32).learn(1).save(tmp_path / "b.zip")
    with pytest.raises(RallyError, match="trained on by stock SB3"):
        model.set_parameters(tmp_path / "b.zip")


def test_it_stops_after_so_many_episodes():
    stop = callbacks.StopTrainingOnMaxEpisodes(2)
    assert new_model().learn(10**6, stop).num_timesteps < 10**4
    assert 2 * 8 <= stop.n_episodes < 3 * 8


def test_it_logs_with_a_progress_bar(tmp_path):
    (model := new_model()).set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(
        2 * A_ROLLOUT, callbacks.LogEveryNTimesteps(A_ROLLOUT // 2), log_interval=None, progress_bar=True
    )
    header, *rows = (tmp_path / "progress.csv").read_text().splitlines()
    assert (len(rows), {"time/fps", "train/value_loss"} <= set(header.split(","))) == (4, True)


@pytest.mark.slow_after_first
@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
@pytest.mark.parametrize("evaluating", [callbacks.EvalCallback, MaskableEvalCallback])
def test_it_is_evaluated_and_stopped_by_the_result(evaluating, tmp_path):
    model, good_enough = new_model(), callbacks.StopTrainingOnRewardThreshold(-2)
    callback = evaluating(env_for(model), good_enough, eval_freq=4, best_model_save_path=tmp_path, verbose=0)
    assert model.learn(10**6, callback).num_timesteps == 4 * 8
    assert load_bot(tmp_path / "best_model.zip", "rabbit").observation == "local"
    assert -1 <= evaluate_policy(model, model.get_env(), 2)[0] <= 1


def test_it_refuses_an_environment_that_it_would_not_learn_in():
    with pytest.raises(RallyError, match="learns by self-play"):
        (model := new_model()).set_env(env_for(model))
