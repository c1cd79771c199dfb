"""All of a run's tables, side by side as one array of games."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from rally_agents.bots.loading import bot_for
from rally_agents.bots.networks.botfile import first_difference
from rally_agents.config import Config, TableConfig
from rally_agents.training.sb3.vec_env import BatchVecEnv
from rally_agents.training.selfplay.games import TrainingGames
from rally_agents.training.selfplay.pool import Pool
from rally_agents.training.selfplay.rewards import OwnReward
from rally_env import Batch, RallyError, Variant
from rally_env.adapters.spaces import observation_box
from rally_env.core.chance import derive
from rally_env.core.registry import find_engine


class Shard:
    """One thread's share of every table. Arrays by seat are as wide as the largest table; a smaller one's
    extra seats are nobody's."""

    def __init__(self, tables: list[TrainingGames], first_row: int, players: int) -> None:
        self.tables, self.players = tables, players
        ends = np.cumsum([len(table.batch) for table in tables]).tolist()
        self._parts = [
            (table, slice(end - len(table.batch), end)) for table, end in zip(tables, ends, strict=True)
        ]
        self.games, self.rows = ends[-1], slice(first_row, first_row + ends[-1])

    def deal(self, seed: int) -> None:
        self.chance = np.random.default_rng(seed)
        for number, table in enumerate(self.tables):
            table.deal(int(derive(seed, number)))

    def look(self, observations: np.ndarray, masks: np.ndarray, seats: np.ndarray) -> None:
        """Fill in what each game's mover sees and may do, and its seat."""
        for table, rows in self._parts:
            batch = table.batch
            observations[rows], masks[rows], seats[rows] = batch.observations, batch.masks, batch.to_move

    def observe(self, seats: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [table.batch.observe(seats[rows] % table.batch.players) for table, rows in self._parts]
        )

    def learner_holds(self, seats: np.ndarray) -> np.ndarray:
        return np.concatenate([table.learner_holds(seats[rows]) for table, rows in self._parts])

    def play(
        self,
        actions: np.ndarray,
        progress_reward: float,
        fraction_done: float,
        rewards: np.ndarray,
        ended: np.ndarray,
    ) -> None:
        """Fill in `rewards` and `ended`."""
        for table, rows in self._parts:
            rewards[rows, : table.batch.players], ended[rows] = table.play(
                actions[rows], progress_reward, fraction_done
            )


class League(BatchVecEnv):
    def __init__(self, config: Config, shards: int = 1) -> None:
        self.variants = table_variants(config)
        self.variant, self.players = self.variants[0], max(variant.players for variant in self.variants)
        named = [bot_for(self.variant, name) for name in config.league.opponents]
        for variant in self.variants:
            for bot in named:
                bot_for(variant, bot)
        self.pool = Pool(named, config.league.past, self.variant)
        self.reward = OwnReward(config.ppo.reward) if config.ppo.reward else None
        if self.reward:
            self.reward.try_out(self.variant)
        self.shards: list[Shard] = []
        games = 0
        for number in range(shards):
            if tables := list(self._tables(config, number, shards)):
                self.shards.append(Shard(tables, games, self.players))
                games += self.shards[-1].games
        super().__init__(
            games, observation_box(self.variant), spaces.Discrete(len(self.variant.action_names))
        )

    def deal(self, seed: int) -> None:
        for number, shard in enumerate(self.shards):
            shard.deal(int(derive(seed, number)))

    def learner_holds(self, seats: np.ndarray) -> np.ndarray:
        return np.concatenate([shard.learner_holds(seats[shard.rows]) for shard in self.shards])

    def report_to_pool(self) -> None:
        """Between rollouts, and in a fixed order, so that no thread's timing changes a run."""
        for table in (table for shard in self.shards for table in shard.tables):
            for member, lead in table.results:
                self.pool.note(member, lead)
            table.results.clear()

    def reset(self) -> np.ndarray:
        return np.concatenate([table.batch.observations for shard in self.shards for table in shard.tables])

    def step_wait(self) -> Any:
        raise NotImplementedError("a step pays every seat, which VecEnv cannot express: use a shard's play()")

    def _tables(self, config: Config, shard: int, shards: int) -> Iterator[TrainingGames]:
        plans, has_pool = config.league.tables or (TableConfig(),), self.pool.bots or config.league.past
        total = sum(plan.share for plan in plans)
        for variant, plan in zip(self.variants, plans, strict=True):
            size = max(1, round(config.ppo.games * plan.share / total))
            share = config.league.share if plan.pool_share is None else plan.pool_share
            games, pool_games = (len(range(shard, count, shards)) for count in (size, round(size * share)))
            if games:
                batch = Batch(variant, games, skip_forced=True)
                yield TrainingGames(
                    batch, self.pool, pool_games if has_pool else 0, self.reward, config.ppo.standstill_cost
                )


def table_variants(config: Config) -> list[Variant]:
    """The rules of each table. One network must fit them all."""
    changes = [table.rules for table in config.league.tables] or [{}]
    engine = find_engine(config.game)
    first, *others = (
        engine.variant({**config.rules, **change}).observing(config.observation) for change in changes
    )
    for number, other in enumerate(others, start=1):
        if difference := first_difference(other.layout.description, list(other.action_names), first):
            raise RallyError(f"league.tables[{number}] cannot share a network with the first: {difference}")
    return [first, *others]
