"""What happens between updates: the progress bar, the curves and the checkpoints."""

import time
import warnings
from collections.abc import Callable
from datetime import timedelta
from statistics import fmean

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from stable_baselines3.common.logger import configure

from rally_agents.arena.scoring.measure import measure_of
from rally_agents.bots.naming import name_of
from rally_agents.bots.networks.botfile import BotFile
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.recurrent import bot_class
from rally_agents.config import interpolate
from rally_agents.training.model import SelfPlayPPO
from rally_agents.training.panel import Evaluation
from rally_agents.training.run import Run
from rally_agents.training.win_chances import with_measured_scopes
from rally_env import InvalidGame, RallyError
from rally_env.support.text import printable

LOG_SECONDS = 2.0
SAVE_SECONDS = 45.0
STALLING, STEPS_TO_LEARN_RACING = 0.15, 2_000_000
"""A run is stalling if this share of its games is still cut off after this many decisions."""

Callback = Callable[[Evaluation], object]
"""Called with each evaluation. As in SB3, it stops the run by returning False."""


class Monitor:
    """Saves, evaluates and logs a run whenever one of those is due."""

    def __init__(self, model: SelfPlayPPO, run: Run, quiet: bool, callback: Callback | None) -> None:
        self.model, self.run, self.callback = model, run, callback
        self._first_score: float | None = None
        self._has_warned = False
        self._logged = self._saved = self._evaluated = model.seconds
        self._evaluated_steps = model.num_timesteps
        model.curve = run.read_curve()
        run.progress.rewind(model.num_timesteps)
        self._logger = configure(str(run.tensorboard), ["tensorboard"])
        status = TextColumn("{task.description}", markup=False)
        self.bar = Progress(BarColumn(20), TaskProgressColumn(), status, disable=quiet)
        self._task = self.bar.add_task("starting", total=1)
        self.bar.start()

    def close(self) -> None:
        self.bar.stop()
        self._logger.close()

    def after_update(self) -> None:
        model = self.model
        if model.stopping or model.seconds - self._saved >= SAVE_SECONDS:
            self._save(model.bot_file())
        if not model.stopping and (model.fraction_done >= 1 or self._is_evaluation_due()):
            self._evaluate()
        elif model.seconds - self._logged >= LOG_SECONDS:
            self._log()
        self.bar.update(self._task, completed=model.fraction_done, description=self._status())

    def _is_evaluation_due(self) -> bool:
        model, report = self.model, self.model.config.report
        if report.steps:
            return model.num_timesteps // report.steps > self._evaluated_steps // report.steps
        return model.seconds - self._evaluated >= report.seconds

    def _evaluate(self) -> None:
        model, began = self.model, time.perf_counter()
        file = model.bot_file()
        bot = bot_class(file.network).of_file(file)
        try:
            scores = model.panel.scores(bot)
        except InvalidGame:
            raise
        except RallyError as error:
            self._save(file)
            raise RallyError(f"{error}. {self.run.folder} is saved: mend the bot, and --resume") from error
        self._check_for_stalling(bot)
        self._first_score, self._evaluated_steps = scores[0], model.num_timesteps
        # The next is due from the end of this one, or a slow panel would be played after every update.
        self._evaluated = model.seconds + time.perf_counter() - began
        is_best = model.config.report.keep == "best" and fmean(scores) >= self.run.best_score
        if model.fraction_done >= 1 or is_best:
            file = with_measured_scopes(file, model.config, model.num_timesteps)
        self._save(file, fmean(scores))
        if not (self.bar.disable or self.bar.console.is_terminal):  # a log file shows no moving bar
            self.bar.console.print(
                f"{model.fraction_done:4.0%} {self._status()}", highlight=False, markup=False
            )
        self._report(Evaluation(model.num_timesteps, model.seconds, scores[0], fmean(scores)))
        self._log()

    def _check_for_stalling(self, bot: NeuralBot) -> None:
        """Warn once if the bot's games against itself are often cut off.

        This leaves out a new network, which cannot finish a race yet, and one that never plays itself.
        """
        model, config = self.model, self.model.config
        if model.num_timesteps < STEPS_TO_LEARN_RACING or config.league.share == 1:
            return
        self._logger.record("eval/cut_off", share := model.panel.cut_off_share(bot))
        if share >= STALLING and not self._has_warned:
            self._has_warned, cost = True, interpolate(config.ppo.standstill_cost, model.fraction_done)
            warnings.warn(
                f"this run is stalling: {share:.0%} of the bot's games against itself are cut off. If that "
                f"lasts, raise ppo.standstill_cost, which is {cost:g}",
                stacklevel=1,
            )

    def _report(self, evaluation: Evaluation) -> None:
        model = self.model
        model.curve.append(evaluation)
        self.run.write_curve(model.curve)
        self._logger.record("eval/win_rate", evaluation.win_rate)
        self._logger.record("eval/panel", evaluation.panel)
        if self.callback and (answer := self.callback(evaluation)) is not None and not answer:
            model.stop_requested, model.stopping = True, model.ranks.size == 1

    def _save(self, bot: BotFile, score: float | None = None) -> None:
        self.run.save(self.model, bot, score)
        self._saved = self.model.seconds

    def _log(self) -> None:
        model = self.model
        speed = {"time/decisions_per_second": model.num_timesteps / model.seconds}
        for name, value in (model.statistics | speed).items():
            self._logger.record(name, value)
        when = {"steps": model.num_timesteps, "seconds": round(model.seconds, 2)}
        self.run.progress.append(when | self._logger.name_to_value)
        self._logger.dump(model.num_timesteps)
        self._logged = model.seconds

    def _in_words(self, score: float) -> str:
        """A win rate or, where the game pays more than the place, the mean reward that a score stands for."""
        name, worst, best, *_ = measure_of(self.model.league.variant)
        return f"{score:.0%}" if name == "place" else f"a mean reward of {worst + score * (best - worst):.3g}"

    def _status(self) -> str:
        model = self.model
        left = timedelta(seconds=round(min(model.seconds * (1 / max(model.fraction_done, 1e-15) - 1), 1e12)))
        rival, score = printable(name_of(model.config.report.panel[0])), self._first_score
        wins = "" if score is None else f", {self._in_words(score)} against {rival}"
        return f"{model.num_timesteps / model.seconds:,.0f} decisions/s, {left} left{wins}"
