"""A bot's answer to one position."""

import contextlib
import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.base import movers_view, with_choice
from rally_agents.bots.errors import BotError
from rally_agents.bots.kernels import NOBODY
from rally_agents.bots.moving import last_first_turn
from rally_agents.bots.people import for_person, view_for_odds
from rally_agents.bots.player import Player
from rally_agents.bots.runner import Runner
from rally_agents.serving import memory
from rally_agents.serving.messages import Advice, MoveRequest, Thought
from rally_env import Game, View
from rally_env.core.chance import checked_seed
from rally_env.core.registry import engine_of
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation

LIKELIEST = 4

Policy = dict[str, float]


class BotFailure(Exception):
    """Someone else's bot raised an exception, or chose an action that is not legal."""


class Question(NamedTuple):
    """A position that has been read, for a bot to answer."""

    view: View
    game: Game | None = None
    """The whole game, if the answer is to tell the outcome of the turn."""
    history: Sequence[str] = ()
    state: list[Any] | None = None
    """What a bot with memory remembers of the game so far."""
    decision: int | None = None
    """How many decisions the seat has made in this game, if the caller says."""

    @classmethod
    def read(cls, request: MoveRequest) -> "Question":
        engine = engine_of(position := request.position)
        told = request.history or (), request.state, request.decision
        if engine.turn_outcome and position.get("seat") is None:
            game = Game.read(engine, position, request.seed)
            return cls(cls.at(game).view, game, *told)
        return cls(with_choice(engine.read_view(position)), None, *told)

    @classmethod
    def at(cls, game: Game) -> "Question":
        """The question for a game's mover, which holds only what that seat knows."""
        return cls(with_choice(game.variant.engine.read_view(game.position(game.to_move))))

    @property
    def lacks_state(self) -> bool:
        """Whether a bot with memory would have to play as if the game had just begun, when it has not."""
        if self.state is not None or self.decision is not None:
            return self.state is None and self.decision != 0
        position, variant = self.view.position(), self.view.variant
        return position["turn"] > last_first_turn(variant) or variant.engine.is_mid_turn(position)


class Turn:
    """A seat's turn, for as far as the seat can foresee it. It has the calls of a `Batch` of one game."""

    def __init__(self, question: Question) -> None:
        self._view, self.variant, self.actions = question.view, question.view.variant, list[str]()
        self.to_move, self.is_over = np.array([self._view.position()["seat"]]), np.array([False])
        self.history = question.history

    @property
    def masks(self) -> Mask:
        return self._view.observe()[1][None]

    def observe(self, seats: None, observation: str, slots: np.ndarray) -> Observation:
        return self._view.observe(observation)[0][None]

    def renumbered(self, slots: np.ndarray) -> Renumbering:
        return self._view.renumbering()

    def view(self, slot: int) -> View:
        return self._view

    def step(self, actions: np.ndarray, where: np.ndarray) -> tuple[None, ...]:
        self.actions.append(self.variant.action_names[actions[0]])
        self.is_over[0], self.history = not self._view.foresee(self.actions[-1]), ()
        return None, None, None


def advise(player: Player, question: Question, seed: int | None = None, nodes: int | None = None) -> Advice:
    """The bot's whole turn. With no seed, a bot that samples draws afresh."""
    view, game, player = question.view, question.game, player.for_one_request(nodes)
    # A search plans a whole turn. For a caller that goes move by move, the rest of the plan is its state.
    hands_on_plan = question.decision is not None and _searches(player)
    if not hands_on_plan:
        player = memory.given(player, question.state, view.position()["seat"], question.decision)
    extras = opinion_of(player, view)
    if hands_on_plan and question.state:
        turn, states = _foreseen(view, question.state), list[Any]()
    else:
        turn, states = _whole_turn(player, question, seed_for(player, view, seed))
    state, turn_state = (turn[1:], []) if hands_on_plan else (states[0], states[-1])
    if game and (outcome := game.variant.engine.turn_outcome):
        for action in turn:
            game.play(action)
        extras |= outcome(game.position())
    return Advice(action=turn[0], turn=turn, state=state, turn_state=turn_state, **extras)


def seed_for(player: Player, view: View, asked: int | None) -> int:
    """The seed that was asked for, or else a fresh one. A search gives the same view the same answer."""
    if asked is None and _searches(player):
        return zlib.crc32(json.dumps(view.position()).encode())
    return checked_seed(asked)


def opinion_of(player: Player, view: View) -> dict[str, Any]:
    """The keys of an `Advice` that come from the bot's network, if it has one."""
    opinion = player.network and player.network.opinion(view)
    return {key: getattr(opinion, key, None) for key in ("probabilities", "win_chance", "value")}


def opinion_at(game: Game, player: Player) -> dict[str, Any]:
    """The same for a game's mover. A network's memory is worked out from the moves."""
    if memory.is_recurrent(player):
        player = memory.given(player, player.bot.state_after(game).tolist(), game.to_move, None)
    return opinion_of(player, Question.at(game).view)


def thought_at(
    game: Game, name: str, player: Player, is_person: bool = False, policy: Policy | None = None
) -> Thought | None:
    """What a network or a search makes of the mover's view; None if it has memory, or cannot tell at once.

    Args:
        game: The game before the move.
        name: The bot's name.
        player: The bot.
        is_person: Whether it thinks in a person's place.
        policy: That of a search, if it was noted when the search made this move.
    """
    if player.network is None or player.network.has_memory:
        return None
    seen = for_person(game) if is_person else game
    opinion = player.network.opinion(view := Question.at(seen).view)
    if _searches(player):
        policy = policy or search_policy(player.for_one_request(None), view)
    else:
        policy = opinion.probabilities
    if not policy:
        return None
    if seen is not game:
        opinion = player.network.opinion(movers_view(view_for_odds(game, seen)))
    likeliest = _likeliest(policy)
    return Thought(
        by=name, probabilities=likeliest, win_chance=opinion.win_chance, is_search=_searches(player)
    )


def search_policy(player: Player, view: View) -> Policy | None:
    """The likeliest actions by a search's own scores; None for other bots, or if it cannot tell at once."""
    policy = player.bot.search_policy(view) if _searches(player) else None
    return policy and _likeliest(policy)


@contextlib.contextmanager
def failures_of(player: Player) -> Iterator[None]:
    """Turn whatever someone else's bot raises into a BotFailure."""
    try:
        yield
    except Exception as error:
        if player.is_local:
            raise
        raise BotFailure(f"the bot failed: {type(error).__name__}: {error}") from error


def runner_for(player: Player, question: Question, seed: int) -> Runner:
    """Seat the player at the question's `Turn`."""
    runner: Runner = Runner(Turn(question), [player], lambda: runner.games.history, copies=False)
    seat_alone(runner, mover := runner.games.to_move[0], seed)
    runner.decisions[0, mover] = question.decision or 0
    return runner


def seat_alone(runner: Runner, seat: int, seed: int) -> None:
    """Give one seat of a single game to the runner's one player, and reset it."""
    seats = range(runner.games.variant.players)
    runner.seat(0, [0 if each == seat else NOBODY for each in seats], [seed for _ in seats])


def _likeliest(policy: Policy) -> Policy:
    return dict(Counter(policy).most_common(LIKELIEST))


def _searches(player: Player) -> bool:
    return player.is_local and bool(player.bot.nodes)


def _foreseen(view: View, plan: list[Any]) -> list[str]:
    """The plan up to the end of the turn. An illegal action in it is refused."""
    return next((plan[: index + 1] for index, action in enumerate(plan) if not view.foresee(action)), plan)


def _whole_turn(player: Player, question: Question, seed: int) -> tuple[list[str], list[Any]]:
    """The actions, and the bot's state after each."""
    lacks_state = player.remembers and question.lacks_state
    mover, states = question.view.position()["seat"], []
    with failures_of(player):
        runner = runner_for(player, question, seed)
        blank = lacks_state and memory.attributes_of(player)
        while runner.step():
            states.append(memory.state_of(player, mover))
    if lacks_state and any(states):
        raise BotError(
            "state: this bot has memory, and the game is under way: send the state of this seat's last "
            "answer, or `decision`: 0 if it has had none"
        )
    if lacks_state and blank != memory.attributes_of(player):
        raise BotError(
            "bot: this one keeps state between its moves, and the game is under way: seat it at a hosted "
            "game, or send each request's `decision`, from 0, and the `state` of the last answer"
        )
    return runner.games.actions, states
