import base64
import json
import pickle
import zipfile

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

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
