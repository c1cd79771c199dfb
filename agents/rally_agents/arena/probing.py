"""Knowing a bot by its moves, where its weights are out of sight: behind a URL, or in an unnamed file."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from pydantic import Field

from rally_agents.arena.matches.log import Log
from rally_agents.arena.matches.match import Match
from rally_agents.arena.matches.playing import Fixture, Result
from rally_agents.arena.matches.referee import Referee
from rally_agents.bots.external.user_bot import origin_of
from rally_agents.bots.identity import is_remote
from rally_agents.bots.kernels import NO_ACTION, NOBODY
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.player import Player
from rally_agents.bots.single import SingleGame
from rally_env import Game, RallyError, Variant
from rally_env.core.chance import derive
from rally_env.support.schema import Model

POSITIONS, _FIRST_MOVES = 32, 16
_MOST_SLIPS = 2
"""A bot that now and then plays at random may differ from itself in so many positions."""


def may_hide_weights(bot: Any) -> bool:
    """Whether a bot is a user's named class, a command or a URL."""
    return bool(origin_of(bot)) or is_remote(bot)


class Probe(Model):
    """A bot's answers in some positions that a seed gives."""

    seed: int
    answers: list[int] = Field(min_length=1)

    @classmethod
    def of(cls, bot: str, variant: Variant, seed: int) -> "Probe | None":
        """Load a bot and ask it twice. If its answers vary under the same seeds, they cannot tell it."""
        player = load_player(bot, variant)
        answers = _answers(player, seed)
        return cls(seed=seed, answers=answers) if answers == _answers(player, seed) else None

    def fits(self, bot: str, variant: Variant) -> bool:
        """Whether a bot answers as this one did. One that has stopped answering raises RallyError."""
        answers = _answers(load_player(bot, variant), self.seed)
        if answers[0] == NO_ACTION != self.answers[0]:
            raise RallyError(f"{name_of(bot)} fails in a position where it used to answer")
        return sum(now != then for now, then in zip(answers, self.answers, strict=False)) <= _MOST_SLIPS


def _answers(player: Player, seed: int) -> list[int]:
    """From a bot's first failure on, each answer is NO_ACTION."""
    answers = [NO_ACTION] * POSITIONS
    player.prepare()
    for number in range(POSITIONS):
        referee = Referee(SingleGame(_position(player.variant, seed, number)), [player], [()], None, None)
        referee.seat(0, [0] * player.variant.players, [number + 1] * player.variant.players)
        if (actions := referee.choose()) is None or referee.forfeits:
            break
        answers[number] = int(actions[0])
    return answers


def _position(variant: Variant, seed: int, number: int) -> Game:
    """Return the last position with a choice among the first moves of a random game."""
    game = Game.deal(variant, seed, number)
    position = game.copy()
    for move in range(_FIRST_MOVES + number):
        if not (legal := game.legal_actions()):
            break
        position = game.copy() if len(legal) > 1 else position
        game.play(legal[int(derive(seed, number, move)) % len(legal)])
    return position


def first_playing_otherwise(match: Match, log: Log) -> str | None:
    """Return the name of the first bot that, asked again, steadily makes other moves than the log has."""
    for bot, player in enumerate(match.bots):
        if not may_hide_weights(player.bot):
            continue
        games = list(
            islice((game for game in log.games(match.fixtures) if bot in game[0].seating), POSITIONS)
        )
        moves = list(islice(_asked_again(match, bot, games), POSITIONS))
        if sum(then != now for then, now in moves) > _MOST_SLIPS:
            # What a bot draws from a batch's seeds may depend on the batch, so such a bot must not use them.
            salt = int(bool(player.needs.observation))
            if moves == list(islice(_asked_again(match, bot, games, salt), POSITIONS)):
                return match.names[bot]
    return None


def _asked_again(
    match: Match, bot: int, games: list[tuple[Fixture, Result]], salt: int = 0
) -> Iterator[tuple[str, str]]:
    """Lead a bot through its games, over and over. Yield each of its choices then and now, until it fails."""
    for fixture, result in games * POSITIONS:
        match.bots[bot].prepare()
        game = fixture.start()
        referee = Referee(SingleGame(game), [match.bots[bot]], [fixture.opening], match.move_time, None)
        holders = [0 if each == bot else NOBODY for each in fixture.seating]
        referee.seat(0, holders, [seed ^ salt for seed in fixture.seeds])
        for move in result.moves:
            actions = referee.choose()
            if referee.forfeits:
                return
            if actions is None:
                referee.next_seeds(np.zeros(1, int))  # counts the rival's move, as an opening needs
            elif len(game.legal_actions()) > 1:
                yield move, game.action_names[actions[0]]
            game.play(move)
