"""All of a run's tables, side by side as one array of games."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rally_agents.bots.botfile import first_difference
from rally_agents.bots.loading import bot_for
from rally_agents.config import Config, TableConfig
from rally_agents.training.pool import Pool
from rally_agents.training.table import Outcome, Table
from rally_agents.training.vec_env import BatchVecEnv
from rally_env import Batch, RallyError, Variant
from rally_env.chance import derive
from rally_env.registry import find_engine
from rally_env.spaces import observation_box


class League(BatchVecEnv):
    """Arrays by seat are as wide as the largest table; a smaller one's extra seats are nobody's."""

    def __init__(self, config: Config) -> None:
        self.variants = table_variants(config)
        self.variant, self.players = self.variants[0], max(variant.players for variant in self.variants)
        named = [bot_for(self.variant, name) for name in config.league.opponents]
        for variant in self.variants:
            for bot in named:
                bot_for(variant, bot)
        self.pool = Pool(named, config.league.past)
        plans = config.league.tables or (TableConfig(),)
        total = sum(plan.share for plan in plans)
        sizes = [max(1, round(config.ppo.games * plan.share / total)) for plan in plans]
        self.tables = []
        for variant, plan, size in zip(self.variants, plans, sizes, strict=True):
            share = config.league.share if plan.pool_share is None else plan.pool_share
            pool_games = round(size * share) if named or config.league.past else 0
            self.tables.append(Table(Batch(variant, size), self.pool, pool_games))
        self._rows = [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
        super().__init__(
            sum(sizes), observation_box(self.variant), spaces.Discrete(len(self.variant.action_names))
        )

    def deal(self, seed: int) -> None:
        for number, table in enumerate(self.tables):
            table.deal(int(derive(seed, number)))

    def look(self, observations: np.ndarray, masks: np.ndarray, seats: np.ndarray) -> None:
        """Fill in what each game's mover sees and may do, and its seat."""
        for table, rows in zip(self.tables, self._rows, strict=True):
            batch = table.batch
            observations[rows], masks[rows], seats[rows] = batch.observations, batch.masks, batch.to_move

    def observe(self, seats: np.ndarray) -> np.ndarray:
        tables = zip(self.tables, self._rows, strict=True)
        return np.concatenate(
            [table.batch.observe(seats[rows] % table.batch.players) for table, rows in tables]
        )

    def learner_holds(self, seats: np.ndarray) -> np.ndarray:
        holds = np.zeros((self.num_envs, self.players), bool)
        for table, rows in zip(self.tables, self._rows, strict=True):
            holds[rows, : table.batch.players] = table.learner_seats
        return holds[np.arange(self.num_envs), seats]

    def play(self, actions: np.ndarray, progress_reward: float) -> Outcome:
        rewards, ended = np.zeros((self.num_envs, self.players)), np.zeros(self.num_envs, bool)
        for table, rows in zip(self.tables, self._rows, strict=True):
            rewards[rows, : table.batch.players], ended[rows] = table.play(actions[rows], progress_reward)
        return Outcome(rewards, ended)

    def reset(self) -> np.ndarray:
        return np.concatenate([table.batch.observations for table in self.tables])

    def step_wait(self) -> Any:
        raise NotImplementedError("a step pays every seat, which VecEnv cannot express: use play()")


def table_variants(config: Config) -> list[Variant]:
    """The rules of each table. One network must fit them all."""
    changes = [table.rules for table in config.league.tables] or [{}]
    engine = find_engine(config.game)
    first, *others = (engine.variant({**config.rules, **change}) for change in changes)
    for number, other in enumerate(others, start=1):
        if difference := first_difference(other.layout.description, list(other.action_names), first):
            raise RallyError(f"league.tables[{number}] cannot share a network with the first: {difference}")
    return [first, *others]
