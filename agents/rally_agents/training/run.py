"""A run's folder. docs/formats.md lists what it holds."""

import contextlib
import csv
import io
import json
import pickle
import platform
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from rally_agents.arena.scoring.measure import measure_of
from rally_agents.bots.credentials import redacted
from rally_agents.bots.networks.botfile import (
    SUFFIXES,
    AnyNetwork,
    Architecture,
    BotFile,
    network_from,
    suffix_for,
    write_bot_file,
)
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_agents.config import (
    BEGAN_IN,
    RUN_CONFIG,
    RUN_STAGES,
    RUN_TRAINER,
    RUN_VERSIONS,
    Config,
    read_run_config,
)
from rally_agents.run_migrations import CHECKPOINT, RUN
from rally_agents.training.algorithm.ppo import Trainer
from rally_agents.training.panel import Evaluation
from rally_agents.training.progress import ProgressFile
from rally_env import RallyError, __version__
from rally_env.support.files import (
    DRAFTS,
    LOCKS,
    check_writable,
    has_keys,
    read_text,
    sole_writer,
    write_atomically,
)
from rally_env.support.outputs import check_unread

_PACKAGES = ("numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tensorboard = folder / "tensorboard"
        self.progress = ProgressFile(folder / "progress.csv")
        self.best_score = -1.0
        self._checkpoints = folder / "checkpoints"
        self._config = folder / RUN_CONFIG
        self._versions = folder / RUN_VERSIONS
        self._trainer = folder / RUN_TRAINER
        self._curve = folder / "curve.csv"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other trainers out of the folder. The lock is freed when its process ends, even by a kill."""
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(sole_writer(self._trainer))
            except RallyError:
                check_writable(self._trainer)
                raise RallyError(f"another trainer is at work in {self.folder}") from None
            for draft in (*self.folder.glob(DRAFTS), *self._checkpoints.glob(DRAFTS)):
                draft.unlink()
            yield

    @contextlib.contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        """Lock the folder for a new run, and clear it of an earlier one."""
        self.check_unread()
        with self.locked():
            self.check_unused(overwrite)
            self.clear()
            yield

    @property
    def is_ours(self) -> bool:
        return has_keys(self._versions, "format_version", "rally-env")

    def check_unused(self, overwrite: bool) -> None:
        check_writable(self._trainer)
        is_cleared = not any(file.exists() for file in (self._config, *self._products()))
        if not self.folder.exists() or (self.is_ours and (overwrite or is_cleared)):
            return
        if any(not (path.match(LOCKS) or path.match(DRAFTS)) for path in self.folder.iterdir()):
            ways = "--resume to go on with it, --overwrite to replace it, or " * self.is_ours
            held = "a run" if self.is_ours else "files, and no run of ours"
            raise RallyError(f"{self.folder} is in use, since it holds {held}: pass {ways}another --out")

    def check_unread(self) -> None:
        """Refuse to replace a run that the command has read a bot from."""
        check_unread(*(file for run in (self, *self._stages()) for file in run._products()))

    def clear(self) -> None:
        """Remove the run, and no other file. Its config goes first, so that a kill leaves none to resume."""
        for run in (self, *self._stages()):
            for file in (run._config, *run._products()):
                file.unlink(missing_ok=True)

    def describe(self, config: Config, began_in: Path, is_planned: bool = True) -> None:
        """Write the config, without any password or key in a bot's name, and the versions.

        Until the run is planned, the keys whose defaults are still to be chosen are left out.
        """
        versions = {
            "format_version": RUN.version,
            "python": platform.python_version(),
            "rally-env": __version__,
        }
        versions |= {package: metadata.version(package) for package in _PACKAGES} | {BEGAN_IN: str(began_in)}
        files = {
            self._versions: json.dumps(versions, indent=2) + "\n",
            self._config: config.with_bots(redacted).as_toml(with_defaults=is_planned),
        }
        # A new folder is first marked as ours. An older config is replaced before its format's version.
        for file in reversed(files) if self._config.exists() else files:
            write_atomically(file, files[file])

    def read(self) -> tuple[Config, dict[str, Any] | None]:
        """The config, and what `restore` takes; None if the run stopped before its first checkpoint."""
        if not (self._config.exists() and (self.is_ours or self._trainer.exists())):
            raise RallyError(f"there is no run to resume in {self.folder}")
        if not self._trainer.exists():
            if bots := [file for file in self._products() if file.suffix in SUFFIXES and file.exists()]:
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
        try:
            saved = CHECKPOINT.upgraded(saved)
        except RallyError as error:
            raise RallyError(f"{self.folder} is {error}") from None
        return read_run_config(self.folder), saved

    def save(self, model: Trainer, bot: BotFile, score: float | None = None) -> None:
        """Write the bot, and what `restore` needs. With the panel's `score`, a numbered checkpoint too."""
        pool, suffix = model.league.pool, suffix_for(bot.network)
        if score is not None:
            write_bot_file(self._checkpoints / f"{model.num_timesteps:012}{suffix}", bot)
        if model.config.report.keep == "latest" or (-1 if score is None else score) >= self.best_score:
            write_bot_file(self.folder / f"bot{suffix}", bot)
        self.best_score = max(self.best_score, -1 if score is None else score)
        saved = {
            "format_version": CHECKPOINT.version,
            "policy": model.policy.state_dict(),
            "optimizer": model.policy.optimizer.state_dict(),
            "optimizer_name": model.config.ppo.optimizer,
            "counters": (model.num_timesteps, model.updates, model.seconds),
            "past": list(map(_packed, pool.past)),
            "pool_win_rates": pool.win_rates,
            "forecast_scales": model.rollout.forecasts and model.rollout.forecasts.scales.tolist(),
            "best_score": self.best_score,
            "measure": measure_of(model.league.variant).name,
            "magnet": model.magnet and model.magnet.policy.state_dict(),
        }
        torch.save(saved, buffer := io.BytesIO())
        write_atomically(self._trainer, buffer.getvalue())

    def restore(self, model: Trainer, saved: dict[str, Any]) -> None:
        try:
            model.policy.load_state_dict(saved["policy"])
        except RuntimeError:
            raise RallyError(f"{self._config} no longer describes the network in {self._trainer}") from None
        if model.magnet:
            model.magnet.policy.load_state_dict(saved["magnet"] or saved["policy"])
        if saved["optimizer_name"] == model.config.ppo.optimizer:
            model.policy.optimizer.load_state_dict(saved["optimizer"])
        model.num_timesteps, model.updates, model.seconds = saved["counters"]
        if model.rollout.forecasts:
            model.rollout.forecasts.scales[:] = saved["forecast_scales"]
        league = model.league
        for old in saved["past"]:
            league.pool.admit(_unpacked(old, model))
        if len(saved["pool_win_rates"]) == len(league.pool.bots):
            league.pool.win_rates = saved["pool_win_rates"]
        if saved["measure"] == measure_of(league.variant).name:  # or the scores could not be compared
            self.best_score = saved["best_score"]
        model.deal()

    def write_curve(self, curve: list[Evaluation]) -> None:
        rows = (
            f"{steps},{seconds:.1f},{win_rate:.4f},{panel:.4f}\n" for steps, seconds, win_rate, panel in curve
        )
        write_atomically(self._curve, "".join([",".join(Evaluation._fields) + "\n", *rows]))

    def read_curve(self) -> list[Evaluation]:
        rows = csv.DictReader(read_text(self._curve).splitlines() if self._curve.exists() else ())
        try:
            return [
                Evaluation(int(row["steps"]), *(float(row[key]) for key in Evaluation._fields[1:]))
                for row in rows
            ]
        except (ValueError, KeyError, TypeError):
            raise RallyError(f"{self._curve} has been changed: put it back, or move it away") from None

    def _stages(self) -> list["Run"]:
        return [run for run in map(Run, self.folder.glob(f"{RUN_STAGES}/*/")) if run.is_ours]

    def _products(self) -> list[Path]:
        checkpoints = sorted(file for end in SUFFIXES for file in self._checkpoints.glob("[0-9]" * 12 + end))
        events, bots = (
            self.tensorboard.glob("events.out.tfevents.*"),
            (self.folder / f"bot{end}" for end in SUFFIXES),
        )
        return [self._trainer, self._curve, self.progress.path, *events, *checkpoints, *bots]


def _packed(network: AnyNetwork) -> dict[str, torch.Tensor]:
    if isinstance(network, OnnxNetwork):
        return {"onnx": torch.frombuffer(bytearray(network.model), dtype=torch.uint8)}
    return {name: torch.tensor(tensor) for name, tensor in network.tensors().items()}


def _unpacked(packed: dict[str, torch.Tensor], model: Trainer) -> AnyNetwork:
    tensors = {name: tensor.numpy() for name, tensor in packed.items()}
    if "onnx" in tensors:
        return OnnxNetwork(tensors["onnx"].tobytes())
    architecture = Architecture.read(model.config.network.model_dump(include=set(Architecture.model_fields)))
    return network_from(tensors, architecture, model.league.interface)
