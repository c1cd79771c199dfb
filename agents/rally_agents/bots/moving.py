"""`bot.move`, which gives a bot's move in a game, a batch or an environment."""

import copy
import functools
import zlib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from gymnasium.vector import SyncVectorEnv
from pettingzoo import AECEnv, ParallelEnv

from rally_agents.bots.asking import Actions, Context, Needs, Request, Seeds, ask, checked
from rally_agents.bots.errors import BotError, nothing_to_choose
from rally_agents.bots.single import History, SingleGame
from rally_agents.zoo import live
from rally_env import Batch, Game, Variant
from rally_env.core.chance import derive
from rally_env.core.state import MOST_SEATS

_MOST_STEPS = 1000


class Mover:
    """Gives `move` to a bot that has a `choose`, and perhaps an `act`."""

    choose: Any
    remembers = False
    """Whether its moves depend on what it was asked earlier in the game."""

    _seed = 0
    _decisions = 0
    _last_seen = np.zeros((0, MOST_SEATS, 2), np.uint64)
    """Slots × seats: the deal and the turn at which `move` last asked a bot that takes a `Context`."""

    def move(
        self,
        where: Any,
        observations: Mapping[Any, Any] | None = None,
        infos: Mapping[Any, Any] | None = None,
    ) -> Any:
        """Choose the mover's action, in the form that `where` takes.

        Args:
            where: A `Game`, a `Batch`, one of this package's environments or any of PettingZoo's, wrapped
                or not.
            observations: For a parallel environment from elsewhere, what its last `reset` or `step` gave.
            infos: Likewise, if they hold the masks.

        Returns:
            What to pass to its `play` or `step`: a name for a game, an index for each game of a batch, and
            an element of its action space for an environment.

        Raises:
            BotError: The bot cannot play under these rules, or the game is over.
        """
        if isinstance(where, Game):
            if where.is_over:
                raise nothing_to_choose()
            return self._move_in_game(where)
        if isinstance(where, Batch):
            return self._moves_in_batch(where)
        env = getattr(where, "unwrapped", None)
        if isinstance(env, SyncVectorEnv):
            return np.array([self.move(each) for each in env.envs])
        is_ours, trained_for = hasattr(env, "action_by"), getattr(self, "trained_for", None)
        if isinstance(where, AECEnv | ParallelEnv) and (live.is_for_zoo(trained_for) or not is_ours):
            due = live.decisions_in(where, observations, infos, trained_for)
            actions = {each.agent: each.in_action_space(self._index_for(each, where)) for each in due}
            return actions if isinstance(where, ParallelEnv) else actions.get(where.agent_selection)
        if not is_ours:
            raise BotError(
                f"move takes a Game, a Batch, or an environment of ours or of PettingZoo, not {where!r:.60}. "
                "For a position, call choose"
            )
        action = env.action_by(self.move)  # type: ignore[union-attr]
        return dict.fromkeys(where.agents, action) if isinstance(where, ParallelEnv) else action

    def at(self, variant: Variant) -> Self:
        """The bot to use under these rules. Most bots return themselves; a level picks its network."""
        return self

    def check(self, variant: Variant) -> None:
        """Raise BotError unless the bot can play under these rules."""

    def _move_in_game(self, game: Game) -> str:
        if (needs := Needs.of(self)).observation:
            deals = np.array([zlib.crc32(game._start.tobytes()) + 1], np.uint64)
            (action,) = self._acted(SingleGame(game), np.zeros(1, int), game.action_mask()[None], deals)
            return game.action_names[action]
        more = {"history": History(game).for_mover(game)} if needs.history else {}
        return self.choose(game.position(game.to_move), **more)

    def _index_for(self, decision: live.Decision, env: Any) -> int:
        """The action in a PettingZoo game. A bot with memory leaves a copy of itself there for each game."""
        needs, bot = Needs.of(self), self
        if not needs.observation:
            name = str(self.choose(decision.view()))
            return checked(_indices_of([name], decision.variant), decision.masks, name)[0]
        if needs.context and (bot := (kept := live.kept_until_reset(env)).get(id(self), self)) is self:
            bot = kept[id(self)] = copy.deepcopy(self)
            bot._seed, bot._last_seen = int(self._next_seeds()[0]), Mover._last_seen
        return bot._acted(decision, np.zeros(1, int), decision.masks, np.ones(1, np.uint64))[0]

    def _moves_in_batch(self, batch: Batch) -> Actions:
        """A game that is over gets 0, which its batch ignores."""
        needs, slots, actions = Needs.of(self), np.flatnonzero(~batch.is_over), np.zeros(len(batch), np.int64)
        masks = batch.numbered_masks[slots]
        if not len(slots):
            return actions
        if needs.observation:
            numbered = self._acted(batch, slots, masks, batch.deals[slots])
        elif needs.history or self.remembers:
            raise BotError(
                "this bot follows one game at a time: call move with a Game, or seat it in a Runner"
            )
        else:
            names = [self.choose(batch.view(slot)) for slot in slots.tolist()]
            numbered = checked(_indices_of(names, batch.variant), masks, names)
        actions[slots] = batch.renumbering.to_relative(numbered, slots) if batch.renumbering else numbered
        return actions

    def _acted(self, games: Any, slots: np.ndarray, masks: np.ndarray, deals: np.ndarray) -> Actions:
        self.check(games.variant)
        needs = Needs.of(bot := self.at(games.variant))
        request = Request(
            slots,
            masks,
            self._next_seeds(len(slots)),
            games.observe(None, needs.observation, slots),
            self._context(games, slots, deals) if needs.context else None,
            renumbering=games.renumbered(slots) if needs.is_relative else None,
        )
        return ask(bot, request)

    def _context(self, games: Any, slots: np.ndarray, deals: np.ndarray) -> Context:
        """A seat's game is new if its deal differs from the last time, or its turns have started again."""
        seats, turns = games.to_move[slots], games.turns[slots].astype(np.uint64)
        if (missing := len(games.turns) - len(self._last_seen)) > 0:
            refuse_late_start(games.variant, int(turns.max()))
            self._last_seen = np.pad(self._last_seen, ((0, missing), (0, 0), (0, 0)))
        last_deals, last_turns = self._last_seen[slots, seats].T
        self._last_seen[slots, seats] = np.column_stack([deals, turns])
        return Context(slots, seats, (deals != last_deals) | (turns < last_turns))

    def _next_seeds(self, count: int = 1) -> Seeds:
        self._decisions += count
        return derive(np.array([self._seed], np.uint64), np.arange(self._decisions - count, self._decisions))


def _indices_of(names: list[str], variant: Variant) -> Actions:
    """A name that is no action's gets -1, which is never legal."""
    return np.array([variant.action_indices.get(name, -1) for name in names])


def refuse_late_start(variant: Variant, turn: int, is_mid_turn: bool = False) -> None:
    """Raise BotError if it is too late in a game for a bot with memory to begin from a blank one."""
    if (is_late := turn > 0 and turn > last_first_turn(variant)) or is_mid_turn:
        unseen = f"the game before turn {turn}" if is_late else "how this turn began"
        raise BotError(
            f"this bot has memory, and has not seen {unseen}. Ask it from the start, "
            "call move with a Game that holds its moves, or give it its state"
        )


@functools.lru_cache(maxsize=256)
def last_first_turn(variant: Variant) -> int:
    """The latest turn at which a seat has its first choice, in a thousand random games."""
    batch, latest = Batch(variant, variant.engine.fewer(1024), autoreset=False, skip_forced=True), 0
    is_waiting, slots = np.ones((len(batch), variant.players), bool), np.arange(len(batch))
    for _ in range(_MOST_STEPS):
        is_waiting[batch.is_over] = False
        if not is_waiting.any():
            break
        latest = batch.turns[is_waiting[slots, batch.to_move]].max(initial=latest)
        is_waiting[slots, batch.to_move] = False
        batch.step(batch.random_actions())
    return int(latest)
