"""Any PettingZoo environment as a game, with no more than PettingZoo's API tells."""

from rally_agents.zoo.loading import GameLike, load_engine, load_game, loaded, stored_engine

__all__ = ["GameLike", "load_engine", "load_game", "loaded", "stored_engine"]
