"""Playing games out, singly or on a `Batch`. A foul ends only the game in which it happens."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rally_agents.arena.referee import Foul, Referee, vetted
from rally_agents.bots.loading import prepare
from rally_agents.bots.seating import Player, Seating, one_for_each
from rally_env import Batch, Game, IllegalAction


class Fixture(NamedTuple):
    deal: int
    start: Game
    seating: list[int]  # the bot in each seat
    seeds: list[int]


class Forfeit(NamedTuple):
    seat: int
    cause: str
    detail: str


class Result(NamedTuple):
    rewards: list[float]
    turns: int
    cut_off: bool
    forfeit: Forfeit | None
    actions: Sequence[Any]


def forfeited(players: int, seat: int, foul: Foul, turns: int, actions: Sequence[Any]) -> Result:
    """The culprit comes last, and the others share the win."""
    rewards = [-1.0 if other == seat else 1 / (players - 1) for other in range(players)]
    return Result(rewards, turns, False, Forfeit(seat, foul.cause, foul.detail), actions)


def play_singly(fixture: Fixture, bots: list[Any], referees: list[Referee]) -> Result:
    game, players, seat = fixture.start.copy(), [], 0
    try:
        for seat, holder in enumerate(fixture.seating):
            players.append(referees[holder].call(Player, bots[holder], fixture.seeds[seat], moves=0))
        while not game.is_over:
            seat = game.to_move
            answer = referees[fixture.seating[seat]].call(players[seat].question(game))
            game.play(vetted(players[seat].checked, game, answer))
    except Foul as foul:
        prepare(bots[fixture.seating[seat]], game.variant)
        return forfeited(game.players, seat, foul, game.turn, game.moves)
    return Result(game.rewards, game.turn, game.is_cut_off, None, game.moves)


def play_in_batch(
    fixtures: list[Fixture], bots: list[Any], referees: list[Referee], keep_actions: bool
) -> list[Result]:
    batch = Batch.from_games([fixture.start for fixture in fixtures], autoreset=False)
    seating, history = Seating(batch, bots), []
    fouls: dict[int, Foul] = {}
    for game, fixture in enumerate(fixtures):
        seating.seat(game, fixture.seating, fixture.seeds)
    rewards, cut_off = np.zeros((len(batch), batch.players)), np.zeros(len(batch), bool)
    while (movers := seating.movers()) is not None:
        actions = np.full(len(batch), -1)
        for holder in fixtures[0].seating:
            if len(games := (movers == holder).nonzero()[0]):
                fouls |= _ask(bots[holder], referees[holder], seating, games, actions)
        paid, _, truncated = batch.step(actions, where=actions >= 0)
        rewards, cut_off = rewards + paid, cut_off | truncated
        history += [actions] * keep_actions
    moves = [row[row >= 0] for row in np.array(history, int).reshape(-1, len(batch)).T]
    return [
        forfeited(batch.players, int(batch.to_move[game]), fouls[game], turns, moves[game])
        if game in fouls
        else Result(rewards[game].tolist(), turns, bool(cut_off[game]), None, moves[game])
        for game, turns in enumerate(batch.turns.tolist())
    ]


def _ask(
    bot: Any, referee: Referee, seating: Seating, games: np.ndarray, actions: np.ndarray
) -> dict[int, Foul]:
    """Fill in the bot's actions. If it fails on several games at once, it is asked about each alone."""
    batch = seating.batch
    try:
        answer = referee.call(seating.question(bot, games), moves=len(games))
        actions[games] = vetted(_legal, answer, batch.masks[games])
    except Foul as foul:
        if len(games) == 1:
            seating.holders[games] = Seating.NOBODY
            return {int(games[0]): foul}
        alone = (_ask(bot, referee, seating, game, actions) for game in games[:, None])
        return {game: foul for fouls in alone for game, foul in fouls.items()}
    seating.count(games)
    return {}


def _legal(answer: Any, masks: np.ndarray) -> np.ndarray:
    actions = one_for_each(answer, len(masks))
    if (
        actions.min() < 0
        or actions.max() >= masks.shape[1]
        or not masks[np.arange(len(masks)), actions].all()
    ):
        raise IllegalAction(f"it chose {answer!r:.60}, which is not legal")
    return actions
