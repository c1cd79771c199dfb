"""What is to be studied, and the unit of work: a part, in which one bot plays some deals of one variant."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rally_agents.arena.matches.match import one_blas_thread
from rally_agents.bots.base import RandomBot
from rally_agents.bots.networks.botfile import BotFile
from rally_agents.bots.networks.recurrent import bot_class
from rally_agents.bots.player import Player, bind
from rally_agents.bots.restricted import covered_by
from rally_agents.config import Config
from rally_agents.playtest.duels import add_duels
from rally_agents.playtest.games import Games
from rally_agents.playtest.learning import trained
from rally_agents.playtest.self_play import SelfPlay
from rally_agents.playtest.sums import Sums
from rally_agents.playtest.variety import with_variety
from rally_env import Variant
from rally_env.core.chance import derive


@dataclass
class Subject:
    """One variant of a study."""

    name: str
    changes: dict[str, Any]
    """Its value of each option that the study varies."""
    variant: Variant
    has_chance: bool
    most_moves: int
    deals_at_once: int
    given: list[Player] = field(default_factory=list)
    """Its bot, and perhaps that bot's earlier self. Without any, it has bots trained."""


class Part(NamedTuple):
    subject: int
    run: int
    """Which of the subject's bots plays."""
    deals: range

    @property
    def name(self) -> str:
        return f"variant-{self.subject + 1}-deal-{self.deals.start}"


class Played(NamedTuple):
    results: dict[str, Any]
    """Ready for JSON."""
    bot: BotFile | None


@dataclass
class Study:
    subjects: list[Subject]
    kinds: list[str]
    recipe: Config
    """How to train, under each subject's rules."""
    runs: int
    games: int
    seed: int

    def __post_init__(self) -> None:
        self.bots = [player for subject in self.subjects for player in subject.given]

    @property
    def at_once(self) -> int | None:
        return min((bot.at_once for bot in self.bots if bot.at_once), default=None)

    def parts(self) -> list[Part]:
        """All variants have the same deals. Trained bots share them out, and a given one plays them all."""
        parts = []
        for index, subject in enumerate(self.subjects):
            size = subject.deals_at_once if subject.given else -(-self.games // self.runs)
            for number, deals in enumerate(_blocks(range(self.games), size)):
                parts.append(Part(index, 0 if subject.given else number, deals))
        return parts

    def play(self, part: Part) -> Played:
        subject, sums, turns = self.subjects[part.subject], Sums(), Counter[int]()
        variant, results = subject.variant, dict[str, Any](replays=[], different_games=0)
        with one_blas_thread():
            learnt = None if subject.given else trained(self._recipe_for(part))
            selves = [_player_of(file, variant) for file in learnt[:2]] if learnt else subject.given
            bot, *earlier = selves if subject.has_chance else map(with_variety, selves)
            rivals = dict(zip(("random", "earlier"), [bind(RandomBot(), variant), *earlier], strict=False))
            for deals in _blocks(part.deals, subject.deals_at_once):
                games = Games(variant, [bot], self.seed, np.array(deals))
                games.kinds = np.array([covered_by(kind, variant) for kind in self.kinds])
                usual = SelfPlay(games, subject.most_moves)
                usual.add_to(sums, self.kinds)
                add_duels(sums, usual, rivals, self.kinds, subject.most_moves)
                turns.update(games.games.turns.tolist())
                results["different_games"] = max(results["different_games"], usual.different_games)
                results["replays"] += usual.replays() if deals.start == 0 else []
        results |= {
            "sums": {name: each.tolist() for name, each in sums.items()},
            "turns": list(turns.items()),
        }
        return Played(results | {"trained": learnt and learnt.decisions}, learnt and learnt.bot)

    def _recipe_for(self, part: Part) -> Config:
        """Each run has its own seed, so that equal variants differ as much as training makes them."""
        variant, seed = self.subjects[part.subject].variant, int(derive(self.seed, part.subject, part.run))
        own = {
            "game": variant.engine.id,
            "rules": variant.rules,
            "seed": seed % 2**32,
            "threads": 1,
            "ranks": 1,
        }
        return self.recipe.model_copy(update=own)


def _blocks(deals: range, size: int) -> list[range]:
    return [deals[start : start + size] for start in range(0, len(deals), size)]


def _player_of(file: BotFile, variant: Variant) -> Player:
    return bind(bot_class(file.network).of_file(file), variant)
