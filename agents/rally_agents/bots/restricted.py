"""Restricted play: a bot that never takes some actions, unless nothing else is legal."""

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from rally_agents.bots.asking import Actions, Context, Needs, Request, Seeds
from rally_agents.bots.base import BaseBot, BatchBot, draw, movers_view
from rally_agents.bots.errors import BotError
from rally_agents.bots.external.remote import OutsideBot
from rally_agents.bots.player import Player, bind
from rally_env import Variant, View, read_view
from rally_env.core.engine import FEATURES
from rally_env.core.relative import RELATIVE
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation, Position
from rally_env.support.errors import did_you_mean


def starts_of(action: str) -> list[str]:
    """The names that cover an action: `play`, `play:turn` and `play:turn:left` for the last of those."""
    parts = action.split(":")
    return [":".join(parts[:count]) for count in range(1, len(parts) + 1)]


def covered_by(name: str, variant: Variant) -> np.ndarray:
    """For each numbered action, whether it has this name, or begins with it and a colon."""
    return np.array([name.removesuffix(":") in starts_of(action) for action in variant.action_names])


@functools.lru_cache(maxsize=256)
def forbidden_by(names: str, variant: Variant) -> np.ndarray:
    """Which actions some names cover. Commas part the names, unless they belong to an action's own."""
    if (whole := covered_by(names, variant)).any():
        return whole
    covered = {name: covered_by(name, variant) for name in map(str.strip, names.split(","))}
    for name in (name for name, actions in covered.items() if not actions.any()):
        raise unknown_action("without", name, variant)
    return np.any(list(covered.values()), axis=0)


def unknown_action(option: str, name: str, variant: Variant) -> BotError:
    known = dict.fromkeys(start for action in variant.action_names for start in starts_of(action))
    verbs = ", ".join(start for start in known if ":" not in start)
    hint = did_you_mean(name, known) or f"; they begin with {verbs:.200}"
    return BotError(f"{option}: no action of {variant.engine.id} is called {name!r:.60}{hint}")


def narrowed(masks: Mask, forbidden: np.ndarray) -> Mask:
    """Rows of masks without the forbidden actions, but for any row that has no others."""
    allowed = masks * ~forbidden
    return np.where(allowed.any(axis=1, keepdims=True), allowed, masks)


def act_without(player: Player, request: Request, forbidden: np.ndarray) -> Actions:
    """`player.act`, held to the actions that are not forbidden: the same in all rows, or a row for each."""
    masks = narrowed(request.masks, forbidden)
    if request.view is not None:
        return _choose_among(player, request, masks)
    if renumbering := copy.copy(request.renumbering):
        renumbering.masks = renumbering.in_relative_order(masks)
    return player.act(request._replace(masks=masks, renumbering=renumbering))


def _choose_among(player: Player, request: Request, masks: Mask) -> Actions:
    """A bot that reads a position knows all legal actions. If it wants a forbidden one, it gets the best
    other by its own analysis, or else a random one. Another program is offered only the others."""
    if np.array_equal(masks, request.masks):
        return player.act(request)
    view = request.view if isinstance(request.view, View) else read_view(request.view or {})
    shown = _NarrowedView(view, masks[0]) if isinstance(player.bot, OutsideBot) else view
    if masks[0, (wish := player.act(request._replace(view=shown)))[0]]:
        return wish
    allowed = {player.variant.action_names[action]: action for action in masks[0].nonzero()[0]}
    analysis = player.analyse(view.position(), allowed)
    scores: Mapping[str, float] = (analysis and (analysis.scores or analysis.probabilities)) or {}
    if scored := [name for name in allowed if name in scores]:
        return np.array([allowed[max(scored, key=scores.__getitem__)]])
    return draw(masks, request.seeds)


class _NarrowedView(View):
    def __init__(self, view: View, mask: Mask) -> None:
        self._view, self._mask, self.variant = view, mask, view.variant

    def position(self) -> Position:
        return self._view.position()

    def observe(self, observation: str = FEATURES) -> tuple[Observation, Mask]:
        return self._view.observe(observation)[0], self._mask

    def text(self) -> str:
        return self._view.text()

    def _foresee(self, action: str) -> bool:
        return False


def restricted(bot: Any, names: str, variant: Variant) -> "Restricted":
    """Wrap a bot so that it needs just what it did before. The names are checked against these rules."""
    needs = Needs.of(bot)
    if needs.observation:
        return (_WithContext if needs.context else _InBatches)(bot, names, variant)
    return (_WithHistory if needs.history else Restricted)(bot, names, variant)


class Restricted(BaseBot):
    """The bot `BOT,without=NAMES`. Its subclasses differ in what they ask for, which `Needs` reads off."""

    def __init__(self, bot: Any, names: str, variant: Variant) -> None:
        self.bot, self.names, self._variant = bot, names, variant
        self.forbidden = forbidden_by(names, variant)
        self.is_quick, needs = getattr(bot, "is_quick", False), Needs.of(bot)
        self.observation, self.actions = needs.observation, needs.actions
        if isinstance(bot, BaseBot):
            self.game, self.is_local, self.at_once = bot.game, bot.is_local, bot.at_once

    @functools.cached_property
    def _player(self) -> Player:
        return bind(self.bot, self._variant)

    @property
    def remembers(self) -> bool:  # type: ignore[override]
        return self.bot.remembers

    @property
    def usage(self) -> Mapping[str, int]:  # type: ignore[override]
        return self._player.usage

    def check(self, variant: Variant) -> None:
        bind(self.bot, variant)
        forbidden_by(self.names, variant)

    def at(self, variant: Variant) -> Self:
        if (bot := self.bot.at(variant)) is self.bot and variant.has_rules_of(self._variant):
            return self
        return type(self)(bot, self.names, variant)

    def prepare(self, variant: Variant) -> None:
        self._player.prepare()

    def reset(self, seed: int) -> None:
        super().reset(seed)
        if hasattr(self.bot, "reset"):
            self.bot.reset(seed)

    def decide(self, view: View, history: Sequence[str] = ()) -> str:
        bot, slots = self.at(view.variant), np.zeros(1, int)
        request = Request(slots, view.observe()[1][None], self._next_seeds(), view=view, history=history)
        return view.variant.action_names[act_without(bot._player, request, bot.forbidden)[0]]

    def __copy__(self) -> Self:
        return self._around(copy.copy(self.bot) if isinstance(self.bot, BaseBot) else self.bot)

    def __deepcopy__(self, memo: Any) -> Self:
        return self._around(copy.deepcopy(self.bot, memo))

    def _around(self, bot: Any) -> Self:
        twin = type(self)(bot, self.names, self._variant)
        twin._seed, twin._decisions = self._seed, self._decisions
        return twin


class _WithHistory(Restricted):
    def choose(self, position: Position, history: Sequence[str] = ()) -> str:
        return self.decide(movers_view(position), history)


class _InBatches(Restricted, BatchBot):
    decide = BatchBot.decide  # type: ignore[assignment]

    def act(
        self, observations: Observation, masks: Mask, seeds: Seeds, *, renumbering: Renumbering | None = None
    ) -> Actions:
        return self._act(observations, masks, seeds, None, renumbering)

    def _act(
        self,
        seen: Observation,
        masks: Mask,
        seeds: Seeds,
        context: Context | None,
        renumbering: Renumbering | None,
    ) -> Actions:
        if self.actions == RELATIVE and renumbering is None:
            raise BotError("without: needs to know what the relative actions mean. Call bot.move(batch)")
        rows, numbered = np.arange(len(masks)), renumbering.in_numbered_order(masks) if renumbering else masks
        request = Request(rows, np.asarray(numbered, np.int8), seeds, seen, context, renumbering=renumbering)
        actions = act_without(self._player, request, self.forbidden)
        return renumbering.to_relative(actions, rows) if renumbering else actions


class _WithContext(_InBatches):
    def act(
        self,
        observations: Observation,
        masks: Mask,
        seeds: Seeds,
        context: Context | None = None,
        *,
        renumbering: Renumbering | None = None,
    ) -> Actions:
        return self._act(observations, masks, seeds, context, renumbering)
