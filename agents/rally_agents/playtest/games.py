"""Many games side by side, in each of which one seat may be barred from one kind of action."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from rally_agents.bots.asking import Actions, Request
from rally_agents.bots.base import seat_seed
from rally_agents.bots.errors import blamed_on
from rally_agents.bots.kernels import NO_ACTION
from rally_agents.bots.player import Player
from rally_agents.bots.restricted import act_without
from rally_agents.bots.runner import Runner
from rally_agents.bots.single import SingleGame
from rally_env import Batch, Game, Variant

FREE = -1
"""In place of a kind of action: the seat is barred from none."""


class Games(Runner):
    """A game for each deal's number. A seat has the same seeds in all games of a deal.

    Args:
        variant: The rules.
        players: The first decides which observation the games keep at hand.
        seed: The study's.
        deals: A number for each game; they may repeat.
        holders: Games × seats: an index into `players`. By default the first holds them all.
    """

    def __init__(
        self,
        variant: Variant,
        players: Sequence[Player],
        seed: int,
        deals: np.ndarray,
        holders: np.ndarray | None = None,
    ) -> None:
        self.variant, self.seed, self.deals = variant, seed, deals
        seen = variant.observing(players[0].needs.observation)
        super().__init__(Batch.deal(seen, [seed] * len(deals), deals.tolist()), players)
        self.bans = np.full(self.holders.shape, FREE)
        """Games × seats: an index into `kinds`."""
        self.kinds = np.zeros((0, len(variant.action_names)), bool)
        """Kinds × actions: which actions each kind has."""
        self.rewards, self.is_cut_off = np.zeros(self.holders.shape), np.zeros(len(deals), bool)
        for slot, row in enumerate(np.zeros_like(self.holders) if holders is None else holders):
            seeds = [seat_seed(seed, int(deals[slot]), seat) for seat in range(variant.players)]
            self.seat(slot, row.tolist(), seeds)

    def start_of(self, slot: int) -> Game:
        return Game.deal(self.variant, self.seed, int(self.deals[slot]))

    def play(self, most_moves: int) -> Iterator[Actions]:
        """Play to the end, and yield each step's actions just before they are played.

        A game that outlasts `most_moves` is cut off, since a bot may repeat an idle action for ever.
        """
        self._pay_for_deals()
        for _ in range(most_moves):
            if (actions := self.choose()) is None:
                break
            yield actions
            rewards, _, cut_off = self.games.step(actions, moved := actions != NO_ACTION)
            self.rewards += rewards
            self.is_cut_off |= cut_off
            for slot, story in self._stories.items():
                story.step(actions[slot : slot + 1], moved[slot : slot + 1])
        self.is_cut_off |= ~self.games.is_over

    def ask(self, player: Player, request: Request) -> Actions:
        """A bot that fails ends the study, since games that it gave up would bend every measure."""
        if player.needs.history:
            request = request._replace(history=self._stories[int(request.slots[0])].history())
        bans = self.bans[request.slots, self.games.to_move[request.slots]]
        with blamed_on("a bot"):
            if (bans == FREE).all():
                return player.act(request)
            return act_without(player, request, self.kinds[bans] & (bans != FREE)[:, None])

    def _pay_for_deals(self) -> None:
        """A game may be over as soon as it is dealt."""
        for slot in np.flatnonzero(self.games.is_over).tolist():
            self.rewards[slot] = self.start_of(slot).rewards

    @cached_property
    def _stories(self) -> dict[int, SingleGame]:
        """A twin of each game that keeps its moves, if a bot wants to be told of them."""
        is_wanted = any(player.needs.history for player in self.players)
        return {slot: SingleGame(self.start_of(slot)) for slot in range(len(self.deals) * is_wanted)}
