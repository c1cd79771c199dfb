"""The options that the single and the batched environments share."""

import hashlib
import inspect
import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

import rally_env
from rally_agents.bots.kernels import NOBODY
from rally_agents.bots.loading import load_player
from rally_agents.bots.player import Player
from rally_agents.bots.roster import default_opponent
from rally_env import Game, InvalidPosition, RallyError, Variant
from rally_env.adapters.resetting import numbered_game
from rally_env.adapters.spaces import action_space, is_continuous, observation_box
from rally_env.core.chance import checked_seed
from rally_env.core.engine import Engine
from rally_env.core.payoffs import paid_range
from rally_env.core.registry import AnyGame, find_engine
from rally_env.core.relative import NUMBERED
from rally_env.core.state import Position
from rally_env.support.checks import is_whole
from rally_env.support.errors import UnknownOption, did_you_mean

MOST_SKIPS = 100
FORFEIT, RANDOM, RAISE = "forfeit", "random", "raise"
"""What a masked action does: it loses the game, is replaced by a legal one, or raises `IllegalAction`."""


class Arrangement(NamedTuple):
    learner: int
    holders: list[int]  # for each seat, an index into `bots`; NOBODY for the learner
    seeds: list[int]


class Setting:
    """An environment's options, checked, with its bots loaded. docs/environments.md explains them."""

    seat: int | None
    is_lineup: bool
    illegal: str
    progress_reward: float
    bots: list[Player]

    def __init__(
        self,
        game: AnyGame,
        opponents: Any = None,
        lineup: Sequence[Any] | None = None,
        seat: int | None = None,
        illegal: str = FORFEIT,
        progress_reward: float = 0.0,
        actions: str = NUMBERED,
        **rules: Any,
    ) -> None:
        _refuse_unknown(rules, find_engine(game))
        self.variant = variant = rally_env.variant(game, **rules)
        self.continuous, self.actions = is_continuous(variant, actions), actions
        self.observation_space = observation_box(variant)
        self.action_space = action_space(variant, self.continuous, actions)
        if illegal not in (FORFEIT, RANDOM, RAISE):
            raise RallyError(f"illegal: should be 'forfeit', 'random' or 'raise', not {illegal!r}")
        if not (isinstance(progress_reward, Real) and math.isfinite(progress_reward)):
            raise RallyError(f"progress_reward: should be a finite number, not {progress_reward!r}")
        if seat is not None and not (is_whole(seat) and 0 <= seat < variant.players):
            raise RallyError(f"seat: should be None or from 0 to {variant.players - 1}, not {seat!r}")
        self.illegal, self.progress_reward, self.seat = illegal, float(progress_reward), seat
        self.is_lineup = lineup is not None
        self.bots = [load_player(bot, variant) for bot in self._entrants(opponents, lineup)]

    @property
    def worst_reward(self) -> float:
        """What a forfeit pays."""
        return paid_range(self.variant).least

    def arrange(self, seed: int, slot: int, number: int, mover: int | None = None) -> Arrangement:
        """Who sits where in a slot's `number`-th game. Hashed, so no seed gives the deal away.

        A learner with no fixed seat takes that of the `mover` of a position, or else a random one.
        """
        players = self.variant.players
        digest = hashlib.shake_128(f"{seed} {slot} {number}".encode()).digest(4 * (2 * players))
        first, *draws = np.frombuffer(digest, "<u4").tolist()
        learner = next(int(seat) for seat in (self.seat, mover, first % players) if seat is not None)
        rivals = range(players - 1) if self.is_lineup else (draw % len(self.bots) for draw in draws[players:])
        holders = list(rivals)
        holders.insert(learner, NOBODY)
        return Arrangement(learner, holders, draws[:players])

    def _entrants(self, opponents: Any, lineup: Any) -> list[Any]:
        if opponents is not None and lineup is not None:
            raise RallyError("give opponents or lineup, not both")
        given = next(
            option for option in (opponents, lineup, default_opponent(self.variant)) if option is not None
        )
        entrants, players = list(given) if isinstance(given, list | tuple) else [given], self.variant.players
        if self.is_lineup and len(entrants) == players and entrants.count(None) == 1:
            if self.seat not in (None, entrants.index(None)):
                raise RallyError(f"seat is {self.seat}, but lineup has None in seat {entrants.index(None)}")
            self.seat = entrants.index(None)
            entrants.remove(None)
        if self.is_lineup and len(entrants) != players - 1:
            raise RallyError(
                f"lineup: should name the bots of the {players - 1} other seats, not {len(entrants)}"
            )
        if not entrants:
            raise RallyError("opponents: should hold at least one bot")
        return entrants


def _refuse_unknown(rules: dict[str, Any], engine: Engine) -> None:
    known = [
        *list(inspect.signature(Setting).parameters)[1:-1],
        "observation",
        "render_mode",
        *engine.options.model_fields,
    ]
    for key in rules.keys() - {*known, *find_engine(engine.name).options.model_fields}:
        hint = did_you_mean(key, known) or f"; the options are {', '.join(known)}"
        raise UnknownOption(f"{engine.id} got an unexpected keyword argument {key!r}{hint}")


def next_seed(env: Any, seed: Any, has_dealt: bool) -> int | None:
    """What a Gymnasium environment deals from at a reset; None to go on with the seed that it has.

    Gymnasium's seeds have no upper limit, and one of -1 means that the user has set `np_random`.
    """
    if seed is not None:
        return int(seed) % 2**64 if is_whole(seed) and seed >= 0 else checked_seed(seed)
    if env.np_random_seed == -1:
        return int(env.np_random.integers(2**63))
    return None if has_dealt else env.np_random_seed % 2**64


def start_from(variant: Variant, seed: int, number: int, position: Position | None) -> Game:
    game = numbered_game(variant, seed, number, position)
    if position is not None and game.is_over:
        raise InvalidPosition("the game in this position is over")
    return game


def never_moved() -> RallyError:
    return RallyError(f"{MOST_SKIPS} games in a row ended before the learner's first move; try another seat")
