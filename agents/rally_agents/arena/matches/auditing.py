"""Checking what a line of a log says against the match that is to go on from it."""

import json
import math
from collections.abc import Mapping
from typing import Any

from rally_agents.arena.matches.playing import Fixture
from rally_env import Game, IllegalAction, RallyError
from rally_env.core.replay import Forfeit
from rally_env.support.text import printable


def check_line(line: Mapping[str, Any], fixture: Fixture, names: list[str]) -> None:
    """Refuse a line unless it has the fixture's rules, deal and bots, and its moves give its result."""
    setting = {
        "game": fixture.variant.engine.id,
        "rules": json.loads(json.dumps(fixture.variant.rules)),
        "deal_seed": hex(fixture.source[0]),
        "deal_number": fixture.source[1],
        "players": [printable(names[bot]) for bot in fixture.seating],
    }
    for key, value in setting.items():
        if line[key] != value:  # the value is not shown, since a sealed match keeps its deals secret
            raise RallyError(f"{key}: is not that of this match, so the line is from another")
    opening = [fixture.variant.action_names[action] for action in fixture.opening][: len(line["moves"])]
    if line["moves"][: len(opening)] != opening:
        raise RallyError("moves: do not begin with this deal's opening")
    game = fixture.start()
    for number, move in enumerate(line["moves"], start=1):
        try:
            game.play(move)
        except IllegalAction as error:
            raise RallyError(f"move {number}: {error}") from None
    _check_result(line, game, line["forfeit"])


def _check_result(line: Mapping[str, Any], game: Game, forfeit: Forfeit | None) -> None:
    if game.is_over == bool(forfeit) or (forfeit and forfeit.seat >= game.players):
        raise RallyError("either its moves should finish the game, or one of its seats should forfeit it")
    counts, true_counts = line["counts"], game.counts()
    for name in {*counts, *true_counts, "seconds", "decisions"}:
        if len(counts.get(name, ())) != game.players or min(counts[name]) < 0:
            raise RallyError(f"counts: {name!r:.60} should have a number from 0 up for each seat")
    rewards = forfeit.rewards(game.variant) if forfeit else game.rewards
    is_rounded = len(line["rewards"]) == len(rewards) and all(map(_agree, line["rewards"], rewards))
    result = {
        "rewards": line["rewards"] if is_rounded else rewards,
        "turns": game.turn,
        "length": len(line["moves"]),
        "cut_off": game.is_cut_off,
        "counts": counts | {name: each.tolist() for name, each in true_counts.items()},
    }
    for key, value in result.items():
        if line[key] != value:
            raise RallyError(f"{key}: is not what its moves lead to, which is {json.dumps(value):.200}")


def _agree(logged: float, reward: float) -> bool:
    """Whether two rewards are equal as float32, which is how a `Batch` pays them."""
    return math.isclose(logged, reward, rel_tol=1e-6)
