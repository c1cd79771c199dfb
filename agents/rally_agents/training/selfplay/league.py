"""All the games of a run, under each of its sets of rules, side by side as one array."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from rally_agents.bots.loading import load_player
from rally_agents.config import Config
from rally_agents.training.imitation.teacher import Teacher
from rally_agents.training.sb3.vec_env import BatchVecEnv
from rally_agents.training.selfplay.games import TrainingGames
from rally_agents.training.selfplay.pool import Pool
from rally_agents.training.selfplay.rewards import OwnReward
from rally_agents.training.selfplay.tables import Table, league_tables
from rally_env.adapters.spaces import observation_box
from rally_env.core.chance import derive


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

    def are_new(self) -> np.ndarray:
        """Which slots have a game in which no decision has been made yet."""
        return np.concatenate([part.are_new for part in self.parts])

    def ask_teacher(self, targets: np.ndarray) -> None:
        """Fill in the teacher's probabilities for each game in which the learner is to move."""
        for part, rows in self._rows_of:
            if part.teacher_seats:
                part.teacher_seats.advise(targets[rows])

    def play(
        self,
        actions: np.ndarray,
        progress_reward: float,
        fraction_done: float,
        rewards: np.ndarray,
        ended: np.ndarray,
    ) -> None:
        """Make one move in each game, and fill in `rewards` and `ended`."""
        rewards[:] = 0  # the games in a row may have had more seats before
        for part, rows in self._rows_of:
            rewards[rows, : part.batch.players], ended[rows] = part.play(
                actions[rows], progress_reward, fraction_done
            )


class League(BatchVecEnv):
    """All the games of a run, divided into one shard for each thread."""

    def __init__(self, config: Config, shards: int = 1) -> None:
        self._config, self.tables = config, league_tables(config)
        self.interface, self.variants = (
            self.tables[0].first,
            [each.first.bots_variant for each in self.tables],
        )
        self.variant = self.variants[0]
        self.players = max(each.variant.players for table in self.tables for each in table.extremes())
        named = [load_player(name, self.variant).bot for name in config.league.opponents]
        self.pool = Pool(named, config.league.past, self.variant)
        self.reward = OwnReward(config.ppo.reward) if config.ppo.reward else None
        if self.reward:
            self.reward.try_out(self.variant)
        teacher = config.imitation.teacher
        self.teacher = None if teacher is None else Teacher(teacher, self.variant)
        self._table_of: dict[TrainingGames, Table] = {}
        self.shards: list[Shard] = []
        games = 0
        for number in range(shards):
            if parts := list(self._parts_of(number, shards)):
                self.shards.append(Shard(parts, games, self.players))
                games += self.shards[-1].games
        super().__init__(
            games, observation_box(self.variant), spaces.Discrete(len(self.variant.action_names))
        )

    def deal(self, seed: int) -> None:
        self._chance = np.random.default_rng(seed)
        for part, table in self._table_of.items():
            if table.is_drawn:
                part.move_to(table.draw(self._chance))
        for number, shard in enumerate(self.shards):
            shard.deal(int(derive(seed, number)))

    def redraw(self, updates: int) -> None:
        """Give new rules to the games that are due for them. They take turns, so that few start at once."""
        drawn = [(part, table) for part, table in self._table_of.items() if table.is_drawn]
        period = self._config.league.redraw
        for number, (part, table) in enumerate(drawn):
            if updates % period == number * period // len(drawn):
                part.move_to(table.draw(self._chance))
                part.deal(int(self._chance.integers(2**63)))
                self.pool.keep_only({part.batch.variant for part in self._table_of})

    def learner_holds(self, seats: np.ndarray) -> np.ndarray:
        return np.concatenate([shard.learner_holds(seats[shard.rows]) for shard in self.shards])

    def report_to_pool(self) -> None:
        """Give the pool its results. This is done between rollouts, so that no thread's timing matters."""
        for part in self._table_of:
            for member, lead in part.results:
                self.pool.note(member, lead)
            part.results.clear()

    def reset(self) -> np.ndarray:
        """For SB3, which needs only the shape."""
        return np.zeros((self.num_envs, *self.variant.layout.shape), np.float32)

    def step_wait(self) -> Any:
        raise NotImplementedError("a step pays every seat, which VecEnv cannot express: use a shard's play()")

    def _parts_of(self, shard: int, shards: int) -> Iterator[TrainingGames]:
        config, total = self._config, sum(table.plan.share for table in self.tables)
        for table in self.tables:
            size = max(1, round(config.ppo.games * table.plan.share / total))
            share = config.league.share if table.plan.pool_share is None else table.plan.pool_share
            pool_size = round(size * share) if self.pool.bots or config.league.past else 0
            for each in table.extremes() if pool_size else ():
                self.pool.players_for(each.variant)  # refuses an opponent that cannot play there
            if self.teacher:
                for each in table.extremes():
                    self.teacher.player_for(each.variant)
            parts = shards * (math.ceil(table.plan.draws / shards) if table.is_drawn else 1)
            for number in range(shard, min(parts, size), shards):
                games, pool_games = (len(range(number, count, parts)) for count in (size, pool_size))
                batch = table.first.batch(games, skip_forced=True)
                part = TrainingGames(
                    batch, self.pool, pool_games, self.reward, config.ppo.standstill_cost, self.teacher
                )
                self._table_of[part] = table
                yield part
