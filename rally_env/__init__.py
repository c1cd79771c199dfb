"""Reinforcement-learning environments for two tabletop races."""

from rally_env.aec import register_with_pettingzoo
from rally_env.batch import Batch
from rally_env.checker import check_game
from rally_env.engine import Variant, View
from rally_env.errors import (
    IllegalAction,
    InvalidGame,
    InvalidPosition,
    InvalidReplay,
    InvalidRules,
    RallyError,
)
from rally_env.game import Game, from_position, new_game
from rally_env.registration import register_game
from rally_env.registry import GAMES, for_each_version, game_ids, variant
from rally_env.replay import Replay
from rally_env.view import observe, read_view

__version__ = "0.2.0"

__all__ = [
    "GAMES",
    "Batch",
    "Game",
    "IllegalAction",
    "InvalidGame",
    "InvalidPosition",
    "InvalidReplay",
    "InvalidRules",
    "RallyError",
    "Replay",
    "Variant",
    "View",
    "check_game",
    "from_position",
    "game_ids",
    "new_game",
    "observe",
    "read_view",
    "register_game",
    "variant",
]

for_each_version(register_with_pettingzoo)
