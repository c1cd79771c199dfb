"""Asking bots for moves, in one game or in a batch. Either way a bot gets the same seeds."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from rally_agents.bots.base import (
    Actions,
    BatchBot,
    Context,
    Seeds,
    act_of,
    decision_seeds,
    observation_of,
    takes_context,
    takes_history,
)
from rally_agents.bots.kernels import NOBODY, count_decisions, find_movers, seed_decisions
from rally_env import Batch, Game, IllegalAction, Variant
from rally_env.support.checks import is_whole


def moves_in_batches(bot: Any) -> bool:
    return hasattr(bot, "act")


class Player:
    """A bot in its seat, for one game."""

    def __init__(self, bot: Any, seed: int) -> None:
        self.bot, self._seed, self._decisions = bot, np.array([seed], np.uint64), 0
        if hasattr(bot, "reset"):
            bot.reset(seed)

    @classmethod
    def apart(cls, bot: Any, seed: int) -> Self:
        """For a bot that may hold other seats meanwhile: one that keeps state between moves is copied."""
        keeps_state = takes_context(bot) or (hasattr(bot, "reset") and not moves_in_batches(bot))
        return cls(copy.deepcopy(bot) if keeps_state else bot, seed)

    def question(self, game: Game) -> Callable[[], Any]:
        """The call that gets the mover's decision."""
        self._decisions += 1
        if not moves_in_batches(self.bot):
            return partial(self.bot.choose, game.position(game.to_move), **news_for(self.bot, game))
        seeds = decision_seeds(self._seed, self._decisions - 1)
        seen = game.observation(None, observation_of(self.bot))
        more = (
            {"context": Context.alone(game.to_move, self._decisions == 1)} if takes_context(self.bot) else {}
        )
        return partial(act_of(self.bot, game.variant), seen[None], game.action_mask()[None], seeds, **more)

    def checked(self, game: Game, answer: Any) -> int:
        """The index of a legal, numbered action; else IllegalAction."""
        if moves_in_batches(self.bot):
            answer = one_for_each(answer, 1)[0]
        action = action_index(game.variant, answer)
        if action is None or not game.action_mask()[action]:
            raise IllegalAction(f"the bot in seat {game.to_move} chose {answer!r:.60}, which is not legal")
        return action

    def move(self, game: Game) -> int:
        return self.checked(game, self.question(game)())


def news_for(bot: Any, game: Game) -> dict[str, Any]:
    """The keyword `history`, if the bot takes it: the mover's last move and all since, as sentences."""
    if not takes_history(bot):
        return {}
    again, since, moves = game.rewound(), game.rewound(), game.moves
    for move in moves:
        since = again.copy() if again.to_move == game.to_move else since
        again.play(move)
    history = []
    for move in moves[len(since.moves) :]:
        before = since.position()
        since.play(move)
        words = game.variant.engine.narrate(before, move, since.position())
        history.append(f"Seat {before['to_move']} {words}" + "." * (not words.endswith("!")))
    return {"history": history}


def action_index(variant: Variant, answer: Any) -> int | None:
    """Of a name or a number, perhaps alone in an array or a tensor; None if there is no such action."""
    if getattr(answer, "shape", None) in ((), (1,)):
        answer = answer.item()
    if isinstance(answer, str):
        return variant.action_indices.get(answer)
    return int(answer) if is_whole(answer) and 0 <= answer < len(variant.action_names) else None


def one_for_each(answer: Any, rows: int) -> Actions:
    actions = np.atleast_1d(np.asarray(answer))
    if actions.shape != (rows,) or actions.dtype.kind not in "iu":
        raise IllegalAction(f"act must return {rows} whole numbers, not {answer!r:.60}")
    return actions


class Seating:
    """Which of some bots holds each seat of a batch's games."""

    NOBODY = NOBODY

    def __init__(self, batch: Batch, bots: Sequence[Any]) -> None:
        self.batch, self.bots = batch, bots
        self.holders = np.full((len(batch), batch.players), NOBODY, np.int64)
        self._seeds = np.zeros(self.holders.shape, np.uint64)
        self._decisions = np.zeros(self.holders.shape, np.uint64)
        self._players: dict[tuple[int, int], Player] = {}

    @property
    def decisions(self) -> np.ndarray:
        """Games × seats: how many each has made."""
        return self._decisions

    def seat(self, game: int, holders: Sequence[int], seeds: Sequence[int]) -> None:
        """Begin a game."""
        self.holders[game], self._seeds[game], self._decisions[game] = holders, seeds, 0
        for seat, (holder, seed) in enumerate(zip(holders, seeds, strict=True)):
            if holder != NOBODY:
                bot = self.bots[holder]
                self._players[game, seat] = (Player if moves_in_batches(bot) else Player.apart)(bot, seed)

    def movers(self) -> np.ndarray | None:
        """The bot to move in each game, or NOBODY; None if no game waits for a bot."""
        movers = np.empty(len(self.holders), np.int64)
        return movers if find_movers(self.batch._slots, self.holders, movers) else None

    def seeds(self, games: np.ndarray) -> Seeds:
        """For the decisions now due in these games."""
        seeds = np.empty(len(games), np.uint64)
        seed_decisions(self.batch._slots, games, self._seeds, self._decisions, seeds)
        return seeds

    def question(self, bot: Any, games: np.ndarray) -> Callable[[], Any]:
        """The call of `act` that gets those decisions."""
        batch, kind, more = self.batch, observation_of(bot), {}
        is_batchs = kind == batch.variant.observation
        seen = batch.observations.take(games, axis=0) if is_batchs else batch.observe(None, kind, games)
        if takes_context(bot):
            seats = batch.to_move[games]
            more["context"] = Context(games.copy(), seats, self._decisions[games, seats] == 0)
        masks = batch._masks.take(games, axis=0)
        return partial(act_of(bot, batch.variant), seen, masks, self.seeds(games), **more)

    def count(self, games: np.ndarray) -> None:
        """Note that these decisions are made, before they are played."""
        count_decisions(self.batch._slots, games, self._decisions)

    def moves(self, movers: np.ndarray, play_ahead: bool = False) -> Actions:
        """An action for every game in which `movers` names a bot, which may `play_ahead` to a later one."""
        batch, actions = self.batch, np.zeros(len(movers), np.int64)
        for index, bot in enumerate(self.bots):
            (games,) = (movers == index).nonzero()
            if not moves_in_batches(bot):
                actions[games] = [
                    self._players[game, batch.to_move[game]].move(batch.game(game)) for game in games.tolist()
                ]
            elif len(games):
                ahead = bot.play_ahead(batch, games) if play_ahead and isinstance(bot, BatchBot) else None
                answer = self.question(self._own(index), games)() if ahead is None else ahead
                actions[games] = one_for_each(answer, len(games))
                self.count(games)
        return actions

    def _own(self, index: int) -> Any:
        """A bot that keeps memory is copied, since other batches may have slots of the same numbers."""
        if index not in self._copies and takes_context(self.bots[index]):
            self._copies[index] = copy.deepcopy(self.bots[index])
        return self._copies.get(index, self.bots[index])

    @cached_property
    def _copies(self) -> dict[int, Any]:
        return {}
