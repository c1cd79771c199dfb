import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor

from rally_agents import load_bot
from rally_agents.bots.games.machbox import Greedy
from rally_agents.envs import LearnerVectorEnv
from rally_agents.training import RallyVecEnv
from rally_env import IllegalAction
from tests.helpers import gymnasium_id


def test_make_vec_is_native_and_resets_on_the_next_step(name):
    env = gymnasium.make_vec(gymnasium_id(name), 16, max_rounds=12)
    assert isinstance(env, LearnerVectorEnv)
    env = RecordEpisodeStatistics(env)
    (seen, info), ended, returns = env.reset(seed=0), np.zeros(16, bool), []
    for _ in range(100):
        kept = seen.copy()
        latest, rewards, terminated, truncated, info = env.step(info["action_mask"].argmax(axis=1))
        assert np.array_equal(seen, kept)
        assert latest in env.observation_space
        assert not ((rewards != 0) | terminated | truncated)[ended].any()
        seen, ended = latest, terminated | truncated
        returns += info["episode"]["r"][ended].tolist() if ended.any() else []
    assert -1 in returns


def test_a_neural_opponent_moves_in_batches():
    sizes, bot = [], load_bot("ppo", "machbox_v0")
    act = bot.act
    bot.act = lambda observations, *rest: sizes.append(len(observations)) or act(observations, *rest)
    gymnasium.make_vec("rally/Machbox-v0", 64, opponents=[bot], seat=1).reset(seed=0)
    assert sizes[0] == 64


def test_when_strict_one_illegal_action_changes_no_game():
    env = gymnasium.make_vec("rally/Machbox-v0", 2, illegal="raise")
    seen, _ = env.reset(seed=0)
    with pytest.raises(IllegalAction, match="game 1"):
        env.step([1, 96])
    assert np.array_equal(env.tables.observations(), seen)


def test_the_sb3_env_resets_in_the_same_step_and_keeps_the_last_observation():
    ours, theirs = RallyVecEnv("rabbit", 1, max_rounds=2), gymnasium.make("rally/Rabbit-v0", max_rounds=2)
    ours.seed(4)
    assert np.array_equal(ours.reset()[0], theirs.reset(seed=4)[0])
    for _ in range(2):
        (seen, _, ended, infos), last = ours.step(np.array([0])), theirs.step(0)[0]
    assert ended[0]
    assert infos[0]["TimeLimit.truncated"]
    assert np.array_equal(infos[0]["terminal_observation"], last)
    assert np.array_equal(seen[0], theirs.reset()[0])


def test_stock_maskable_ppo_trains_and_evaluates_on_it():
    train, evaluation = (VecMonitor(RallyVecEnv("machbox", 8, illegal="raise", length=15)) for _ in range(2))
    callback = MaskableEvalCallback(evaluation, eval_freq=64, n_eval_episodes=8, verbose=0)
    model = MaskablePPO("MlpPolicy", train, n_steps=64, n_epochs=1, seed=0).learn(1024, callback=callback)
    assert len(model.ep_info_buffer) > 0
    assert -1 <= callback.last_mean_reward <= 1


@pytest.mark.slow
def test_the_single_env_works_in_subprocesses():
    options = {"opponents": ["ppo"], "illegal": "raise"}
    env = make_vec_env("rally_agents:rally/Machbox-v0", 2, env_kwargs=options, vec_env_cls=SubprocVecEnv)
    try:
        assert MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(128).num_timesteps == 128
    finally:
        env.close()


@pytest.mark.parametrize("players", [2, 4])
def test_greedy_playing_ahead_in_its_kernel_plays_the_same_games(players):
    class MoveByMove(Greedy):
        def act(self, *arguments):
            return super().act(*arguments)

    options = {"players": players, "length": 15, "progress_reward": 1, "observation": "raw"}
    envs = [
        gymnasium.make_vec("rally/Machbox-v1", 8, opponents=[bot], **options)
        for bot in (Greedy(), MoveByMove())
    ]
    masks, ends = [env.reset(seed=0)[1]["action_mask"] for env in envs], 0
    for _ in range(200):
        one, other = (env.step(mask.argmax(axis=1)) for env, mask in zip(envs, masks, strict=True))
        assert all(map(np.array_equal, one[:4], other[:4]))
        masks, ends = [step[4]["action_mask"] for step in (one, other)], ends + one[2].sum()
    assert ends > 20


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_an_illegal_action_loses_its_own_game_as_in_single_environments(mode):
    ours = gymnasium.make_vec("rally/Machbox-v1", 3, autoreset_mode=mode)
    singles = gymnasium.make_vec("rally/Machbox-v1", 3, "sync", vector_kwargs={"autoreset_mode": mode})
    masks, _ = (each.reset(seed=[1, 2, 3])[1]["action_mask"] for each in (ours, singles))
    for step in range(9):
        actions = np.where([step % 3 == 0, False, step == 4], masks.argmin(axis=1), masks.argmax(axis=1))
        (*got, info), (*wanted, single_info) = ours.step(actions), singles.step(actions)
        assert all(map(np.array_equal, got, wanted))
        masks = info["action_mask"]
        assert np.array_equal(masks, single_info["action_mask"])
        assert step % 3 or (got[1][0], got[2][0], info["illegal"][0]) == (-1, True, True)


def test_for_sb3_an_illegal_action_loses_and_the_next_game_is_dealt():
    envs = RallyVecEnv("rabbit", 2)
    envs.seed(0)
    envs.reset()
    masks = envs.action_masks()
    _, rewards, ended, infos = envs.step(np.array([masks[0].argmin(), masks[1].argmax()]))
    assert (rewards[0], ended.tolist(), [info["illegal"] for info in infos]) == (-1, [1, 0], [1, 0])
    assert not infos[0]["TimeLimit.truncated"]
    assert envs.action_masks()[0].any()
