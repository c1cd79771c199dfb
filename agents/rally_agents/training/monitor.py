"""What happens between updates: the progress bar, the curves and the checkpoints."""

from datetime import timedelta
from statistics import fmean

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from stable_baselines3.common.callbacks import BaseCallback

from rally_agents.arena import run_arena
from rally_agents.bots.loading import bot_for
from rally_agents.bots.neural import NeuralBot
from rally_agents.training.ppo import SelfPlayPPO
from rally_agents.training.run import Run

WATCH_SEED = 2**40
"""The deals on which a run is watched. No training seed reaches them."""
LOG_SECONDS = 2.0
SAVE_SECONDS = 45.0


def progress_bar(quiet: bool) -> Progress:
    status = TextColumn("{task.description}", markup=False)
    return Progress(BarColumn(20), TaskProgressColumn(), status, disable=quiet)


class Panel:
    """The opponents by which checkpoints are judged: each fills the other seats of each table."""

    def __init__(self, model: SelfPlayPPO) -> None:
        self._games = model.config.report.games
        names = model.config.report.panel
        self._matches = [(table, bot_for(table, name)) for table in model.league.variants for name in names]

    def win_rates(self, bot: NeuralBot) -> list[float]:
        reports = (
            run_arena(table, [bot, *[rival] * (table.players - 1)], self._games, WATCH_SEED)
            for table, rival in self._matches
        )
        return [report["bots"][0]["win_rate"] for report in reports]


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
        self._win_rate, score, self._judged = win_rates[0], fmean(win_rates), model.seconds
        self._save(score)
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
        left = timedelta(seconds=round(model.seconds * (1 / max(model.fraction_done, 1e-9) - 1)))
        wins = (
            ""
            if self._win_rate is None
            else f" · {self._win_rate:.0%} against {model.config.report.panel[0]}"
        )
        return f"{model.num_timesteps / model.seconds:,.0f} decisions/s · {left} left{wins}"
