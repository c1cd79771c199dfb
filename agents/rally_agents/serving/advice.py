"""A bot's answer to one position."""

import json
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.base import BotError, with_choice
from rally_agents.bots.kernels import NOBODY
from rally_agents.bots.networks.recurrent import RecurrentBot
from rally_agents.bots.player import Player, bind
from rally_agents.bots.runner import Runner
from rally_agents.serving.messages import Advice, MoveRequest, Thought
from rally_env import Game, View
from rally_env.core.chance import checked_seed
from rally_env.core.registry import engine_of
from rally_env.core.state import Mask, Observation

LIKELIEST = 4


class BotFailure(Exception):
    """Someone else's bot raised an exception, or chose an action that is not legal."""


class Question(NamedTuple):
    """A position that has been read, for a bot to answer."""

    view: View
    game: Game | None = None
    """The whole game, if the answer is to tell the outcome of the turn."""
    history: Sequence[str] = ()
    state: Sequence[float] | np.ndarray | None = None
    """What a bot with memory remembers of the game so far."""

    @classmethod
    def read(cls, request: MoveRequest) -> "Question":
        engine, told = engine_of(position := request.position), (request.history or (), request.state)
        if engine.turn_outcome and position.get("seat") is None:
            game = Game.read(engine, position, request.seed)
            return cls(cls.at(game).view, game, *told)
        return cls(with_choice(engine.read_view(position)), None, *told)

    @classmethod
    def at(cls, game: Game) -> "Question":
        """The question for a game's mover, which holds only what that seat knows."""
        return cls(with_choice(game.variant.engine.read_view(game.position(game.to_move))))


class Turn:
    """A seat's turn, for as far as the seat can foresee it. It has the calls of a `Batch` of one game."""

    def __init__(self, view: View) -> None:
        self._view, self.variant, self.actions = view, view.variant, list[str]()
        self.to_move, self.is_over = np.array([view.position()["seat"]]), np.array([False])

    @property
    def masks(self) -> Mask:
        return self._view.observe()[1][None]

    def observe(self, seats: None, observation: str, slots: np.ndarray) -> Observation:
        return self._view.observe(observation)[0][None]

    def view(self, slot: int) -> View:
        return self._view

    def step(self, actions: np.ndarray, where: np.ndarray) -> tuple[None, ...]:
        self.actions.append(self.variant.action_names[actions[0]])
        self.is_over[0] = not self._view.foresee(self.actions[-1])
        return None, None, None


def advise(player: Player, question: Question, seed: int | None = None, nodes: int | None = None) -> Advice:
    """The bot's whole turn. With no seed, the same view gives the same choices, but fresh luck."""
    view, game, history, state = question
    player = _in_state(player, state)
    opinion = player.network and player.network.opinion(view)
    extras: Any = {key: getattr(opinion, key, None) for key in ("probabilities", "win_chance", "value")}
    own_seed = zlib.crc32(json.dumps(view.position()).encode()) if seed is None else checked_seed(seed)
    turn, states = _whole_turn(player.for_one_request(nodes), Turn(view), own_seed, history)
    if states:
        extras |= {"state": states[0].tolist(), "turn_state": states[-1].tolist()}
    if game and (outcome := game.variant.engine.turn_outcome):
        for action in turn:
            game.play(action)
        extras |= outcome(game.position())
    return Advice(action=turn[0], turn=turn, **extras)


def thought_at(game: Game, name: str, player: Player) -> Thought | None:
    """What a player's network makes of the mover's view; None if it has no network, or one with memory."""
    if player.network is None or isinstance(player.network, RecurrentBot):
        return None
    opinion = player.network.opinion(Question.at(game).view)
    likeliest = Counter(opinion.probabilities).most_common(LIKELIEST)
    return Thought(by=name, probabilities=dict(likeliest), win_chance=opinion.win_chance)


def _in_state(player: Player, state: Sequence[float] | np.ndarray | None) -> Player:
    if isinstance(player.bot, RecurrentBot):
        return bind(player.bot.given(state), player.variant)
    if state is not None:
        raise BotError("state: is only for a network with memory, which this bot is not")
    return player


def _whole_turn(
    player: Player, turn: Turn, seed: int, history: Sequence[str]
) -> tuple[list[str], list[np.ndarray]]:
    """The actions, and the state after each if the bot is a network with memory."""
    runner = Runner(turn, [player], lambda: () if turn.actions else history, copies=False)
    seats, states = range(turn.variant.players), []
    try:
        runner.seat(0, [0 if seat == turn.to_move[0] else NOBODY for seat in seats], [seed for _ in seats])
        while runner.step():
            if isinstance(player.bot, RecurrentBot):
                states.append(player.bot.state_of(0, turn.to_move[0]))
    except Exception as error:
        if player.is_local:
            raise
        raise BotFailure(f"the bot failed: {type(error).__name__}: {error}") from error
    return turn.actions, states
