"""Rabbit Rally's bots, weights, JavaScript and board."""

from rally_agents.bots.games.offer import Offer
from rally_agents.bots.games.rabbit.continuous import Rounded
from rally_agents.bots.games.rabbit.greedy import Greedy
from rally_agents.bots.games.rabbit.javascript import PORT
from rally_agents.bots.games.rabbit.levels import pick
from rally_agents.bots.games.rabbit.optimum import least_turns
from rally_agents.bots.games.rabbit.search import Search
from rally_agents.bots.games.rabbit.solver import Solver
from rally_env.core.state import Position


def _without_error_of_eye(position: Position, move: str | None) -> Position | None:
    """A person sees the table itself, and calls or puts a stone down by hand."""
    if move and not move.startswith(("call", "stone:")):
        return None
    eyes = [0 if seat == position["to_move"] else eye for seat, eye in enumerate(position["rules"]["eye"])]
    return position | {"rules": position["rules"] | {"eye": eyes}}


OFFER = Offer(
    bots={"greedy": Greedy, "solver": Solver, "search": Search},
    pick=pick,
    port=PORT,
    continuous=Rounded,
    for_person=_without_error_of_eye,
)

__all__ = ["Search", "least_turns"]
