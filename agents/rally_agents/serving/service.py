"""The stateless requests. A request can name only the bots on the roster: never a path, module or URL."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import rally_env
from rally_agents.bots.base import plays
from rally_agents.bots.errors import BotError
from rally_agents.bots.loading import load_bot
from rally_agents.bots.people import PERSON
from rally_agents.bots.player import Player, bind
from rally_agents.bots.roster import built_in_bots
from rally_agents.serving import messages as m
from rally_agents.serving.advice import Policy, Question, advise, thought_at
from rally_agents.serving.keeping import KeptBots
from rally_agents.serving.memory import keeps_to_itself
from rally_env import GAMES, Game, IllegalAction, InvalidRules, Outcome, RallyError, Replay, Variant, View
from rally_env.core.chance import checked_seed
from rally_env.core.registry import find_engine, game_ids
from rally_env.core.wording import COMMON_REASONS
from rally_env.support.errors import did_you_mean


class Service:
    def __init__(self, extra_bots: Mapping[str, Any] | None = None, default_bot: str = "ppo") -> None:
        """`extra_bots` gives names to bot objects, or to whatever `load_bot` takes."""
        self.default_bot, self._kept = default_bot, KeptBots()
        self._roster = {game: {name: load_bot(name, game) for name in built_in_bots(game)} for game in GAMES}
        for name, given in (extra_bots or {}).items():
            if any(name.lower() in bots for bots in self._roster.values()):
                raise RallyError(f"there is a bot called {name!r} already")
            bot = given if hasattr(given, "choose") else load_bot(given)
            if not (games := [game for game in GAMES if plays(bot, find_engine(game))]):
                raise RallyError(f"{name} plays {bot.game}, which is not among the games that can be served")
            for game in games:
                self._roster[game][name.lower()] = bot

    def player(self, variant: Variant, name: str | None) -> Player:
        """A bot of the roster, bound to these rules."""
        game, key = variant.engine.name, (self.default_bot if name is None else name).strip().lower()
        if key not in (bots := self._roster.get(game, {})):
            raise BotError(f"bot: there is no {key!r}{did_you_mean(key, bots)}; {game} has {', '.join(bots)}")
        return bind(bots[key], variant)

    def games(self) -> dict[str, Any]:
        """The games, with their default rules and actions."""
        return {"games": [_description(rally_env.variant(game)) for game in self._roster]}

    def bots(self) -> dict[str, Any]:
        """The bots that a request may name."""
        names = dict.fromkeys(name for bots in self._roster.values() for name in bots)
        games = {name: [game for game, bots in self._roster.items() if name in bots] for name in names}
        return {"bots": [{"name": name, "games": games[name]} for name in names]}

    def bots_for(self, request: m.NewRequest) -> dict[str, Any]:
        """The bots that can play a game under some rules."""
        variant, fitting = variant_of(request.game, request.rules), []
        for bot in self.bots()["bots"]:
            with contextlib.suppress(BotError, InvalidRules):
                self.player(variant, bot["name"])
                fitting.append(bot)
        return {"bots": fitting}

    def thought(
        self, players: Sequence[str | None], game: Game, policy: Policy | None = None
    ) -> m.Thought | None:
        """That of the mover's bot, or in a person's place of `search`. If that has none, it is `ppo`'s."""
        own = players[game.to_move] if game.to_move < len(players) else None
        for name in filter(None, ("search" if own == PERSON else own, "ppo")):
            with contextlib.suppress(BotError):
                player = self.player(game.variant, name)
                if thought := thought_at(game, name.lower(), player, own == PERSON, policy):
                    return thought
        return None

    def move(self, request: m.MoveRequest) -> m.Advice:
        return self.work_for(request)[1]()

    def work_for(self, request: m.MoveRequest) -> tuple[Player, Callable[[], m.Advice]]:
        """The bot that a request names, and the call that gets its answer, which may be slow."""
        question = Question.read(request)
        seed = request.seed if request.seat_seed is None else request.seat_seed
        player = self.player(question.view.variant, request.bot)
        if request.decision is not None and keeps_to_itself(player):
            return player, partial(self._kept.advise, player, question, checked_seed(seed))
        return player, partial(advise, player, question, seed, request.nodes)

    def new(self, request: m.NewRequest) -> m.Standing:
        """Deal a game, for a caller that keeps it: `saved` goes to /v1/apply."""
        return standing(Game.deal(variant_of(request.game, request.rules), checked_seed(request.seed)))

    def legal(self, request: m.LegalRequest) -> m.Legal:
        """The mover's numbered actions."""
        return m.Legal(legal=_view_after(request).legal_actions())

    def why_not(self, request: m.WhyNotRequest) -> m.WhyNot:
        """Why the mover may not take an action."""
        view = _view_after(request)
        if request.position.get("seat") is not None:
            return m.WhyNot(why_not=_why_not_in_view(view, request.action))
        game = rally_env.from_position(request.position)
        for action in request.after:
            game.play(action)
        return m.WhyNot(why_not=game.why_not(request.action))

    def apply(self, request: m.ApplyRequest) -> m.Standing:
        """Take an action in a saved game, or in a position, and tell what happened."""
        game = request.saved.game() if request.saved else _game_at(request.position, request.seed)
        return standing(game, game.play(request.action).seen_by(request.viewer))


def _game_at(position: Any, seed: int | None) -> Game:
    """The turn is added to a seed, or a caller who sends the same one each time would get the same luck."""
    game = rally_env.from_position(position, seed)
    return game if seed is None else rally_env.from_position(position, (seed + game.turn) % 2**64)


def _view_after(request: m.LegalRequest) -> View:
    view = rally_env.read_view(request.position)
    for action in request.after:
        if not view.foresee(action):
            raise IllegalAction(f"after: what follows {action!r} cannot be foreseen")
    return view


def _why_not_in_view(view: View, action: str) -> str | None:
    """No reason against a numbered action rests on anything hidden, so any determinization gives it."""
    position, engine = view.position(), view.variant.engine
    if position["seat"] != position["to_move"]:
        raise RallyError(f"position: it is the view of seat {position['seat']}, which is not to move")
    if engine.play_unnumbered and action not in view.variant.action_indices:
        raise RallyError(f"action: {action!r} is not a numbered one, so it needs the whole position")
    if action in view.legal_actions():
        return None
    return view.determinize().why_not(action) if engine.events else COMMON_REASONS["illegal"]


def _description(newest: Variant) -> dict[str, Any]:
    engine = newest.engine
    return {
        "name": engine.name,
        "id": engine.id,
        "versions": list(filter(engine.is_version_of, game_ids())),
        "rules": newest.rules,
        "house_rules": engine.house_rules,
        "actions": newest.action_names,
    }


def variant_of(game: str, rules: Mapping[str, Any]) -> Variant:
    try:
        return find_engine(game).variant(rules)
    except RallyError as error:
        raise RallyError(f"{'rules' if isinstance(error, InvalidRules) else 'game'}: {error}") from None


def standing(game: Game, outcome: Outcome | None = None) -> m.Standing:
    return m.Standing(
        position=game.position(),
        ids=game.ids(),
        legal=game.legal_actions(),
        why_not=refusals(game),
        is_over=game.is_over,
        rewards=game.rewards,
        words=outcome.words if outcome else None,
        events=outcome.events if outcome else [],
        saved=Replay.of(game),
    )


def refusals(game: Game) -> dict[str, str]:
    """The reason against each numbered action that is illegal. There are none once the game is over."""
    reasons = {} if game.is_over else {name: game.why_not(name) for name in game.action_names}
    return {name: reason for name, reason in reasons.items() if reason}
