"""A run's folder. docs/formats.md lists what it holds."""

import io
import json
import platform
from importlib import metadata
from pathlib import Path

import tomli_w
import torch

from rally_agents.bots.botfile import RUN_BOT, write_bot_file
from rally_agents.config import Config, read_config
from rally_agents.files import write_atomically
from rally_agents.training.ppo import SelfPlayPPO
from rally_env import RallyError

FORMAT_VERSION = 1
_PACKAGES = ("rally-env", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.bot_file = folder / RUN_BOT
        self.tensorboard = folder / "tensorboard"
        self._config = folder / "config.toml"
        self._trainer = folder / "trainer.pt"
        self._curve = folder / "curve.csv"

    def check_unused(self) -> None:
        if self.folder.exists() and (not self.folder.is_dir() or any(self.folder.iterdir())):
            raise RallyError(f"{self.folder} is in use: pass --resume to go on with it, or another --out")

    def read_config(self) -> Config:
        if not self._trainer.exists():
            raise RallyError(f"there is no run to resume in {self.folder}")
        return read_config(self._config)

    def describe(self, config: Config) -> None:
        versions = {"format_version": FORMAT_VERSION, "python": platform.python_version()}
        versions |= {package: metadata.version(package) for package in _PACKAGES}
        write_atomically(self._config, tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)))
        write_atomically(self.folder / "versions.json", json.dumps(versions, indent=2) + "\n")

    def save(self, model: SelfPlayPPO) -> None:
        """Write a numbered checkpoint, the latest bot, and what `restore` needs."""
        network, variant = model.policy.to_numpy(), model.table.batch.variant
        write_bot_file(
            self.folder / "checkpoints" / f"{model.num_timesteps:012}.safetensors", network, variant
        )
        write_bot_file(self.bot_file, network, variant)
        trainer = {"policy": model.policy.state_dict(), "optimizer": model.policy.optimizer.state_dict()}
        buffer = io.BytesIO()
        torch.save({**trainer, "steps": model.num_timesteps, "seconds": model.seconds}, buffer)
        write_atomically(self._trainer, buffer.getvalue())

    def restore(self, model: SelfPlayPPO) -> None:
        saved = torch.load(self._trainer, map_location=model.device, weights_only=True)
        model.policy.load_state_dict(saved["policy"])
        model.policy.optimizer.load_state_dict(saved["optimizer"])
        model.num_timesteps, model.seconds = saved["steps"], saved["seconds"]

    def add_to_curve(self, steps: int, seconds: float, win_rate: float) -> None:
        earlier = self._curve.read_text() if self._curve.exists() else "steps,seconds,win_rate\n"
        write_atomically(self._curve, f"{earlier}{steps},{seconds:.1f},{win_rate:.4f}\n")
