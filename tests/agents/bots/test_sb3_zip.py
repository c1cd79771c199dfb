import base64
import json
import pickle
import shutil
import zipfile

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena
from rally_env import Batch


def saved(path, algorithm=MaskablePPO, env="rally/Machbox-v0", options=None, **policy):
    model = algorithm("MlpPolicy", gymnasium.make(env, **options or {}), seed=0, policy_kwargs=policy or None)
    model.save(path / "model.zip")
    return model, path / "model.zip"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
@pytest.mark.parametrize(
    "policy",
    [
        {},
        {"activation_fn": torch.nn.ReLU, "net_arch": {"pi": [32, 16, 8], "vf": [4]}},
        {"activation_fn": torch.nn.ELU},
    ],
)
def test_a_zip_plays_as_its_model_does(tmp_path, algorithm, policy):
    model, path = saved(tmp_path, algorithm, **policy)
    bot, batch = load_bot(path), Batch("machbox", 64)
    with torch.no_grad():
        theirs = model.policy.get_distribution(torch.tensor(batch.observations)).distribution.probs.numpy()
    assert np.allclose(bot.probabilities(batch.observations, np.ones_like(batch.masks)), theirs, atol=1e-6)
    entry = run_arena("machbox", [path, "greedy"], 4)["bots"][0]
    assert (entry["games"], entry["first_foul"]) == (4, None)


def test_a_continuous_policy_plays_the_numbered_actions(tmp_path):
    _, path = saved(tmp_path, PPO, "rally/Rabbit-v0", {"actions": "continuous"})
    assert run_arena("rabbit", [path, "greedy"], 20)["bots"][0]["first_foul"] is None


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled(tmp_path):
    _, path = saved(tmp_path)
    wire = pickle.dumps(Tripwire(tmp_path / "tripped"), protocol=2)

    def rig(content):
        data = json.loads(content)
        data["policy_class"][":serialized:"] = base64.b64encode(wire).decode()
        return json.dumps(data)

    rewrite(path, "data", rig)
    load_bot(path)
    rewrite(path, "policy.pth", lambda _: wire)
    with pytest.raises(BotError, match="other than weights"):
        load_bot(path)
    assert not (tmp_path / "tripped").exists()


def test_a_zip_that_cannot_be_told_or_does_not_fit_is_refused(tmp_path):
    with pytest.raises(BotError, match="can't be told"):
        load_bot(saved(tmp_path, DQN)[1])
    with pytest.raises(BotError, match=r"activation is .*Softplus"):
        load_bot(saved(tmp_path, activation_fn=torch.nn.Softplus)[1])
    with pytest.raises(BotError, match="inputs and outputs"):
        run_arena("rabbit", [path := saved(tmp_path)[1], "greedy"])
    rewrite(path, "data", lambda _: b" " * (2**26 + 1))
    with pytest.raises(BotError, match="larger than the limit"):
        load_bot(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(BotError, match="damaged"):
        load_bot(path)


def unchanged_space(change):
    return lambda env: wrappers.TransformObservation(env, change, env.observation_space)


@pytest.mark.parametrize(
    ("wrap", "wrap_vector", "cause"),
    [
        (None, VecNormalize, "VecNormalize"),
        (None, lambda envs: VecFrameStack(envs, 3), "3 observations at once"),
        (wrappers.NormalizeObservation, None, "no bounds"),
        (lambda env: wrappers.RescaleObservation(env, np.float32(-1), np.float32(1)), None, "other bounds"),
        (lambda env: wrappers.FrameStackObservation(env, 2), None, "not our Box"),
        (unchanged_space(lambda seen: 2 * seen - 1), None, "outside their bounds"),
    ],
)
def test_a_zip_that_was_trained_through_a_wrapper_is_refused(tmp_path, wrap, wrap_vector, cause):
    envs = make_vec_env("rally/Rabbit-v0", 2, wrapper_class=wrap)
    model = PPO("MlpPolicy", wrap_vector(envs) if wrap_vector else envs, n_steps=32, n_epochs=1)
    model.learn(1).save(tmp_path / "model")
    with pytest.raises(BotError, match=f"{cause}.*train without"):
        load_bot(tmp_path / "model.zip")


def test_rescaled_actions_are_refused(tmp_path):
    env = wrappers.RescaleAction(
        gymnasium.make("rally/Rabbit-v0", actions="continuous"), np.float32(0), np.float32(1)
    )
    PPO("MlpPolicy", env).save(tmp_path / "model")
    with pytest.raises(BotError, match="RescaleAction"):
        load_bot(tmp_path / "model")


@pytest.mark.parametrize("rules", [{"recovery": True}, {"lanes": 8}])
def test_wrappers_that_leave_the_observations_alone_are_no_obstacle(tmp_path, rules):
    envs = VecNormalize(make_vec_env("rally/Machbox-v1", 2, env_kwargs=rules), norm_obs=False)
    PPO("MlpPolicy", envs, n_steps=32, n_epochs=1).learn(1).save(tmp_path / "model")
    report = run_arena("machbox", [tmp_path / "model", "greedy"], 2, **rules | {"recovery": False})
    assert report["bots"][0]["first_foul"] is None


@pytest.mark.parametrize("file", ["mine", "mine.v2", "mine.zip"])
def test_a_zip_loads_by_the_name_that_save_was_given(tmp_path, file):
    PPO("MlpPolicy", gymnasium.make("rally/Rabbit-v0")).save(tmp_path / file)
    assert load_bot(tmp_path / file).fits(Batch("rabbit", 1).variant)


def test_a_zip_that_cannot_be_read_says_what_it_is(tmp_path):
    with pytest.raises(BotError, match="a model of DQN"):
        load_bot(saved(tmp_path, DQN)[1])
    shutil.unpack_archive(saved(tmp_path)[1], tmp_path / "loose")
    with pytest.raises(BotError, match="has been unpacked"):
        load_bot(tmp_path / "loose")
    with pytest.raises(BotError, match="unpacked and packed again"):
        load_bot(shutil.make_archive(tmp_path / "again", "zip", tmp_path, "loose"))
