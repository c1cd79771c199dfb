"""What happens between updates: the progress bar, the curves and the checkpoints."""

from datetime import timedelta

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from stable_baselines3.common.callbacks import BaseCallback

from rally_agents.arena import run_arena
from rally_agents.bots.neural import NeuralBot
from rally_agents.training.ppo import SelfPlayPPO
from rally_agents.training.run import Run

WATCH_SEED = 2**40
"""The deals on which a run is watched. No training seed reaches them."""
LOG_SECONDS = 2.0


def progress_bar(quiet: bool) -> Progress:
    return Progress(BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}"), disable=quiet)


class Monitor(BaseCallback):
    model: SelfPlayPPO

    def __init__(self, run: Run, bar: Progress) -> None:
        super().__init__()
        self.run, self.bar = run, bar
        self.stop_requested = False
        self._task = bar.add_task("starting", total=1)
        self._win_rate: float | None = None

    def _init_callback(self) -> None:
        self._logged = self._saved = self.model.seconds

    def _on_step(self) -> bool:
        model = self.model
        is_last = self.stop_requested or model.fraction_done >= 1
        if is_last or model.seconds - self._saved >= model.config.report.seconds:
            self._checkpoint()
        elif model.seconds - self._logged >= LOG_SECONDS:
            self._log()
        self.bar.update(self._task, completed=model.fraction_done, description=self._status())
        return not self.stop_requested

    def _checkpoint(self) -> None:
        model, variant = self.model, self.model.table.batch.variant
        self.run.save(model)
        bots = [NeuralBot(model.policy.to_numpy(), variant), *["greedy"] * (variant.players - 1)]
        match = run_arena(variant.engine.name, bots, model.config.report.games, WATCH_SEED, **variant.rules)
        self._win_rate = win_rate = match["bots"][0]["win_rate"]
        self.run.add_to_curve(model.num_timesteps, model.seconds, win_rate)
        self.logger.record("eval/win_rate_against_greedy", win_rate)
        self._saved = model.seconds
        self._log()
        if not (self.bar.disable or self.bar.console.is_terminal):  # a log file shows no moving bar
            self.bar.console.print(f"{model.fraction_done:4.0%} {self._status()}", highlight=False)

    def _log(self) -> None:
        self.logger.record("time/decisions_per_second", self.model.num_timesteps / self.model.seconds)
        self.logger.dump(self.model.num_timesteps)
        self._logged = self.model.seconds

    def _status(self) -> str:
        model = self.model
        left = timedelta(seconds=round(model.seconds * (1 / model.fraction_done - 1)))
        wins = "" if self._win_rate is None else f" · {self._win_rate:.0%} against greedy"
        return f"{model.num_timesteps / model.seconds:,.0f} decisions/s · {left} left{wins}"
