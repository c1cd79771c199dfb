"""All the games of a run, under each of its sets of rules, side by side as one array."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from rally_agents.bots.loading import load_player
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
    """One thread's share of the games. Arrays by seat are as wide as the games with the most seats."""

    def __init__(self, parts: list[TrainingGames], first_row: int, players: int) -> None:
        self.parts, self.players = parts, players
        ends = np.cumsum([len(part.batch) for part in parts]).tolist()
        self._rows_of = [
            (part, slice(end - len(part.batch), end)) for part, end in zip(parts, ends, strict=True)
        ]
        self.games, self.rows = ends[-1], slice(first_row, first_row + ends[-1])

    def deal(self, seed: int) -> None:
        self.chance = np.random.default_rng(seed)
        for number, part in enumerate(self.parts):
            part.deal(int(derive(seed, number)))

    def look(self, observations: np.ndarray, masks: np.ndarray, seats: np.ndarray) -> None:
        """Fill in what each game's mover sees and may do, and its seat."""
        for part, rows in self._rows_of:
            batch = part.batch
            observations[rows], masks[rows], seats[rows] = batch.observations, batch.masks, batch.to_move

    def observe(self, seats: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [part.batch.observe(seats[rows] % part.batch.players) for part, rows in self._rows_of]
        )

    def learner_holds(self, seats: np.ndarray) -> np.ndarray:
        return np.concatenate([part.learner_holds(seats[rows]) for part, rows in self._rows_of])

    def play(
        self,
        actions: np.ndarray,
        progress_reward: float,
        fraction_done: float,
        rewards: np.ndarray,
        ended: np.ndarray,
    ) -> None:
        """Make one move in each game, and fill in `rewards` and `ended`."""
        for part, rows in self._rows_of:
            rewards[rows, : part.batch.players], ended[rows] = part.play(
                actions[rows], progress_reward, fraction_done
            )


class League(BatchVecEnv):
    """All the games of a run, divided into one shard for each thread."""

    def __init__(self, config: Config, shards: int = 1) -> None:
        self.variants = league_variants(config)
        self.variant, self.players = self.variants[0], max(variant.players for variant in self.variants)
        named = [load_player(name, self.variant).bot for name in config.league.opponents]
        self.pool = Pool(named, config.league.past, self.variant)
        self.reward = OwnReward(config.ppo.reward) if config.ppo.reward else None
        if self.reward:
            self.reward.try_out(self.variant)
        self.shards: list[Shard] = []
        games = 0
        for number in range(shards):
            if parts := list(self._parts_of(config, number, shards)):
                self.shards.append(Shard(parts, games, self.players))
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
        """Give the pool its results. This is done between rollouts, so that no thread's timing matters."""
        for part in (part for shard in self.shards for part in shard.parts):
            for member, lead in part.results:
                self.pool.note(member, lead)
            part.results.clear()

    def reset(self) -> np.ndarray:
        return np.concatenate([part.batch.observations for shard in self.shards for part in shard.parts])

    def step_wait(self) -> Any:
        raise NotImplementedError("a step pays every seat, which VecEnv cannot express: use a shard's play()")

    def _parts_of(self, config: Config, shard: int, shards: int) -> Iterator[TrainingGames]:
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


def league_variants(config: Config) -> list[Variant]:
    """The rules of each of `league.tables`. One network must fit them all."""
    changes = [table.rules for table in config.league.tables] or [{}]
    engine = find_engine(config.game)
    first, *others = (
        engine.variant({**config.rules, **change}).observing(config.observation) for change in changes
    )
    for number, other in enumerate(others, start=1):
        if difference := first_difference(other.layout.description, list(other.action_names), first):
            raise RallyError(f"league.tables[{number}] cannot share a network with the first: {difference}")
    return [first, *others]
