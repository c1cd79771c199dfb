import json
from importlib import metadata

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rally_agents import load_bot
from rally_agents.arena import run_arena
from rally_agents.config import Config, read_config
from rally_agents.training import resume, train
from rally_agents.training.trainer import build_model
from rally_env import Batch, RallyError

TINY = {"steps": 2048, "ppo": {"games": 32, "rollout": 16}, "report": {"games": 4, "final_games": 4}}
TINY_TOML = "[ppo]\ngames = 32\nrollout = 16\n[report]\ngames = 4\nfinal_games = 12\n"


def tiny(**changes):
    return Config.read({"game": "machbox", **TINY, **changes})


def weights(folder):
    return load_bot(folder).network.policy.weight


def test_a_short_run_learns_to_beat_random(short_run):
    folder, model = short_run
    assert isinstance(model, MaskablePPO)
    assert run_arena("machbox", [folder, "random"], games=200)["bots"][0]["low"] > 0.9


def test_the_folder_holds_the_whole_run(short_run):
    folder, model = short_run
    config = read_config(folder / "config.toml")
    assert config == model.config
    assert (config.seed, config.rules["lanes"]) == (0, 6)
    assert json.loads((folder / "versions.json").read_text())["torch"] == metadata.version("torch")
    assert np.array_equal(weights(max((folder / "checkpoints").iterdir())), weights(folder))
    curves = EventAccumulator(str(folder / "tensorboard")).Reload().Tags()["scalars"]
    assert {"eval/win_rate", "train/value_loss", "time/decisions_per_second"} <= set(curves)


def test_numpy_agrees_with_torch_on_real_positions(short_run):
    folder, model = short_run
    bot, batch = (
        load_bot(folder),
        Batch("machbox", 200, players=3, observation="local", actions="relative"),
    )
    for _ in range(60):
        observations, masks = batch.observations.copy(), batch.masks.astype(bool)
        with torch.no_grad():
            stock = model.policy.get_distribution(torch.tensor(observations), masks).distribution.probs
            values = model.policy.heads(observations).forecasts[:, 0]
        assert np.allclose(bot.probabilities(observations, masks), stock, atol=1e-5)
        assert np.allclose(bot.network.values(observations), values, atol=1e-4)
        batch.step(batch.random_actions())


@pytest.mark.slow_after_first
@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_rollout_pays_each_seat_and_holds_only_real_choices(name, players):
    rules = {"players": players} | {"machbox": {"length": 10}}.get(name, {"distance": 20})
    ppo = {
        "games": 8,
        "rollout": 600,
        "gae_lambda": 1,
        "progress_reward": 0,
        "standstill_cost": 0,
        "haste": 0,
    }
    model = build_model(tiny(game=name, rules=rules, ppo=ppo))
    model.collect(model.fraction_done)
    rollout = model.rollout
    assert rollout.masks[:600].sum(axis=2).min() > 1
    for game in range(8):
        end = rollout.ended[:, game].argmax()
        assert rollout.ended[end, game]
        paid = rollout.rewards[end, game, rollout.seats[: end + 1, game]]
        assert rollout.returns[: end + 1, game] == pytest.approx(paid, abs=1e-4)
        assert rollout.returns[600:, game] == pytest.approx(rollout.rewards[end, game, 1:], abs=1e-4)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_either_precision_can_be_forced_and_saves_float32(tmp_path, precision):
    model = train(tiny(precision=precision), tmp_path, quiet=True)
    assert model.policy.uses_bfloat16 == (precision == "bfloat16")
    assert {tensor.dtype for tensor in load_file(tmp_path / "bot.safetensors").values()} == {np.dtype("f4")}


@pytest.mark.slow_after_first
@pytest.mark.parametrize("threads", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_the_same_seed_gives_the_same_weights(tmp_path, threads):
    league = {"opponents": ["easy"], "past": 1, "every": 1}
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(tiny(seed=seed, threads=threads, league=league), tmp_path / folder, quiet=True)
    assert np.array_equal(weights(tmp_path / "a"), weights(tmp_path / "b"))
    assert not np.array_equal(weights(tmp_path / "a"), weights(tmp_path / "c"))


def test_a_run_is_never_overwritten_but_can_be_resumed(tmp_path):
    train(tiny(), tmp_path, quiet=True)
    with pytest.raises(RallyError, match="in use"):
        train(tiny(), tmp_path)
    with pytest.raises(RallyError, match="in use"):
        train(tiny(), tmp_path / "checkpoints", overwrite=True)  # no run's folder
    with pytest.raises(RallyError, match="spent its budget"):
        resume(tmp_path)
    model = resume(tmp_path, steps=4096, quiet=True)
    assert model.num_timesteps == 4096
    assert next(iter(model.policy.optimizer.state.values()))["steps"] == 8
    train(tiny(steps=1), tmp_path, overwrite=True, quiet=True)
    assert len(list((tmp_path / "checkpoints").iterdir())) == 1


def test_divergence_stops_the_run_and_saves_no_bot(tmp_path):
    with pytest.raises(RallyError, match="NaN"):
        train(tiny(ppo={"games": 32, "learning_rate": 1e30}), tmp_path, quiet=True)
    assert not (tmp_path / "bot.safetensors").exists()


def test_the_command_trains_saves_and_reports(rally, tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY_TOML)
    status, out, _ = rally("train", "machbox", "--config", "tiny.toml", "--steps", "2e3", "--players", 3)
    assert status == 0
    assert "decisions/s" in out
    assert "Win rate against greedy" in out
    assert load_bot("runs/machbox-1").trained_for.players == 3
    assert "another rules.players" in rally("train", "machbox", "--resume", "--players", 4)[2]
    assert "after 3,072 decisions" in rally("train", "machbox", "--resume", "--steps", 3000)[1]
