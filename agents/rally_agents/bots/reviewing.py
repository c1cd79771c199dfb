"""A bot's opinion of a recorded game: the win chances, and the moves that cost most."""

from collections.abc import Callable, Container
from itertools import pairwise
from typing import Any

import numpy as np

from rally_agents.bots.base import BotError, movers_view, win_chance
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.player import Player
from rally_env import Batch, Game, Replay, View

DETERMINIZATIONS = 32


def review(
    replay: Replay,
    bot: Any = "search",
    on_progress: Callable[[int, int], None] | None = None,
    moves: Container[int] | None = None,
) -> list[dict[str, Any]]:
    """Judge each decision of a game by what its mover knew, so that luck is no one's mistake.

    Args:
        replay: The game.
        bot: `search`, or a network with a value head, which looks one move ahead.
        on_progress: Gets the moves judged and their total.
        moves: The numbers of those to judge, from 1; by default all.

    Returns:
        A row for each move that had an alternative, with its number from 1 as `move`, its `turn`, `seat`,
        `action` and `words`, the mover's `win_chance` before it, the bot's `best` action, and the `cost`:
        how much less win chance the move left than that. A move with no number, such as Rabbit's
        `stone:x:y`, has a cost of None.

    Raises:
        BotError: The bot gives no win chances, or cannot play under these rules.
    """
    games, rows = [game.copy() for game in replay.games()], []
    judge = load_player(bot, games[0].variant)
    for number, (game, after) in enumerate(pairwise(games), start=1):
        if (moves is None or number in moves) and len(game.legal_actions()) > 1:
            played = after.moves[-1]
            best, chances = _judge(judge, game, played, name_of(bot))
            rows.append(
                {
                    "move": number,
                    "turn": game.turn,
                    "seat": game.to_move,
                    "action": played,
                    "words": after.history()[-1].words,
                    "win_chance": chances[best],
                    "best": best,
                    "cost": max(0.0, chances[best] - chances[played]) if played in chances else None,
                }
            )
        if on_progress:
            on_progress(number, len(replay.moves))
    return rows


def _judge(judge: Player, game: Game, played: str, name: str) -> tuple[str, dict[str, float]]:
    """The bot's choice or a sure win, and the win chances after that, the move played, and perhaps others."""
    position = game.position(game.to_move)
    analysis = judge.analyse(position, among=[played])
    if analysis and analysis.win_chances:
        return analysis.action, analysis.win_chances
    if analysis and isinstance(judge.bot, NeuralBot) and analysis.win_chance is not None:
        chances = _one_move_ahead(judge.bot, movers_view(position))
        sure_wins = (name for name in (analysis.action, *chances) if chances[name] == 1)
        return next(sure_wins, analysis.action), chances
    raise BotError(
        f"{name} gives no win chances: review with search, or with a network that has a value head"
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
        name: win_chance(view.variant, mean) for name, mean in zip(view.legal_actions(), means, strict=True)
    }
