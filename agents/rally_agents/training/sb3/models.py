"""An SB3 model as one module, from our observations to logits and values."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_agents.bots.networks.sb3_spaces import TrainedSpaces
from rally_agents.training.networks.heads import evaluating, in_float32, real_positions
from rally_env import RallyError
from rally_env.adapters.spaces import observation_box

LEAST_AGREEMENT = 0.98


class SB3Module(nn.Module):
    """Wraps a model of PPO, MaskablePPO, A2C or DQN, with any features extractor."""

    def __init__(self, model: Any, interface: Interface, normalize: VecNormalize | None) -> None:
        super().__init__()
        self.model, self.policy, self.interface = model, model.policy, interface
        self.normalize = normalize = normalize or model.get_vec_normalize_env()
        self._check_model()
        self.value_scale = 1.0
        if normalize and normalize.norm_reward:
            self.value_scale = float(np.sqrt(normalize.ret_rms.var + normalize.epsilon))

    def forward(self, observations: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        policy, normalize = self.policy, self.normalize
        if normalize and normalize.norm_obs:
            stats: Any = normalize.obs_rms
            mean, spread = map(observations.new_tensor, (stats.mean, np.sqrt(stats.var + normalize.epsilon)))
            observations = torch.clamp(
                (observations - mean) / spread, -normalize.clip_obs, normalize.clip_obs
            )
        if hasattr(policy, "q_net"):
            return policy.q_net(observations)
        # An extractor may change its input in place, so the first gets a copy.
        actor = policy.mlp_extractor.forward_actor(policy.pi_features_extractor(observations.clone()))
        critic = policy.mlp_extractor.forward_critic(policy.vf_features_extractor(observations))
        return policy.action_net(actor), policy.value_net(critic) * self.value_scale

    def check_choices(self, network: OnnxNetwork) -> None:
        """Compare the export's moves with those of the model's `predict`, which does not use `forward`."""
        observations = real_positions(self.interface)[0]
        seen = self.normalize.normalize_obs(observations) if self.normalize else observations.copy()
        with evaluating(self.policy), in_float32():
            theirs = self.model.predict(seen, deterministic=True)[0]
        if (share := np.mean(network.logits(observations).argmax(axis=1) == theirs)) < LEAST_AGREEMENT:
            raise RallyError(
                f"its ONNX form makes the same move as its predict in only {share:.0%} of positions"
            )

    def _check_model(self) -> None:
        model, interface, normalize = self.model, self.interface, self.normalize
        is_known = hasattr(self.policy, "q_net") or hasattr(self.policy, "mlp_extractor")
        if not is_known or hasattr(self.policy, "lstm_actor"):
            raise RallyError(f"a {type(model).__name__} cannot be saved; enter it as a module:Class bot")
        if model.action_space != spaces.Discrete(len(interface.action_names)):
            raise RallyError(f"its actions are {model.action_space}, and not {interface.variant.engine.id}'s")
        seen, ours = model.observation_space, observation_box(interface.variant)
        if not isinstance(seen, spaces.Box) or seen.shape != ours.shape:
            kind = interface.variant.observation
            raise RallyError(f"its observations have shape {seen.shape}, but {kind} has {ours.shape}")
        TrainedSpaces(seen.low.ravel(), seen.high.ravel()).check(interface.variant)
        last = model._last_obs
        if (
            normalize is None
            and last is not None
            and np.any((last < seen.low - 1e-4) | (last > seen.high + 1e-4))
        ):
            raise RallyError(
                "it was trained under VecNormalize: give that as `vec_normalize`, or load it with its env"
            )
