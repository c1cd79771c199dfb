"""`save_bot`, bots with memory, and `analyse`."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize

import rally_env
from rally_agents import BatchBot, BotError, load_bot, save_bot
from rally_agents.arena import run_arena
from rally_agents.bots.networks.interface import Interface
from rally_agents.training import RallyVecEnv
from rally_agents.training.networks.heads import real_positions
from tests.env.machbox.tables import racer, table
from tests.helpers import played, write_files
from tests.nets import Branching, LogitsOnly, ReadingValues, Small, Unexportable

ACTIONS = len(rally_env.variant("machbox").action_names)


def moves(bot, observations, masks):
    return bot.act(observations, masks, np.zeros(len(masks), np.uint64))


@pytest.mark.slow_after_first
@pytest.mark.parametrize("make", [Small, LogitsOnly])
def test_a_module_becomes_a_bot_and_is_left_as_it_was(tmp_path, make):
    rules = rally_env.variant("machbox", observation="planes", length=12)
    module = make(rules.layout.shape, len(rules.action_names))
    bot = load_bot(save_bot(module, tmp_path / "mine.onnx", "machbox", "planes", length=12))
    assert module.training
    observations, masks = real_positions(Interface(rules))
    logits = Small.forward(module.eval(), torch.tensor(observations))[0].detach().numpy()
    assert np.array_equal(moves(bot, observations, masks), np.where(masks, logits, -np.inf).argmax(axis=1))
    assert (bot.values(observations) is None) == (make is LogitsOnly)
    with pytest.raises(BotError, match="trained for length=12"):
        run_arena("machbox", [bot, "greedy"], 2)


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16)
        self.layer = torch.nn.Linear(space.shape[0], 16)

    def forward(self, observations):
        return self.layer(observations).sin()


@pytest.mark.slow
def test_an_sb3_model_keeps_its_extractor_and_its_vec_normalize(tmp_path):
    envs = VecNormalize(RallyVecEnv("machbox", 8))
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        n_steps=32,
        n_epochs=1,
        seed=0,
        policy_kwargs={"features_extractor_class": Extractor},
    )
    model.learn(256).save(tmp_path / "model")
    observations, masks = real_positions(Interface(rally_env.variant("machbox")))
    theirs = model.predict(envs.normalize_obs(observations), action_masks=masks, deterministic=True)[0]
    assert np.array_equal(moves(load_bot(save_bot(model, tmp_path / "a.onnx")), observations, masks), theirs)
    loaded = MaskablePPO.load(tmp_path / "model")
    with pytest.raises(BotError, match="give that as `vec_normalize`"):
        save_bot(loaded, tmp_path / "b.onnx")
    assert np.array_equal(
        moves(load_bot(save_bot(loaded, tmp_path / "b.onnx", vec_normalize=envs)), observations, masks),
        theirs,
    )


@pytest.mark.slow
def test_dqn_is_saved_and_a_stock_zip_on_raw_loads(tmp_path):
    env = gymnasium.make("rally/Rabbit-v0", observation="raw")
    PPO("MlpPolicy", env, seed=0).save(tmp_path / "ppo")
    bots = [
        save_bot(DQN("MlpPolicy", env, buffer_size=9, seed=0), tmp_path / "dqn.onnx", "rabbit", "raw"),
        tmp_path / "ppo",
    ]
    assert not any(bot["first_foul"] for bot in run_arena("rabbit", bots, 4, max_rounds=5)["bots"])


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("model", "name", "complaint"),
    [
        (Small((207,), 9), "a.onnx", "should return logits of shape"),
        (Small((9,), 9), "a.onnx", "fails on 3 × 207 observations"),
        (Branching((207,), ACTIONS), "a.onnx", "disagree"),
        (ReadingValues((207,), ACTIONS), "a.onnx", "branch in Python on its input"),
        (Unexportable((207,), ACTIONS), "a.onnx", "cannot be exported to ONNX.*zeta"),
        (print, "a.onnx", "not a torch.nn.Module"),
        (print, "a.pt", "should end in .onnx"),
    ],
)
def test_what_cannot_be_saved_leaves_no_file_and_prints_nothing(tmp_path, capfd, model, name, complaint):
    with pytest.raises(BotError, match=complaint):
        save_bot(model, tmp_path / name)
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_an_onnx_file_that_is_no_bot_says_so(rally, tmp_path):
    rally("export", "machbox")
    (tmp_path / "torn.onnx").write_bytes((tmp_path / "machbox.onnx").read_bytes()[:999])
    for name, complaint in (("machbox.onnx", "no bot file"), ("torn.onnx", "cannot load it")):
        with pytest.raises(BotError, match=complaint):
            load_bot(name)


class Remembers(BatchBot):
    """Fails unless each row follows on from the last that it filed under that game and seat."""

    observation = "raw"

    def __init__(self):
        self.clocks = {}

    def act(self, observations, masks, seeds, context):
        for seen, game, seat, is_first in zip(observations, *context, strict=True):
            assert seen[0] * 8 == seat
            assert (
                seen[2] < 0.25
                if is_first
                else self.clocks[game, seat] <= seen[2] <= self.clocks[game, seat] + 0.6
            )
            self.clocks[game, seat] = seen[2]
        return masks.argmax(axis=1)


def test_a_bot_with_memory_is_told_its_games_and_seats():
    bot, rules = Remembers(), {"players": 3, "max_rounds": 8}
    for games in (3, 30):
        assert not any(
            each["first_foul"] for each in run_arena("machbox", [bot, bot, "greedy"], games, **rules)["bots"]
        )
    envs = [
        gymnasium.make_vec("rally/Machbox-v1", 4, mode, opponents=[bot], **rules)
        for mode in ("vector_entry_point",) * 2 + ("sync",)
    ]
    masks = [env.reset(seed=number)[1]["action_mask"] for number, env in enumerate(envs)]
    for step in range(150):
        number = step % 5 % 3
        masks[number] = envs[number].step(masks[number].argmax(axis=1))[4]["action_mask"]


@pytest.mark.parametrize("bot", ["ppo", "search"])
def test_an_analysis_covers_each_legal_action(name, bot):
    game = played(rally_env.new_game(name), limit=8)
    analysis = load_bot(bot, name).analyse(game.position())
    assert analysis == load_bot(bot, name).analyse(game.position(game.to_move))
    assert analysis.action == load_bot(bot, name).choose(game.position())
    assert list(analysis.probabilities) == game.legal_actions()
    assert sum(analysis.probabilities.values()) == pytest.approx(1)
    assert 0 < analysis.win_chance < 1
    assert list(analysis.scores or ()) == game.legal_actions() * (bot == "search")


def test_search_scores_a_sure_win_above_throwing_it_away():
    analysis = load_bot("search").analyse(table(racer(0, 47, "nitro_3"), racer(3, 49)))
    assert (analysis.win_chance, analysis.scores["play:nitro_3"], analysis.scores["end_turn"]) == (1, 1, -1)


def test_a_users_bot_keeps_the_kinds_that_it_declares_and_can_move(users_folder):
    source = """
class Bot:
    observation = actions = "relative"
    def choose(self, position): ...
    def act(self, observations, masks, seeds):
        self.shapes = observations.shape[1], masks.shape[1]
        return masks.argmax(axis=1)
"""
    write_files({"mine.py": source})
    bot = load_bot("mine.py:Bot")
    own = rally_env.Batch("machbox", 4, observation=bot.observation, actions=bot.actions)
    assert np.array_equal(bot.move(own), own.masks.argmax(axis=1))
    assert bot.move(game := rally_env.new_game("machbox", seed=0)) in game.legal_actions()
    assert bot.shapes == (own.observations.shape[1], own.masks.shape[1])
