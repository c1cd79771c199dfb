"""A run's folder. docs/formats.md lists what it holds."""

import contextlib
import io
import json
import os
import pickle
import platform
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock
import tomli_w
import torch

from rally_agents.bots.botfile import RUN_BOT, Architecture, named_tensors, network_from, write_bot_file
from rally_agents.config import RUN_CONFIG, RUN_TRAINER, RUN_VERSIONS, Config, read_run_config
from rally_agents.training.ppo import SelfPlayPPO
from rally_env import RallyError
from rally_env.files import DRAFTS, check_writable, has_keys, parse_json, read_text, write_atomically

FORMAT_VERSION = 1
_PACKAGES = ("rally-env", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")
_LOCK = ".lock"
_BEGAN_IN = "working_directory"


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.bot_file = folder / RUN_BOT
        self.tensorboard = folder / "tensorboard"
        self.best_score = -1.0
        self._checkpoints = folder / "checkpoints"
        self._config = folder / RUN_CONFIG
        self._versions = folder / RUN_VERSIONS
        self._trainer = folder / RUN_TRAINER
        self._curve = folder / "curve.csv"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process ends, however that happens."""
        try:
            lock = filelock.FileLock(self.folder / _LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise RallyError(f"another trainer is at work in {self.folder}") from None
        with lock:
            for draft in (*self.folder.glob(DRAFTS), *self._checkpoints.glob(DRAFTS)):
                draft.unlink()
            yield

    @property
    def is_ours(self) -> bool:
        return has_keys(self._versions, "format_version", "rally-env")

    @property
    def began_in(self) -> Path | None:
        """The working directory from which its config names bots. Release 0.1 did not record it."""
        began_in = parse_json(read_text(self._versions)).get(_BEGAN_IN) if self.is_ours else None
        return Path(began_in) if isinstance(began_in, str) else None

    def check_unused(self, overwrite: bool) -> None:
        check_writable(self._trainer)
        if not self.folder.exists() or (overwrite and self.is_ours):
            return
        if any(path.name != _LOCK and not path.match(DRAFTS) for path in self.folder.iterdir()):
            ways = "--resume to go on with it, --overwrite to replace it, or " * self.is_ours
            held = "a run" if self.is_ours else "files, and no run of ours"
            raise RallyError(f"{self.folder} is in use, since it holds {held}: pass {ways}another --out")

    def holds(self, bot: str) -> bool:
        """Whether `clear` would remove the bot of this name."""
        return os.path.realpath(bot) in map(os.path.realpath, [self.folder, *self._products()])

    def clear(self) -> None:
        """Remove what a run writes, and nothing else."""
        for file in self._products():
            file.unlink(missing_ok=True)

    def describe(self, config: Config, began_in: Path) -> None:
        versions = {"format_version": FORMAT_VERSION, "python": platform.python_version()}
        versions |= {package: metadata.version(package) for package in _PACKAGES}
        write_atomically(self._versions, json.dumps(versions | {_BEGAN_IN: str(began_in)}, indent=2) + "\n")
        write_atomically(self._config, tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)))

    def read(self) -> tuple[Config, dict[str, Any] | None]:
        """The config, and what `restore` takes; None if the run stopped before its first checkpoint."""
        if not (self._config.exists() and (self.is_ours or self._trainer.exists())):
            raise RallyError(f"there is no run to resume in {self.folder}")
        if not self._trainer.exists():
            if bots := [file for file in self._products() if file.suffix == ".safetensors" and file.exists()]:
                raise RallyError(
                    f"{self._trainer} is missing, so only a new run can go on, with --start-from {bots[-1]}"
                )
            return read_run_config(self.folder), None
        try:
            saved = torch.load(self._trainer, map_location="cpu", weights_only=True)
        except (RuntimeError, pickle.UnpicklingError, EOFError, OSError, KeyError, ValueError):
            raise RallyError(
                f"{self._trainer} is damaged; a new run can --start-from {self.folder}"
            ) from None
        if (version := saved.get("format_version") if isinstance(saved, dict) else None) != FORMAT_VERSION:
            raise RallyError(
                f"{self.folder} is a run of version {version}; this release reads {FORMAT_VERSION}"
            )
        return read_run_config(self.folder), saved

    def save(self, model: SelfPlayPPO, score: float | None = None) -> None:
        """Write the bot, and what `restore` needs. With the panel's `score`, a numbered checkpoint too."""
        network, variant, pool = model.policy.to_numpy(), model.league.variant, model.league.pool
        if score is not None:
            write_bot_file(self._checkpoints / f"{model.num_timesteps:012}.safetensors", network, variant)
        if model.config.report.keep == "latest" or (-1 if score is None else score) >= self.best_score:
            write_bot_file(self.bot_file, network, variant)
        self.best_score = max(self.best_score, -1 if score is None else score)
        saved = {
            "format_version": FORMAT_VERSION,
            "policy": model.policy.state_dict(),
            "optimizer": model.policy.optimizer.state_dict(),
            "counters": (model.num_timesteps, model.updates, model.seconds),
            "past": [{name: torch.tensor(t) for name, t in named_tensors(old).items()} for old in pool.past],
            "pool_win_rates": pool.win_rates,
            "best_score": self.best_score,
        }
        torch.save(saved, buffer := io.BytesIO())
        write_atomically(self._trainer, buffer.getvalue())

    def restore(self, model: SelfPlayPPO, saved: dict[str, Any]) -> None:
        try:
            model.policy.load_state_dict(saved["policy"])
        except RuntimeError:
            raise RallyError(f"{self._config} no longer describes the network in {self._trainer}") from None
        model.policy.optimizer.load_state_dict(saved["optimizer"])
        model.num_timesteps, model.updates, model.seconds = saved["counters"]
        league, architecture = model.league, Architecture.read(model.config.network.model_dump())
        for old in saved["past"]:
            league.pool.admit(
                network_from({n: t.numpy() for n, t in old.items()}, architecture, league.variant)
            )
        if len(saved["pool_win_rates"]) == len(league.pool.bots):
            league.pool.win_rates = saved["pool_win_rates"]
        self.best_score = saved["best_score"]
        model.deal()

    def add_to_curve(self, steps: int, seconds: float, win_rate: float, score: float) -> None:
        earlier = self._curve.read_text() if self._curve.exists() else "steps,seconds,win_rate,panel\n"
        write_atomically(self._curve, f"{earlier}{steps},{seconds:.1f},{win_rate:.4f},{score:.4f}\n")

    def _products(self) -> list[Path]:
        checkpoints = sorted(self._checkpoints.glob("[0-9]" * 12 + ".safetensors"))
        events = self.tensorboard.glob("events.out.tfevents.*")
        return [self._trainer, self._curve, *events, *checkpoints, self.bot_file]
