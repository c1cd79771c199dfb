"""Each seat's chance of winning at the start of each turn, fitted to how the games ended.

The inputs are each seat's progress, and two opinions from the start of its latest turn: the bot's value, if
it is a network, and a linear function of the seat's observation, learnt from the other half of the games.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from rally_agents.bots.player import Player
from rally_env import Batch
from rally_env.core.engine import FEATURES

_SURE = 0.02
"""No value is taken for surer than this, so that its logit stays finite."""
_RIDGE, _PRIOR_GAMES = 0.02, 0.05


class _Turns(NamedTuple):
    """The turns that began in one step."""

    slots: np.ndarray
    movers: np.ndarray
    progress: np.ndarray
    seen: np.ndarray
    values: np.ndarray  # from 0 to 1


class WinChances:
    def __init__(self, batch: Batch, player: Player) -> None:
        bot = player.network
        self._judge = bot if bot and bot.network.has_value and not bot.has_memory else None
        self._batch, self._turns = batch, list[_Turns]()

    def note(self, slots: np.ndarray) -> None:
        """A turn begins in each of these games."""
        batch, judge = self._batch, self._judge
        seen, values = batch.observe(None, FEATURES, slots), np.full(len(slots), 0.5)
        if judge:
            rewards = judge.heads(batch.observe(None, judge.observation, slots))[1]
            values = batch.variant.reward_range.share_of(rewards)
        self._turns.append(_Turns(slots, batch.to_move[slots], batch.progress()[slots], seen, values))

    def of_each_game(self, wins: np.ndarray) -> list[np.ndarray]:
        """From games × seats of shares of the win: each game's turns × seats, with its result at the end."""
        if not self._turns:
            return list(wins[:, None])
        slots, movers, progress, seen, values = map(np.concatenate, zip(*self._turns, strict=True))
        turns = np.bincount(slots, minlength=len(wins))
        weights = 1 / turns[slots]  # so that a long game counts as one
        opinions = np.column_stack(
            [values, _learnt_values(seen, wins[slots, movers], weights, slots % 2 == 0)]
        )
        inputs = self._inputs(special.logit(opinions.clip(_SURE, 1 - _SURE)), movers, progress)
        chances = _fitted(inputs, wins[slots], weights)[slots.argsort(kind="stable")]
        return [np.vstack(game) for game in zip(np.split(chances, turns.cumsum()[:-1]), wins, strict=True)]

    def _inputs(self, opinions: np.ndarray, movers: np.ndarray, progress: np.ndarray) -> np.ndarray:
        """Turns × seats × inputs. The mover's opinions are fresh, so they get slopes of their own."""
        opinions, seats = opinions - opinions.mean(axis=0), np.eye(self._batch.players)
        latest, rows, start = np.zeros((len(self._batch), len(seats), opinions.shape[1])), [], 0
        for each in self._turns:
            latest[each.slots, each.movers] = opinions[start : (start := start + len(each.slots))]
            rows.append(latest[each.slots])
        known, is_mover = np.concatenate(rows), seats[movers, :, None]
        late = progress * progress.max(axis=1, keepdims=True)
        places = np.broadcast_to(seats, (len(known), *seats.shape))
        return np.dstack([known, known * is_mover, is_mover, 10 * progress, 10 * late, places])


def _learnt_values(seen: np.ndarray, wins: np.ndarray, weights: np.ndarray, half: np.ndarray) -> np.ndarray:
    """Ridge regression. Each half of the games is judged by the other, so no game foretells its own end."""
    seen = seen.reshape(len(seen), -1)
    seen, values = (seen - seen.mean(axis=0)) / (seen.std(axis=0) + 1e-3), np.full(len(seen), wins.mean())
    for known in (half, ~half):
        weighted = seen[known].T * weights[known].astype(np.float32)
        ridge = (1 + _RIDGE * weights.sum()) * np.eye(len(weighted))
        slopes = np.linalg.solve(weighted @ seen[known] + ridge, weighted @ (wins[known] - wins.mean()))
        values[~known] += seen[~known] @ slopes
    return values


def _fitted(inputs: np.ndarray, wins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A softmax over the seats, of the linear function of their inputs that best foretells the wins."""

    def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(inputs @ slopes, axis=1)
        gradient = np.tensordot((np.exp(logs) - wins) * weights[:, None], inputs, 2)
        cost = -weights @ (wins * logs).sum(axis=1)
        return cost + _PRIOR_GAMES * slopes @ slopes / 2, gradient + _PRIOR_GAMES * slopes

    best = optimize.minimize(loss, np.zeros(inputs.shape[2]), jac=True, method="L-BFGS-B", tol=1e-6)
    return special.softmax(inputs @ best.x, axis=1)
