"""The one loop that seats players at games and moves them."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.asking import Actions, Context, Request, Seeds
from rally_agents.bots.kernels import NO_ACTION, NOBODY, find_movers, take_seeds
from rally_agents.bots.player import Player
from rally_env.core.state import Mask


class Step(NamedTuple):
    """One move in each game that was waiting for a player, and what `Batch.step` returned for it."""

    actions: Actions
    """NO_ACTION for the other games."""
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class Runner:
    """Moves some players in a batch of games. A player gets the same seeds whatever the size of the batch.

    Args:
        games: A `Batch`, or a stand-in with the same calls, such as `SingleGame`.
        players: From `load_player`, for the games' rules.
        history: For a single game, tells the mover what has happened since its last decision.
        copies: Whether to work on copies of players with memory, since other games may share them.
    """

    def __init__(
        self,
        games: Any,
        players: Sequence[Player],
        history: Callable[[], Sequence[str]] = tuple,
        copies: bool = True,
    ) -> None:
        self.games, self.players, self._history, self._copies = games, players, history, copies
        self.holders = np.full((len(games.to_move), games.variant.players), NOBODY, np.int64)
        """Games × seats: an index into `players`, or NOBODY where the caller moves."""
        self.decisions = np.zeros(self.holders.shape, np.uint64)
        """Games × seats: how many each seat has been asked for in its game."""
        self._seeds = np.zeros(self.holders.shape, np.uint64)
        self._by_seat: dict[tuple[int, int], Player] = {}
        self._by_holder: dict[int, tuple[Player, Player]] = {}

    def seat(self, slot: int, holders: Sequence[int], seeds: Sequence[int]) -> None:
        """Begin the game in a slot, with a holder and a seed for each seat."""
        self.holders[slot], self._seeds[slot], self.decisions[slot] = holders, seeds, 0
        for seat, holder in enumerate(holders):
            if holder != NOBODY:
                player = self.players[holder]
                if player.needs.observation is None:
                    player = self._by_seat[slot, seat] = self._own(player)
                self.reset(player, seeds[seat], slot, seat)

    def step(self, play_ahead: bool = False) -> Step | None:
        """Play what `choose` gives; None if no game waits for a player."""
        actions = self.choose(play_ahead)
        return None if actions is None else Step(actions, *self.games.step(actions, actions != NO_ACTION))

    def choose(self, play_ahead: bool = False) -> Actions | None:
        """An action for each game that waits for a player, and NO_ACTION for the others; None if none does.

        With `play_ahead`, a compiled bot may first play all of its turn but the last action.
        """
        to_move, movers = self.games.to_move, np.empty(len(self.holders), np.int64)
        if not find_movers(to_move, self.games.is_over, self.holders, movers):
            return None
        actions = np.full(len(movers), NO_ACTION)
        for holder, player in enumerate(self.players):
            if not len(slots := (movers == holder).nonzero()[0]):
                continue
            if player.needs.observation is None:
                for slot in slots[:, None]:
                    seated = self._by_seat[slot[0], to_move[slot[0]]]
                    actions[slot] = self._answer(seated, slot)
            elif play_ahead and (last_actions := player.play_ahead(self.games, slots)) is not None:
                actions[slots] = last_actions
                self.next_seeds(slots)
            else:
                actions[slots] = self._answer(self._kept(holder) if player.needs.memory else player, slots)
        return actions

    def next_seeds(self, slots: np.ndarray) -> Seeds:
        """Count a decision for the mover in each of these slots, and return its seed."""
        seeds = np.empty(len(slots), np.uint64)
        take_seeds(self.games.to_move, slots, self._seeds, self.decisions, seeds)
        return seeds

    def reset(self, player: Player, seed: int, slot: int, seat: int) -> None:
        """This and `ask` are the calls into a bot's own code, which a subclass may wrap."""
        player.reset(seed)

    def ask(self, player: Player, request: Request) -> Actions:
        """The player's actions."""
        return player.act(request)

    def _own(self, player: Player) -> Player:
        return copy.deepcopy(player) if self._copies and player.needs.memory else player

    def _kept(self, holder: int) -> Player:
        """The runner's own copy of a player, which is made anew if another player has taken its place."""
        player, kept = self.players[holder], self._by_holder.get(holder)
        if kept is None or kept[0] is not player:
            kept = self._by_holder[holder] = player, self._own(player)
        return kept[1]

    def _answer(self, player: Player, slots: np.ndarray) -> Actions:
        """A `Player` answers with numbered actions, even where the games take relative ones."""
        if renumbering := getattr(self.games, "renumbering", None):
            actions = self.ask(player, self._request(player, slots, self.games.numbered_masks))
            return renumbering.to_relative(actions, slots)
        return self.ask(player, self._request(player, slots, self.games.masks))

    def _request(self, player: Player, slots: np.ndarray, masks: Mask) -> Request:
        games, needs, context = self.games, player.needs, None
        masks, seeds = masks.take(slots, axis=0), self.next_seeds(slots)
        if needs.observation is None:
            history = self._history() if needs.history else ()
            return Request(slots, masks, seeds, view=games.view(slots[0]), history=history)
        if needs.context:
            seats = games.to_move[slots]
            context = Context(slots.copy(), seats, self.decisions[slots, seats] == 1)
        observations = games.observe(None, needs.observation, slots)
        renumbering = games.renumbered(slots) if needs.is_relative else None
        return Request(slots, masks, seeds, observations, context, renumbering=renumbering)
