"""A bot's opinion of a recorded game: the win chances, and the moves that cost most."""

from collections.abc import Callable, Container
from typing import Any

import numpy as np

from rally_agents.bots.analysis import rescaled
from rally_agents.bots.base import movers_view
from rally_agents.bots.errors import BotError
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.recurrent import refuse_memory
from rally_agents.bots.people import PERSON, for_person, view_for_odds
from rally_agents.bots.player import Player
from rally_env import Batch, Game, Replay, View
from rally_env.core.state import Position

DETERMINIZATIONS = 32


def review(
    replay: Replay,
    bot: Any = "search",
    on_progress: Callable[[int, int], None] | None = None,
    moves: Container[int] | None = None,
) -> list[dict[str, Any]]:
    """Judge each decision of a game by what its mover knew, so that luck is no one's mistake.

    A seat that the replay calls `person` saw Rabbit's table itself, so its calls are judged by true lengths.

    Args:
        replay: The game.
        bot: `search`, or a network with a value head, which looks one move ahead.
        on_progress: Gets the moves judged and their total.
        moves: The numbers of those to judge, from 1; by default all.

    Returns:
        A row for each move that had an alternative, with its number from 1 as `move`, its `turn`, `seat`,
        `action` and `words`, and the bot's `best` action. `value` is the mover's expected reward before it,
        and `win_chance` is None wherever the bot's is. The `cost` is how much less
        expected reward the move left than the best, on a scale from 0 to 1, which is that of the win
        chance if there is one. A move with no number, such as Rabbit's `stone:x:y`, has a cost of None.

    Raises:
        BotError: The bot gives no win chances, or cannot play under these rules.
    """
    game, rows = replay.game().rewound(), list[dict[str, Any]]()
    judge = load_player(bot, game.variant)
    refuse_memory(judge.bot, name_of(bot), "judge moves")
    for number, move in enumerate(replay.moves, start=1):
        played = move.strip().lower()
        if (moves is None or number in moves) and len(game.legal_actions()) > 1:
            is_person = replay.players[game.to_move : game.to_move + 1] == [PERSON]
            verdict = _verdict(judge, game, played, name_of(bot), is_person)
            row = {"move": number, "turn": game.turn, "seat": game.to_move, "action": played}
            rows.append(row | {"words": game.play(played).in_review().words} | verdict)
        else:
            game.play(played)
        if on_progress:
            on_progress(number, len(replay.moves))
    return rows


def _verdict(judge: Player, game: Game, played: str, name: str, is_person: bool) -> dict[str, Any]:
    seen = for_person(game, played) if is_person else game
    best, scores, has_chances = _judge(judge, seen.position(game.to_move), played, name)
    cost, value = max(0.0, scores[best] - scores[played]) if played in scores else None, scores[best]
    if seen is not game:
        choice, odds, has_chances = _judge(judge, view_for_odds(game, seen), played, name)
        value = odds[choice]
    return {
        "value": game.variant.reward_range.reward_at(value),
        "win_chance": value if has_chances else None,
        "best": best,
        "cost": cost,
    }


def _judge(judge: Player, view: Position, played: str, name: str) -> tuple[str, dict[str, float], bool]:
    """Return the bot's choice or a sure win; the `rescaled` rewards after that, after the move played, and
    perhaps others; and whether those are win chances."""
    analysis = judge.analyse(view, among=[played])
    if analysis and (values := getattr(analysis, "values", None)):
        scores = {action: rescaled(judge.variant, each) for action, each in values.items()}
        return analysis.action, scores, analysis.win_chance is not None
    if analysis and analysis.win_chances:
        return analysis.action, analysis.win_chances, True
    if analysis and isinstance(judge.bot, NeuralBot) and analysis.value is not None:
        scores = _one_move_ahead(judge.bot, movers_view(view))
        sure_wins = (action for action in (analysis.action, *scores) if scores[action] == 1)
        return next(sure_wins, analysis.action), scores, analysis.win_chance is not None
    raise BotError(
        f"{name} gives no win chances: review with search, or with a network whose value head was "
        "trained for the game's own reward"
    )


def _one_move_ahead(bot: NeuralBot, view: View) -> dict[str, float]:
    legal, seat, totals = view.observe()[1].nonzero()[0], view.position()["seat"], []
    for seed in range(DETERMINIZATIONS):
        world = Batch.from_games([view.determinize(seed)], autoreset=False).take([0] * len(legal))
        rewards = world.step(legal)[0][:, seat]
        totals.append(
            np.where(world.is_over, rewards, np.asarray(bot.values(world.observe(seat, bot.observation))))
        )
    means = np.mean(totals, axis=0)
    return {
        name: rescaled(view.variant, mean) for name, mean in zip(view.legal_actions(), means, strict=True)
    }
