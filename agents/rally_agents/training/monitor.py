"""What happens between updates: the progress bar, the curves and the checkpoints."""

from datetime import timedelta
from statistics import fmean

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from stable_baselines3.common.callbacks import BaseCallback

from rally_agents.bots.neural import NeuralBot
from rally_agents.training.panel import Panel
from rally_agents.training.ppo import SelfPlayPPO
from rally_agents.training.run import Run
from rally_env.text import printable

LOG_SECONDS = 2.0
SAVE_SECONDS = 45.0


def progress_bar(quiet: bool) -> Progress:
    status = TextColumn("{task.description}", markup=False)
    return Progress(BarColumn(20), TaskProgressColumn(), status, disable=quiet)


class Monitor(BaseCallback):
    model: SelfPlayPPO

    def __init__(self, run: Run, panel: Panel, bar: Progress) -> None:
        super().__init__()
        self.run, self.panel, self.bar = run, panel, bar
        self._task = bar.add_task("starting", total=1)
        self._win_rate: float | None = None

    def _init_callback(self) -> None:
        self._logged = self._saved = self._judged = self.model.seconds

    def _on_step(self) -> bool:
        model = self.model
        if model.stopping or model.seconds - self._saved >= SAVE_SECONDS:
            self._save(None)
        if not model.stopping and (
            model.fraction_done >= 1 or model.seconds - self._judged >= model.config.report.seconds
        ):
            self._judge()
        elif model.seconds - self._logged >= LOG_SECONDS:
            self._log()
        self.bar.update(self._task, completed=model.fraction_done, description=self._status())
        return True

    def _judge(self) -> None:
        model = self.model
        win_rates = self.panel.win_rates(NeuralBot(model.policy.to_numpy(), model.league.variant))
        known = [rate for rate in win_rates if rate is not None]
        self._win_rate, self._judged = win_rates[0], model.seconds
        self._save(score := fmean(known) if known else None)
        if score is not None and self._win_rate is not None:
            self.run.add_to_curve(model.num_timesteps, model.seconds, self._win_rate, score)
            self.logger.record("eval/win_rate", self._win_rate)
            self.logger.record("eval/panel", score)
        self._log()
        if not (self.bar.disable or self.bar.console.is_terminal):  # a log file shows no moving bar
            self.bar.console.print(
                f"{model.fraction_done:4.0%} {self._status()}", highlight=False, markup=False
            )

    def _save(self, score: float | None) -> None:
        self.run.save(self.model, score)
        self._saved = self.model.seconds

    def _log(self) -> None:
        self.logger.record("time/decisions_per_second", self.model.num_timesteps / self.model.seconds)
        self.logger.dump(self.model.num_timesteps)
        self._logged = self.model.seconds

    def _status(self) -> str:
        model = self.model
        left = timedelta(seconds=round(min(model.seconds * (1 / max(model.fraction_done, 1e-15) - 1), 1e12)))
        wins = (
            ""
            if self._win_rate is None
            else f", {self._win_rate:.0%} against {printable(model.config.report.panel[0])}"
        )
        return f"{model.num_timesteps / model.seconds:,.0f} decisions/s, {left} left{wins}"
