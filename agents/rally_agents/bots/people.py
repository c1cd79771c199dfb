"""What a person knows, in a game whose bots are given an imperfect look at the table."""

from rally_agents.bots.roster import offer_of
from rally_env import Game
from rally_env.core.registry import BUILT_IN
from rally_env.core.state import Position

PERSON = "person"
"""The name in a replay of whoever played at the page, or at a hosted game."""


def for_person(game: Game, move: str | None = None) -> Game:
    """The game in which to advise a person who is to move, or to judge their `move`. Mostly it is `game`."""
    engine = game.variant.engine
    correct = offer_of(engine).for_person if engine.name in BUILT_IN else None
    position = correct and correct(game.position(), move)
    return Game.read(engine, position, 0) if position else game


def view_for_odds(game: Game, corrected: Game) -> Position:
    """The mover's view of a game from `for_person`, under the true rules: people err too when they move."""
    return corrected.position(game.to_move) | {"rules": game.position(game.to_move)["rules"]}
