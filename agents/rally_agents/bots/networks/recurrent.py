"""A network with memory as a player."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from rally_agents.bots.asking import Actions, Context, Seeds, ask
from rally_agents.bots.base import masked_softmax
from rally_agents.bots.errors import BotError
from rally_agents.bots.moving import refuse_late_start
from rally_agents.bots.networks.botfile import AnyNetwork
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.neural import NeuralBot
from rally_env import Game, View
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation


class RecurrentBot(NeuralBot):
    """Keeps a state for each seat of each game, which starts as zeros.

    A move that leaves no choice does not change the state, since the trainer never shows it one.
    """

    def __init__(self, network: AnyNetwork, interface: Interface, temperature: float = 0.0) -> None:
        super().__init__(network, interface, temperature)
        self._given_state: np.ndarray | None = None
        self._states = np.zeros((0, 0, network.state_size), np.float32)  # games × seats × numbers
        self._turn, self._seats = 0, frozenset[int]()  # what `choose` has been asked in this game

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _states=self._states.copy(), _last_seen=self._last_seen.copy())
        return twin

    def __deepcopy__(self, memo: Any) -> Self:
        return copy.copy(self)

    def given(self, state: Sequence[float] | np.ndarray | None) -> Self:
        """A copy that begins from this state, and so can also `analyse` the position that follows it.

        None stands for the start of a game.
        """
        size, twin = self.network.state_size, copy.copy(self)
        twin._given_state = np.zeros(size, np.float32) if state is None else np.array(state, np.float32)
        if twin._given_state.shape != (size,):
            raise BotError(f"state: this bot's has {size} numbers, not {twin._given_state.size}")
        twin._states = twin._states[:0]
        twin.reset(self._seed)
        return twin

    def state_of(self, game: int, seat: int) -> np.ndarray:
        """A copy of what it remembers for a seat that it has moved for."""
        return self._states[game, seat].copy()

    def state_after(self, game: Game) -> np.ndarray:
        """The state that it would have if it had made all of the mover's decisions so far."""
        network, earlier = self.network_for(game.variant), game.rewound()
        states = np.zeros((1, network.state_size), np.float32)
        for move in game.moves:
            if earlier.to_move == game.to_move and earlier.action_mask().sum() > 1:
                states = network.step(earlier.observation(None, self.observation)[None], states).states
            earlier.play(move)
        return states[0]

    def decide(self, view: View) -> str:
        """A new game begins at `reset`, and also when the turns start again."""
        position = view.position()
        if not self._decisions or position["turn"] < self._turn:
            self._states, self._seats = self._states[:0], frozenset()
        if position["seat"] not in self._seats and self._given_state is None:
            refuse_late_start(view.variant, position["turn"], view.variant.engine.is_mid_turn(position))
        self._turn, self._seats = position["turn"], self._seats | {position["seat"]}
        context = Context.alone(position["seat"], is_first=False)
        (action,) = ask(self, self._request(view, self._next_seeds())._replace(context=context))
        return view.variant.action_names[action]

    def _move_in_game(self, game: Game) -> str:
        """A game holds its moves, from which the state follows, whatever the bot has been asked before."""
        refuse_late_start(game.variant, game.rewound().turn)
        twin = self.given(self.state_after(game))
        twin.reset(int(self._next_seeds()[0]))
        return twin.choose(game.position(game.to_move))

    def act(
        self,
        observations: Observation,
        masks: Mask,
        seeds: Seeds,
        context: Context | None = None,
        *,
        renumbering: Renumbering | None = None,
    ) -> Actions:
        return self.pick(self.next_policy(observations, masks, context), seeds, renumbering)

    def next_policy(self, observations: Observation, masks: Mask, context: Context | None) -> np.ndarray:
        """The probability of each action. The bot remembers these decisions, so ask once for each."""
        if context is None:
            raise BotError("this bot has memory, so act needs a `context`: call move, or seat it in a Runner")
        self._check_shapes(observations, masks)
        self._make_room(context)
        states = self._states[context.games, context.seats]
        states[context.is_first] = self._first_state
        logits, _, next_states = self.network.step(observations, states)
        has_choice = np.count_nonzero(masks, axis=1, keepdims=True) > 1
        self._states[context.games, context.seats] = np.where(has_choice, next_states, states)
        return masked_softmax(logits, masks, self.temperature or 1)

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        if self._given_state is None:
            raise BotError("this bot has memory, so it cannot judge a position without the game before it")
        self._check_shapes(observations)
        states = np.tile(self._given_state, (len(observations), 1))
        logits, values, _ = self.network.step(observations, states)
        return logits, values  # type: ignore[return-value]

    def _logits(self, observations: Observation, masks: Mask) -> np.ndarray:
        self._check_shapes(observations, masks)
        return self.heads(observations)[0]

    @property
    def _first_state(self) -> np.ndarray | float:
        return 0 if self._given_state is None else self._given_state

    def _make_room(self, context: Context) -> None:
        games, seats, size = self._states.shape
        shape = max(games, context.games.max(initial=0) + 1), max(seats, context.seats.max(initial=0) + 1)
        if shape != (games, seats):
            larger = np.full((*shape, size), self._first_state, np.float32)
            larger[:games, :seats], self._states = self._states, larger


def bot_class(network: AnyNetwork) -> type[NeuralBot]:
    """The kind of bot that plays this network."""
    return RecurrentBot if network.state_size else NeuralBot


def refuse_memory(bot: Any, name: str, use: str) -> None:
    """Raise BotError if the bot has memory, for a use that gives it positions out of their order."""
    if isinstance(bot, NeuralBot) and bot.has_memory:
        raise BotError(f"{name} has memory, so it cannot {use}")
