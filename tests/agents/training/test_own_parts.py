"""A researcher's own network, observation, reward and experiments."""

import numpy as np
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback

import rally_env
from rally_agents import load_bot
from rally_agents.arena import run_arena
from rally_agents.bots.games.machbox import Search
from rally_agents.config import Config, read_config
from rally_agents.training import resume, train
from rally_agents.training.networks.heads import real_positions
from rally_agents.training.trainer import build_model
from rally_env import RallyError
from tests.helpers import python

TINY = {
    "game": "machbox",
    "steps": 1024,
    "ppo": {"games": 32, "rollout": 16},
    "report": {"games": 4, "final_games": 4},
}
OWN = {"observation": "raw", "network": {"module": "tests.nets:Small", "options": {"width": 12}}}


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own") / "run"
    return folder, train(TINY | OWN | {"league": {"past": 1, "every": 1}}, folder, quiet=True)


def test_a_modules_bot_agrees_with_it_and_with_sb3s_predict(own_run):
    folder, model = own_run
    bot, (observations, masks) = load_bot(folder), real_positions(model.league.interface)
    theirs = model.predict(observations, action_masks=masks, deterministic=True)[0]
    assert np.array_equal(bot.act(observations, masks, np.zeros(len(masks), np.uint64)), theirs)
    assert (bot.observation, len(list(folder.glob("checkpoints/*.onnx")))) == ("raw", 1)


@pytest.mark.slow
def test_it_plays_everywhere_without_torch(own_run):
    code = f"""
import sys, gymnasium, rally_env, rally_agents
from rally_agents.arena import run_arena
from rally_agents.serving.service import Service
from rally_agents.serving.messages import MoveRequest
run = {str(own_run[0])!r}
one, two = (run_arena("machbox", [run, "ppo"], 4, workers=n)["bots"] for n in (1, 2))
assert one == two and one[0]["first_foul"] is None
for make in (gymnasium.make, gymnasium.make_vec):
    make("rally/Machbox-v1", opponents=[run], seat=1).reset(seed=0)
request = MoveRequest(bot="mine", position=rally_env.new_game("machbox").position())
assert Service({{"mine": run}}).move(request).probabilities
print("torch" in sys.modules, "tests.nets" in sys.modules)
"""
    assert python(code) == "False False"


def test_it_guides_search_and_is_exported(own_run, rally):
    game = rally_env.new_game("machbox")
    assert Search(load_bot(own_run[0]), nodes=300).choose(game.position()) in game.legal_actions()
    assert rally("export", "machbox", own_run[0])[0] == 0
    observation, mask = rally_env.observe(game.position(), "raw")
    action, _, _ = onnxruntime.InferenceSession("machbox.onnx").run(
        None, {"observation": observation[None], "action_mask": mask[None]}
    )
    assert game.action_names[action[0]] == load_bot(own_run[0]).choose(game.position())


@pytest.mark.slow
def test_it_resumes_and_is_started_from(own_run):
    folder, first = own_run
    observations = real_positions(first.league.interface)[0]
    for config in (TINY | {"start_from": str(folder)}, TINY | OWN | {"start_from": str(folder / "bot.onnx")}):
        started = build_model(Config.read(config)).policy.frozen()
        assert np.allclose(started.logits(observations), load_bot(folder).network.logits(observations))
    with pytest.raises(RallyError, match=r"network\.module: is required"):
        build_model(Config.read(TINY | {"start_from": str(folder / "bot.onnx")}))
    with pytest.raises(RallyError, match="other names or shapes"):
        build_model(
            Config.read(TINY | {"start_from": str(folder), "network": {"module": "tests.nets:Small"}})
        )
    second = resume(folder, steps=first.num_timesteps + 1, quiet=True)
    assert (second.updates, len(second.league.pool.past), len(second.curve)) == (first.updates + 1, 1, 2)


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("network.module=nowhere:Net", "network.module: cannot load nowhere:Net: ModuleNotFoundError"),
        ("network.module=Net", "should be written module:name"),
        ("network.module=tests.nets:TooFew", "should return logits of shape"),
        ("network.module=tests.nets:LogitsOnly", "and values of shape (3,)"),
        ("network.module=tests.nets:Unexportable", "cannot be exported to ONNX"),
        ("network.module=tests.nets:Branching", "disagree on real positions"),
        ("network={module='tests.nets:Small', options={depth=2}}", "unexpected keyword argument 'depth'"),
        ("network={module='tests.nets:Small', hidden=[4]}", "not for a module"),
        ("ppo.reward=tests.nets:one_number_a_game", "should return finite numbers of shape (3, 2)"),
        ("observation=pixels", "has features, local, raw, planes"),
        ("ppo.entrpy=1", "did you mean 'entropy'"),
        ("ppo.games.size=1", "has no ppo.games.size"),
        ("ppo", "KEY=VALUE"),
    ],
)
def test_a_faulty_part_is_refused_before_training(rally, tmp_path, setting, complaint):
    status, _, error = rally("train", "machbox", "--set", "ppo.games=8", "--set", setting)
    assert (status, error.count("\n"), (tmp_path / "runs").exists()) == (2, 1, False)
    assert complaint in error


def test_set_reaches_any_key(rally):
    settings = (
        "ppo.games=8",
        "network.hidden=[16, 8]",
        "ppo.optimizer=Adam",
        "rules.players=3",
        "steps=1e2",
        "report={games=3, final_games=3}",
    )
    assert rally("train", "machbox", *(word for each in settings for word in ("--set", each)))[0] == 0
    config = read_config("runs/machbox-1/config.toml")
    assert (config.network.hidden, config.ppo.optimizer, config.rules["players"], config.steps) == (
        (16, 8),
        "adam",
        3,
        100,
    )
    assert rally("train", "machbox", "--resume", "--set", "steps=400")[0] == 0
    assert "another ppo" in rally("train", "machbox", "--resume", "--set", "ppo.clip=1")[2]


@pytest.mark.slow
def test_bots_with_different_observations_meet_at_one_table(own_run, tmp_path):
    train(
        TINY
        | {"observation": "planes", "network": {"hidden": [4]}, "league": {"opponents": [str(own_run[0])]}},
        tmp_path,
        quiet=True,
    )
    together, alone = (
        run_arena("machbox", [tmp_path, own_run[0], "ppo"], games, players=3, max_rounds=9)
        for games in (6, 3)
    )
    assert not any(bot["first_foul"] for bot in together["bots"] + alone["bots"])


def test_an_own_reward_is_paid_for_each_step_up_to_a_games_last():
    ppo = {"games": 16, "rollout": 400, "reward": "tests.nets:one_a_hit", "progress_reward": 0}
    model = build_model(Config.read(TINY | {"ppo": ppo, "rules": {"length": 10, "lanes": 2}}))
    model.collect(model.fraction_done)
    paid = [
        model.rollout.rewards[: ended.argmax() + 1, game].sum(axis=0)
        for game, ended in enumerate(model.rollout.ended.T)
        if ended.any()
    ]
    paid = np.round(paid)  # ten for each row gained, and one for each hit
    assert paid.max(axis=1).min() >= 100
    assert (paid % 10).any()


def test_a_callback_sees_evaluations_by_steps_and_can_stop_the_run(tmp_path):
    (tmp_path / "c.toml").write_text(
        "game = 'machbox'\nsteps = 1e6\n[ppo]\ngames = 16\n[report]\ngames = 4\nsteps = 1000"
    )
    seen = []
    model = train(
        tmp_path / "c.toml", tmp_path / "run", lambda each: seen.append(each) or each.steps < 3000, quiet=True
    )
    assert [each.steps for each in model.curve] == [1024, 2048, 3072]
    assert (seen, model.num_timesteps, len(list(tmp_path.glob("run/checkpoints/*")))) == (
        model.curve,
        3072,
        3,
    )


def test_learn_goes_on_as_sb3s_does(tmp_path):
    class Stop(BaseCallback):
        def _on_step(self):
            return self.n_calls < 20

    model = train(TINY | {"ppo": {**TINY["ppo"], "optimizer": "adam"}}, tmp_path / "run", quiet=True)
    before = model.policy.action_net.weight.clone()
    assert (model.learn(1000) is model, model.num_timesteps) == (True, 1024)
    assert not torch.equal(before, model.policy.action_net.weight)
    assert model.learn(1, CheckpointCallback(16, tmp_path), reset_num_timesteps=False).num_timesteps == 1536
    assert MaskablePPO.load(tmp_path / "rl_model_1536_steps.zip").num_timesteps == 1536
    assert model.learn(10**9, Stop()).num_timesteps == 20 * 32
