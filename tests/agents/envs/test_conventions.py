"""What recorders and wrappers expect of any environment."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from rally_agents.training import RallyVecEnv
from rally_env import RallyError
from tests.helpers import gymnasium_id


@pytest.mark.parametrize("mode", [None, "NextStep", "SameStep"])
def test_infos_have_the_same_keys_throughout_and_are_never_changed(name, mode):
    make = gymnasium.make_vec if mode else gymnasium.make
    env = make(gymnasium_id(name), max_rounds=3, **({"num_envs": 3, "autoreset_mode": mode} if mode else {}))
    infos, kept = [env.reset(seed=0)[1]], []
    for _ in range(40):
        kept.append(copy.deepcopy(infos[-1]))
        *_, terminated, truncated, info = env.step(infos[-1]["action_mask"].argmax(axis=-1))
        infos.append(info if mode or not (terminated or truncated) else env.reset()[1])
    assert all({key for key in info if "final" not in key} == infos[0].keys() for info in infos)
    assert data_equivalence(infos[:-1], kept)


def test_sb3s_infos_have_the_keys_of_its_resets():
    envs = RallyVecEnv("rabbit", 2, max_episode_steps=2)
    envs.reset()
    first, second = (envs.step(np.zeros(2, int))[3][0] for _ in range(2))
    assert first.keys() == envs.reset_infos[0].keys()
    assert second["TimeLimit.truncated"]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_is_truncated_as_gymnasiums_time_limit_does_it(name, mode):
    options = {"num_envs": 2, "max_episode_steps": 3, "illegal": "random"}
    ours = gymnasium.make_vec(gymnasium_id(name), autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(
        gymnasium_id(name), vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options
    )
    ours.reset(seed=[1, 2]), theirs.reset(seed=[1, 2])
    steps = [[envs.step(np.ones(2, int))[:4] for _ in range(9)] for envs in (ours, theirs)]
    assert data_equivalence(*steps)
    assert steps[0][2][3].all()


def test_continuous_actions_take_a_time_limit_too():
    envs = gymnasium.make_vec("rally/Rabbit-v0", 2, actions="continuous", max_episode_steps=1)
    envs.reset(seed=0)
    assert envs.step(np.zeros((2, 3), np.float32))[3].all()
    with pytest.raises(RallyError, match="max_episode_steps"):
        gymnasium.make_vec("rally/Rabbit-v0", 2, max_episode_steps=0)
