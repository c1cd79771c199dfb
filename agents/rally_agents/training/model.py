"""The model that `train` returns: the trainer behind the calls of sb3-contrib's `MaskablePPO`."""

import io
import os
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.save_util import load_from_zip_file

from rally_agents.bots.networks.botfile import AnyNetwork
from rally_agents.config import Config
from rally_agents.training.algorithm.ppo import Trainer
from rally_agents.training.hardware.ranks import Ranks
from rally_agents.training.networks.policy import Policy
from rally_agents.training.panel import Evaluation, Panel
from rally_agents.training.sb3.vec_env import RallyVecEnv
from rally_env import RallyError
from rally_env.support.checks import checked_count
from rally_env.support.files import write_atomically

_ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}
_TOWERS = "mlp_extractor.policy_net", "mlp_extractor.value_net"


class SelfPlayPPO(Trainer, MaskablePPO):
    """A `MaskablePPO` whose `learn` goes on by self-play, under `config`, in this process.

    Its spaces and `predict` have the network's own kinds: `config.observation` and `config.actions`.
    `get_env()` gives games of those kinds against the default opponent, to evaluate it in.
    """

    policy: Policy

    def __init__(self, config: Config, ranks: Ranks, start: AnyNetwork | None = None) -> None:
        MaskablePPO.__init__(self, Policy, None, _init_setup_model=False, **_shared_settings(config))  # type: ignore[arg-type]
        Trainer.__init__(self, config, ranks, start)
        self.panel = Panel(config.report, self.league.variants)
        self.curve: list[Evaluation] = []
        """The run's evaluations so far."""
        interface, self.n_envs, self.n_steps = self.league.interface, self.league.games, config.ppo.rollout
        self.observation_space, self.action_space = self.policy.observation_space, self.policy.action_space
        self.env = RallyVecEnv(interface.variant, self.n_envs, actions=interface.actions)

    def save(self, path: str | os.PathLike[str] | io.BufferedIOBase, *args: Any, **kwargs: Any) -> None:
        """Write the .zip of a stock `MaskablePPO` with these weights, which trains on in any environment.

        Our own MLP becomes an `MlpPolicy`, whose policy and value each get a copy of the hidden layers.
        """
        policy, network, weights = self.policy, self.config.network, self.policy.state_dict()
        kind: Any = type(policy)
        keywords: dict[str, Any] = {
            "config": network,
            "interface": policy.interface,
            "forecasts": policy.forecasts,
        }
        if self._is_plain_mlp:
            kind, weights = "MlpPolicy", {stock: weights[own] for stock, own in self._stock_names().items()}
            keywords = {"net_arch": list(network.hidden), "activation_fn": _ACTIVATIONS[network.activation]}
        settings = _shared_settings(self.config) | {"policy_kwargs": keywords, "device": "cpu"}
        stock = MaskablePPO(kind, None, _init_setup_model=False, **settings)  # type: ignore[arg-type]
        stock.observation_space, stock.action_space = self.observation_space, self.action_space
        stock.n_envs, stock.num_timesteps = 1, self.num_timesteps
        with torch.random.fork_rng(devices=[]):  # so that saving does not change how training goes on
            stock._setup_model()
        stock.policy.load_state_dict(weights)
        stock.save(buffer := io.BytesIO(), *args, **kwargs)
        if isinstance(path, str | os.PathLike):
            write_atomically(Path(path if Path(path).suffix else f"{os.fspath(path)}.zip"), buffer.getvalue())
        else:
            path.write(buffer.getvalue())

    @classmethod
    def load(cls, *args: Any, **kwargs: Any) -> MaskablePPO:  # type: ignore[override]
        """Read what `save` wrote, as a stock `MaskablePPO`. To go on by self-play, `resume` the run."""
        return MaskablePPO.load(*args, **kwargs)

    def set_parameters(self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto") -> None:
        """As in SB3. From a .zip it takes the weights, and keeps its own optimiser."""
        if isinstance(load_path_or_dict, dict):
            return super().set_parameters(load_path_or_dict, exact_match, device)
        theirs: Any = load_from_zip_file(load_path_or_dict, load_data=False, device=device)[1]["policy"]
        if not self._is_plain_mlp:
            self.policy.load_state_dict(theirs, strict=exact_match)
            return None
        names, weights = self._stock_names(), self.policy.state_dict()
        ours = {own: theirs.get(stock) for stock, own in names.items()}
        if theirs.keys() != names.keys() or not all(
            ours[own].shape == weights[own].shape and torch.equal(ours[own], theirs[stock])
            for stock, own in names.items()
        ):
            raise RallyError("set_parameters: the .zip has other layers, or has been trained on by stock SB3")
        self.policy.load_state_dict(ours, strict=False)  # SB3 has three names for each hidden layer
        return None

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        raise RallyError(
            "set_env: this model learns by self-play. To train it in an environment, save it, and call "
            "MaskablePPO.load(path, env)"
        )

    def collect_rollouts(
        self, env: Any, callback: BaseCallback, buffer: Any, steps: int, use_masking: bool = True
    ) -> bool:
        """Play a rollout, and then show the callback its steps. Their `rewards` are the movers'."""
        if not use_masking:
            raise RallyError("use_masking: self-play always masks illegal actions")
        callback.on_rollout_start()
        rollout, self._done_before = self.rollout, self.fraction_done
        self.collect(self._done_before)
        for step in range(rollout.steps):
            self.num_timesteps += int(rollout.is_learner[step].sum())
            callback.update_locals(
                {
                    "actions": rollout.actions[step].copy(),
                    "action_masks": rollout.masks[step].astype(bool),
                    "rewards": rollout.rewards[step, range(self.n_envs), rollout.seats[step]],
                    "dones": rollout.ended[step].copy(),
                    "infos": [{"seat": seat} for seat in rollout.seats[step].tolist()],
                }
            )
            if not callback.on_step():
                return False
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        self.update(self._done_before)
        self.finish_update(spent=self.fraction_done - self._done_before)
        for name, value in self.statistics.items():
            self.logger.record(name, value)

    def _setup_learn(self, total_timesteps: int, *args: Any) -> tuple[int, BaseCallback]:
        """The config's schedules are stretched over the new total."""
        total, callback = super()._setup_learn(checked_count("total_timesteps", total_timesteps), *args)
        self.ranks, self.config, self.rollout_buffer = Ranks(), self.config.overridden(steps=total), None  # type: ignore[assignment]
        return total, callback

    @property
    def _is_plain_mlp(self) -> bool:
        network = self.config.network
        return not (network.module or network.memory) and self.league.variant.scales is None

    def _stock_names(self) -> dict[str, str]:
        """Map the name of each weight of an `MlpPolicy` to that of ours."""
        layers = {"action_net": "action_net", "value_net": "value_net"}
        for index in range(len(self.config.network.hidden)):
            layers |= {f"{tower}.{2 * index}": f"features_extractor.layers.{index}" for tower in _TOWERS}
        return {
            f"{stock}.{part}": f"{own}.{part}" for stock, own in layers.items() for part in ("weight", "bias")
        }


def _shared_settings(config: Config) -> dict[str, Any]:
    """The run's settings that mean the same to stock PPO. The rest stay at its own defaults."""
    ppo = config.ppo
    return {
        "gamma": ppo.gamma,
        "gae_lambda": ppo.gae_lambda,
        "clip_range": ppo.clip,
        "ent_coef": ppo.entropy[1],
        "vf_coef": ppo.value_weight,
        "max_grad_norm": ppo.max_grad_norm,
    }
