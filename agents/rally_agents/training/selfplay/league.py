"""All the games of a rank, under each of its sets of rules, side by side as one array."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rally_agents.bots.loading import load_player
from rally_agents.config import Config
from rally_agents.training.imitation.teacher import Teacher
from rally_agents.training.selfplay.games import Played, TrainingGames
from rally_agents.training.selfplay.pool import Pool
from rally_agents.training.selfplay.rewards import OwnReward
from rally_agents.training.selfplay.tables import Table, league_tables
from rally_env.core.chance import derive
from rally_env.core.payoffs import reward_scale


class Part(NamedTuple):
    """The games under one draw of a table's rules, and their rows in the league's arrays."""

    games: TrainingGames
    table: Table
    rows: slice


class League:
    """Divides about so many `games` among a config's tables. Arrays by seat are as wide as the widest."""

    def __init__(self, config: Config, games: int) -> None:
        tables, self._redraw = league_tables(config), config.league.redraw
        self.interface, self.variants = tables[0].first, [each.first.variant for each in tables]
        self.variant = self.variants[0]
        self.players = max(each.variant.players for table in tables for each in table.extremes())
        named = [load_player(name, self.variant).bot for name in config.league.opponents]
        self.pool = Pool(named, config.league.early or 0, config.league.past, self.interface)
        reward = OwnReward(config.ppo.reward, self.variant) if config.ppo.reward else None
        teacher = config.imitation.teacher
        self.teacher = None if teacher is None else Teacher(teacher, self.variant)
        scale = reward_scale(self.variant)
        self.games, self.parts = 0, list[Part]()
        for table in tables:
            size = max(1, round(games * table.plan.share / sum(each.plan.share for each in tables)))
            ppo = table.plan.ppo_here(config.ppo)
            for count, pool_games in self._draws_of(table, size, config):
                batch = table.first.batch(count, skip_forced=True)
                playing = TrainingGames(batch, ppo, self.pool, pool_games, reward, self.teacher, scale)
                self.parts.append(Part(playing, table, slice(self.games, self.games + count)))
                self.games += count

    def deal(self, seed: int) -> None:
        self._chance = np.random.default_rng(seed)
        for number, (games, table, _) in enumerate(self.parts):
            if table.is_drawn:
                games.move_to(table.draw(self._chance))
            games.deal(int(derive(int(derive(seed, 0)), number)))

    def redraw(self, updates: int) -> None:
        """Give new rules to the games that are due for them. They take turns, so that few start at once."""
        drawn = [part for part in self.parts if part.table.is_drawn]
        for number, (games, table, _) in enumerate(drawn):
            if updates % self._redraw == number * self._redraw // len(drawn):
                games.move_to(table.draw(self._chance))
                games.deal(int(self._chance.integers(2**63)))
                self.pool.keep_only({part.games.batch.variant for part in self.parts})

    def look(self, observations: np.ndarray, masks: np.ndarray, seats: np.ndarray) -> None:
        """Fill in what each game's mover sees and may do, and its seat."""
        for games, _, rows in self.parts:
            batch = games.batch
            observations[rows], masks[rows], seats[rows] = batch.observations, batch.masks, batch.to_move

    def observe(self, seats: np.ndarray, observations: np.ndarray) -> np.ndarray:
        """Fill in what the given seat of each game sees, and return which games have such a seat."""
        has_seat = np.empty(self.games, bool)
        for games, _, rows in self.parts:
            batch = games.batch
            has_seat[rows] = batch.has_seat(seats[rows])
            if has_seat[rows].any():
                observations[rows] = batch.observe(seats[rows] % batch.players)
        return has_seat

    def are_self_play(self) -> np.ndarray:
        """Which games have the learner in every seat."""
        return np.concatenate([np.arange(len(games.batch)) >= games.pool_games for games, _, _ in self.parts])

    def learner_holds(self, seats: np.ndarray) -> np.ndarray:
        return np.concatenate([games.learner_holds(seats[rows]) for games, _, rows in self.parts])

    def are_new(self) -> np.ndarray:
        """Which slots have a game in which no decision has been made yet."""
        return np.concatenate([part.games.are_new for part in self.parts])

    def ask_teacher(self, targets: np.ndarray) -> None:
        """Fill in the teacher's probabilities for each game in which the learner is to move."""
        for games, _, rows in self.parts:
            if games.teacher_seats:
                games.teacher_seats.advise(targets[rows])

    def play(self, actions: np.ndarray, fraction_done: float) -> Iterator[tuple[slice, Played]]:
        """Make one move in each game. Yields each part's rows, and what the move has brought there."""
        for games, _, rows in self.parts:
            yield rows, games.play(actions[rows], fraction_done)

    def _draws_of(self, table: Table, size: int, config: Config) -> Iterator[tuple[int, int]]:
        """Yield, for each draw of a table's rules, how many games it gets, and how many of them the pool."""
        share = config.league.share if table.plan.pool_share is None else table.plan.pool_share
        pool_size = round(size * share) if self.pool.bots or config.league.early or config.league.past else 0
        for each in table.extremes():  # so that a bot that cannot play there is refused now
            if pool_size:
                self.pool.players_for(each.variant)
            if self.teacher:
                self.teacher.player_for(each.variant)
        draws = table.plan.draws if table.is_drawn else 1
        for number in range(min(draws, size)):
            yield len(range(number, size, draws)), len(range(number, pool_size, draws))
