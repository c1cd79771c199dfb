"""Keeping someone else's bot between requests, for a caller that plays it move by move, as the arena does."""

import copy
import secrets

from rally_agents.bots.errors import BotError
from rally_agents.bots.player import Player
from rally_agents.bots.runner import Runner
from rally_agents.serving.advice import Question, Turn, failures_of, opinion_of, runner_for
from rally_agents.serving.messages import Advice
from rally_env import Variant

MAX_KEPT = 256


class KeptBots:
    """A copy of the bot for each seat of each game. Its `state` is a ticket that is good for one move."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, Variant, int], Runner] = {}
        """By the ticket, the rules and the seat."""

    def advise(self, player: Player, question: Question, seed: int) -> Advice:
        """One action. The bot is not asked for the rest of its turn, which it would remember."""
        place = question.view.variant, question.view.position()["seat"]
        kept = self._kept.pop((str(question.state), *place), None) if question.decision else None
        if question.decision and not kept:
            raise BotError(
                "state: should be that of this seat's last answer, from this server; "
                f"it keeps a bot with memory for the latest {MAX_KEPT} seats, until it stops"
            )
        opinion = opinion_of(player, question.view)
        with failures_of(player):
            runner = kept or runner_for(copy.deepcopy(player), question, seed)
            runner.games = Turn(question)
            runner.step()
        ticket, turn = [secrets.token_urlsafe(12)], runner.games.actions
        self._kept[str(ticket), *place] = runner
        for oldest in list(self._kept)[:-MAX_KEPT]:
            self._kept.pop(oldest, None)
        return Advice(action=turn[0], turn=turn, state=ticket, turn_state=ticket, **opinion)
