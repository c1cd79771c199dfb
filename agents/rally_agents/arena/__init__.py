"""Seat-rotated matches between bots, with intervals."""

from rally_agents.arena.tournament import run_arena

__all__ = ["run_arena"]
