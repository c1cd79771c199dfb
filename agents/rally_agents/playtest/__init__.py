"""Playtesting: what a rule changes, and what an action is worth. docs/walks/playtest.md explains a study."""

from rally_agents.playtest.running import run_playtest

__all__ = ["run_playtest"]
