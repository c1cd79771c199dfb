"""Tianshou's DQN against `random`, with masked actions, saved as a bot. It needs `pip install tianshou`.

python examples/tianshou_dqn.py [decisions]
"""

import sys
from typing import Any

import gymnasium
import torch
from gymnasium import spaces
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from rally_agents import save_bot
from rally_agents.arena import run_arena

ENVS = 16


def make_env() -> gymnasium.Env[Any, Any]:
    """Tianshou looks for the mask beside the observation."""
    env: Any = gymnasium.make("rally/Machbox-v1", opponents=["random"], progress_reward=2.0, illegal="raise")
    space = spaces.Dict(obs=env.observation_space, mask=spaces.MultiBinary(int(env.action_space.n)))
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: {"obs": seen, "mask": env.unwrapped.action_masks()}, space
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    env: Any = make_env()
    net = Net(
        state_shape=env.observation_space["obs"].shape,
        action_shape=int(env.action_space.n),
        hidden_sizes=[128, 128],
    )
    policy = DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.1)
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=5e-4),
        gamma=0.97,
        n_step_return_horizon=5,
        target_update_freq=200,
    )
    collector: Any = Collector(
        dqn, DummyVectorEnv([make_env] * ENVS), VectorReplayBuffer(50_000, ENVS), exploration_noise=True
    )
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=int(float(sys.argv[1]) if sys.argv[1:] else 1e5),
            collection_step_num_env_steps=256,
            update_step_num_gradient_steps_per_sample=1 / 32,
            batch_size=256,
            show_progress=False,
        )
    )
    report = run_arena("machbox", [save_bot(net.model, "tianshou.onnx"), "random"], games=400)
    print(f"It beats random in {report['bots'][0]['win_rate']:.0%} of games.")
