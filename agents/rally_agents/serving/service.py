"""The stateless requests. A request can name only the bots on the roster: never a path, module or URL."""

from collections.abc import Mapping
from typing import Any

import rally_env
from rally_agents.bots.base import BotError
from rally_agents.bots.loading import built_in_bots, load_bot
from rally_agents.serving.advice import advise
from rally_agents.serving.messages import (
    Advice,
    ApplyRequest,
    Legal,
    LegalRequest,
    MoveRequest,
    NewRequest,
    Standing,
)
from rally_env import GAMES, Game, IllegalAction, InvalidRules, RallyError, Variant, read_view
from rally_env.chance import checked_seed
from rally_env.errors import did_you_mean
from rally_env.games import bind, engine_of, find_engine


class Service:
    def __init__(self, extra_bots: Mapping[str, Any] | None = None, default_bot: str = "ppo") -> None:
        """`extra_bots` gives names to bot objects, or to whatever `load_bot` takes."""
        self.default_bot = default_bot
        self._roster = {game: {name: load_bot(name, game) for name in built_in_bots(game)} for game in GAMES}
        for name, given in (extra_bots or {}).items():
            if any(name.lower() in bots for bots in self._roster.values()):
                raise RallyError(f"there is a bot called {name!r} already")
            bot = given if hasattr(given, "choose") else load_bot(given)
            for game, game_id in GAMES.items():
                if getattr(bot, "game", None) in (None, game, game_id):
                    self._roster[game][name.lower()] = bot

    def bot(self, game: str, name: str | None) -> Any:
        bots, key = self._roster[game], (self.default_bot if name is None else name).strip().lower()
        if key not in bots:
            raise BotError(f"bot: there is no {key!r}{did_you_mean(key, bots)}; {game} has {', '.join(bots)}")
        return bots[key]

    def games(self) -> dict[str, Any]:
        variants = map(rally_env.variant, GAMES)
        return {
            "games": [
                {"name": v.engine.name, "id": v.engine.id, "rules": v.rules, "actions": v.action_names}
                for v in variants
            ]
        }

    def bots(self) -> dict[str, Any]:
        names = dict.fromkeys(name for bots in self._roster.values() for name in bots)
        return {
            "bots": [{"name": name, "games": [g for g in GAMES if name in self._roster[g]]} for name in names]
        }

    def move(self, request: MoveRequest) -> Advice:
        bot = self.bot(engine_of(request.position).name, request.bot)
        return advise(bot, request.position, request.seed, request.nodes)

    def new(self, request: NewRequest) -> Standing:
        return standing(Game.deal(variant_of(request.game, request.rules), checked_seed(request.seed)))

    def legal(self, request: LegalRequest) -> Legal:
        view = read_view(request.position)
        for action in request.after:
            if not view.foresee(action):
                raise IllegalAction(f"after: what follows {action!r} cannot be foreseen")
        return Legal(legal=view.legal_actions())

    def apply(self, request: ApplyRequest) -> Standing:
        game = rally_env.from_position(request.position, request.seed)
        before = game.position()
        game.play(request.action)
        return standing(game, game.variant.engine.narrate(before, request.action, game.position()))


def variant_of(game: str, rules: Mapping[str, Any]) -> Variant:
    try:
        engine = find_engine(game)
        return bind(engine.id, engine.options.read(rules, InvalidRules))
    except RallyError as error:
        raise RallyError(f"{'rules' if isinstance(error, InvalidRules) else 'game'}: {error}") from None


def standing(game: Game, words: str | None = None) -> Standing:
    return Standing(
        position=game.position(),
        legal=game.legal_actions(),
        is_over=game.is_over,
        rewards=game.rewards,
        words=words,
    )
