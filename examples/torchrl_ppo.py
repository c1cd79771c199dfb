"""TorchRL's PPO against `random`, with masked actions, saved as a bot. It needs `pip install torchrl`.

python examples/torchrl_ppo.py [decisions]
"""

import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from tensordict.nn import TensorDictModule
from torchrl.envs import GymWrapper, SerialEnv
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from rally_agents import save_bot
from rally_agents.arena import run_arena

ENVS, STEPS, MINIBATCH = 16, 128, 256


def make_env() -> gymnasium.Env[Any, Any]:
    """With the mask as part of the observation."""
    env: Any = gymnasium.make("rally/Machbox-v1", opponents=["random"], progress_reward=2.0)
    space = spaces.Dict(
        observation=env.observation_space, mask=spaces.Box(0, 1, (int(env.action_space.n),), np.bool_)
    )
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: {"observation": seen, "mask": env.unwrapped.action_masks()}, space
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    env = SerialEnv(ENVS, lambda: GymWrapper(make_env(), categorical_action_encoding=True))
    inputs, actions = (env.observation_spec[key].shape[-1] for key in ("observation", "mask"))
    net = MLP(inputs, actions, num_cells=[128, 128])
    env.set_seed(0)
    actor = ProbabilisticActor(
        TensorDictModule(net, ["observation"], ["logits"]),
        ["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(inputs, 1, num_cells=[128, 128]))
    advantage, loss = (
        GAE(gamma=0.99, lmbda=0.9, value_network=critic),
        ClipPPOLoss(actor, critic, normalize_advantage=True),
    )
    optimizer, latest = torch.optim.Adam(loss.parameters(), 1e-3), env.reset()
    for _ in range(0, int(float(sys.argv[1]) if sys.argv[1:] else 1e5), ENVS * STEPS):
        with torch.no_grad():
            steps = []
            for _ in range(STEPS):
                step, latest = env.step_and_maybe_reset(actor(latest))
                steps.append(step)
            samples = advantage(torch.stack(steps, dim=1)).reshape(-1)
        for rows in torch.randperm(len(samples)).repeat(2).split(MINIBATCH):
            optimizer.zero_grad()
            parts = loss(samples[rows])
            (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
            optimizer.step()
    report = run_arena("machbox", [save_bot(net, "torchrl.onnx"), "random"], games=400)
    print(f"It beats random in {report['bots'][0]['win_rate']:.0%} of games.")
