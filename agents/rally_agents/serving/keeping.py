"""Keeping someone else's bot between requests, for a caller that plays it move by move, as the arena does."""

import copy
import secrets

from rally_agents.bots.errors import BotError
from rally_agents.bots.player import Player
from rally_agents.serving.advice import Question, failures_of, opinion_of, runner_for
from rally_agents.serving.messages import Advice

MAX_KEPT = 256


class KeptBots:
    """A copy of the bot for each seat of each game. Its `state` is a ticket that is good for one move."""

    def __init__(self) -> None:
        self._by_ticket: dict[str, Player] = {}

    def advise(self, player: Player, question: Question, seed: int) -> Advice:
        """One action. The bot is not asked for the rest of its turn, which it would remember."""
        kept = self._take(str(question.state)) if question.decision else None
        opinion = opinion_of(player, question.view)
        with failures_of(player):
            runner = runner_for(player := kept or copy.deepcopy(player), question, seed, resets=not kept)
            runner.step()
        ticket, turn = [secrets.token_urlsafe(12)], runner.games.actions
        self._by_ticket[str(ticket)] = player
        for oldest in list(self._by_ticket)[:-MAX_KEPT]:
            self._by_ticket.pop(oldest, None)
        return Advice(action=turn[0], turn=turn, state=ticket, turn_state=ticket, **opinion)

    def _take(self, ticket: str) -> Player:
        if kept := self._by_ticket.pop(ticket, None):
            return kept
        raise BotError(
            "state: should be that of this seat's last answer, from this server; "
            f"it keeps a bot with memory for the latest {MAX_KEPT} seats, until it stops"
        )
