"""Reinforcement-learning environments for two tabletop races."""

import pettingzoo

from rally_env.batch import Batch
from rally_env.engine import Variant
from rally_env.errors import IllegalAction, InvalidPosition, InvalidReplay, InvalidRules, RallyError
from rally_env.game import Game, from_position, new_game
from rally_env.games import GAMES, variant
from rally_env.replay import Replay
from rally_env.view import View, observe, read_view

__all__ = [
    "GAMES",
    "Batch",
    "Game",
    "IllegalAction",
    "InvalidPosition",
    "InvalidReplay",
    "InvalidRules",
    "RallyError",
    "Replay",
    "Variant",
    "View",
    "from_position",
    "new_game",
    "observe",
    "read_view",
    "variant",
]

for _game_id in GAMES.values():
    pettingzoo.register("aec", f"rally/{_game_id.replace('_', '-')}", f"rally_env.{_game_id}:env")
