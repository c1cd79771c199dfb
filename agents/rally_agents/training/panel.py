"""The opponents by which a run's checkpoints are evaluated."""

from typing import Any, NamedTuple

from rally_agents.arena import run_arena
from rally_agents.arena.matches.sealing import usual_seed
from rally_agents.arena.scoring.tally import Report
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.config import ReportConfig
from rally_env import RallyError, Variant

WATCH_SEED, FINAL_SEED = 2**40, 2**41
"""The deals on which a run is watched, and those of its closing match. No training seed reaches them."""
SELF_PLAY_GAMES = 100


class Evaluation(NamedTuple):
    """One point of a run's learning curve."""

    steps: int
    seconds: float
    win_rate: float
    """Against the panel's first bot. Where a game pays more than the place, the reward, scaled to 0 to 1."""
    panel: float
    """The mean of the same against all of the panel's bots."""


class Panel:
    """Plays a bot against each of the panel's, which fills all other seats, under each set of rules."""

    def __init__(self, config: ReportConfig, variants: list[Variant]) -> None:
        self._config = config
        self._matches = [
            (variant, name, load_player(name, variant)) for variant in variants for name in config.panel
        ]

    def scores(self, bot: Any) -> list[float]:
        """Return the arena's score, from 0 to 1, of the bot in each of its matches."""
        reports = (self._play(bot, match, self._config.games, WATCH_SEED) for match in self._matches)
        return [report["bots"][0]["score"] for report in reports]

    def cut_off_share(self, bot: Any) -> float:
        """The share of the bot's games against itself that are cut off, under the first set of rules."""
        variant = self._matches[0][0]
        report = run_arena(
            variant, [bot] * variant.players, min(self._config.games, SELF_PLAY_GAMES), WATCH_SEED
        )
        if report["interrupted"]:
            raise KeyboardInterrupt
        return report["cut_off"] / report["games"]

    def closing_match(self, bot: Any) -> Report:
        """Play the bot against the panel's first, under the first set of rules."""
        return self._play(bot, self._matches[0], self._config.final_games, FINAL_SEED)

    def _play(self, bot: Any, match: tuple[Variant, str, Any], games: int, seed: int) -> Report:
        variant, name, rival = match
        report = run_arena(variant, [bot, *[rival] * (variant.players - 1)], games, usual_seed(seed, [rival]))
        if report["interrupted"]:
            raise KeyboardInterrupt
        # To count such games as won would flatter the bot, and to leave them out would bias its score.
        if foul := next(filter(None, (entry["first_foul"] for entry in report["bots"][1:])), None):
            raise RallyError(
                f"report.panel: {name_of(name)} forfeits games, so it cannot measure a bot: {foul}"
            )
        return report
