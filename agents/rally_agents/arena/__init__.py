"""Seat-rotated matches between bots, with honest statistics."""

from rally_agents.arena.comparing.comparison import compare
from rally_agents.arena.comparing.figure import save_figure
from rally_agents.arena.ladder import Ladder
from rally_agents.arena.matches.log import replay_from_log
from rally_agents.arena.matches.recording import Recording
from rally_agents.arena.references import reference_cards
from rally_agents.arena.reporting.cards import as_latex, as_markdown
from rally_agents.arena.reporting.reports import as_csv, as_html, as_json
from rally_agents.arena.suite import run_suite
from rally_agents.arena.tournament import run_arena
from rally_agents.bots.reviewing import review

__all__ = [
    "Ladder",
    "Recording",
    "as_csv",
    "as_html",
    "as_json",
    "as_latex",
    "as_markdown",
    "compare",
    "reference_cards",
    "replay_from_log",
    "review",
    "run_arena",
    "run_suite",
    "save_figure",
]
