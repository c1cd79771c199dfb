"""The names that `user_bot` is taking over."""

from rally_agents.bots.external.user_bot import Origin, origin_of
from rally_agents.bots.external.user_bot import UserBot as Guest
from rally_agents.bots.external.user_bot import load_user_bot as import_guest

__all__ = ["Guest", "Origin", "import_guest", "origin_of"]
