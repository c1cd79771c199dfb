"""Playing games out, singly or on a `Batch`. A foul ends only the game in which it happens."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rally_agents.arena.matches.referee import Foul, Referee, vetted
from rally_agents.bots.base import usage_of
from rally_agents.bots.loading import prepare
from rally_agents.bots.seating import Player, Seating, one_for_each
from rally_env import Batch, Game, IllegalAction, Variant
from rally_env.core.replay import Forfeit


class Fixture(NamedTuple):
    deal: int
    variant: Variant
    source: tuple[int, int]  # the seed and the number that `Game.deal` takes
    seating: list[int]  # the bot in each seat
    seeds: list[int]

    def start(self) -> Game:
        return Game.deal(self.variant, *self.source)


class Result(NamedTuple):
    rewards: list[float]
    turns: int
    cut_off: bool
    forfeit: Forfeit | None
    moves: list[str]
    counts: dict[str, list[Any]]
    """A number for each seat: the game's counts, `seconds`, `decisions`, and what the bots have spent."""

    def forfeited(self, seat: int, foul: Foul) -> "Result":
        forfeit = Forfeit.read({"seat": seat, "cause": foul.cause, "detail": foul.detail})
        return self._replace(rewards=forfeit.rewards(len(self.rewards)), forfeit=forfeit)


def play_singly(fixture: Fixture, bots: list[Any], referee_for: Callable[[Any], Referee]) -> Result:
    seated = [bots[holder] for holder in fixture.seating]
    game, referees, players, seat = fixture.start(), list(map(referee_for, seated)), [], 0
    try:
        for seat, bot in enumerate(seated):
            players.append(referees[seat].call(Player, bot, fixture.seeds[seat], moves=0))
        while not game.is_over:
            seat = game.to_move
            answer = referees[seat].call(players[seat].question(game))
            game.play(vetted(players[seat].checked, game, answer))
    except Foul as foul:
        prepare(seated[seat], game.variant)
        return _result(game, referees, players).forfeited(seat, foul)
    return _result(game, referees, players)


def _result(game: Game, referees: list[Referee], players: list[Player]) -> Result:
    counts = {name: each.tolist() for name, each in game.counts().items()}
    counts["seconds"] = [round(referee.seconds, 7) for referee in referees]
    counts["decisions"] = [referee.moves for referee in referees]
    for seat, player in enumerate(players):
        for name, spent in usage_of(player.bot).items():
            counts.setdefault(name, [0] * game.players)[seat] = spent
    return Result(game.rewards, game.turn, game.is_cut_off, None, game.moves, counts)


def play_in_batch(
    fixtures: list[Fixture], bots: list[Any], referee_for: Callable[[Any], Referee], keep_moves: bool
) -> list[Result]:
    batch = Batch.deal(fixtures[0].variant, *zip(*(fixture.source for fixture in fixtures), strict=True))
    seating, history = Seating(batch, bots), []
    referees = {holder: referee_for(bots[holder]) for holder in fixtures[0].seating}
    fouls: dict[int, Foul] = {}
    for game, fixture in enumerate(fixtures):
        seating.seat(game, fixture.seating, fixture.seeds)
    holders = seating.holders.copy()
    rewards, cut_off = np.zeros((len(batch), batch.players)), np.zeros(len(batch), bool)
    while (movers := seating.movers()) is not None:
        actions = np.full(len(batch), -1)
        for holder, referee in referees.items():
            if len(games := (movers == holder).nonzero()[0]):
                fouls |= _ask(bots[holder], referee, seating, games, actions)
        paid, _, truncated = batch.step(actions, where=actions >= 0)
        rewards, cut_off = rewards + paid, cut_off | truncated
        if keep_moves:
            moved = (actions >= 0).nonzero()[0]
            history.append((moved.astype(np.min_scalar_type(len(batch))), actions[moved].astype(np.int32)))
    pace = np.zeros(len(bots))  # each bot's time is shared out evenly among its decisions
    pace[list(referees)] = [referee.seconds / max(referee.moves, 1) for referee in referees.values()]
    clock = {"seconds": (pace[holders] * seating.decisions).round(7), "decisions": seating.decisions}
    endings = rewards.tolist(), batch.turns.tolist(), cut_off.tolist(), [None] * len(batch)
    results = list(map(Result, *endings, _moves(batch, history), _by_game(batch.counts() | clock)))
    for game, foul in fouls.items():
        results[game] = results[game].forfeited(int(batch.to_move[game]), foul)
    return results


def _by_game(columns: dict[str, np.ndarray]) -> list[dict[str, list[Any]]]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _moves(batch: Batch, history: list[tuple[np.ndarray, np.ndarray]]) -> list[list[str]]:
    """Each game's, from the games that moved in each step and their actions."""
    if not history:
        return [[]] * len(batch)
    games, actions = map(np.concatenate, zip(*history, strict=True))
    names = np.array(batch.variant.action_names, object)
    actions = actions.take(games.argsort(kind="stable"))
    ends = np.bincount(games, minlength=len(batch)).cumsum().tolist()
    return [names.take(actions[start:end]).tolist() for start, end in pairwise([0, *ends])]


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
