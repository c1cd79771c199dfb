"""Reinforcement-learning environments for two tabletop races."""

from rally_env import migrations  # noqa: F401 (old pickles need it before they are read)
from rally_env.adapters.aec import register_with_pettingzoo
from rally_env.core.batch import Batch
from rally_env.core.checker import check_game
from rally_env.core.engine import Variant
from rally_env.core.game import Game, from_position, new_game
from rally_env.core.outcome import Outcome
from rally_env.core.registration import register_game
from rally_env.core.registry import GAMES, for_each_version, game_ids, variant
from rally_env.core.replay import Replay
from rally_env.core.view import View, observe, read_view
from rally_env.support.errors import (
    IllegalAction,
    InvalidGame,
    InvalidPosition,
    InvalidReplay,
    InvalidRules,
    RallyError,
)

__version__ = "0.4.0"

__all__ = [
    "GAMES",
    "Batch",
    "Game",
    "IllegalAction",
    "InvalidGame",
    "InvalidPosition",
    "InvalidReplay",
    "InvalidRules",
    "Outcome",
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
