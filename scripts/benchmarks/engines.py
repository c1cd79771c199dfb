"""The engines under uniformly random legal play. A decision is a step with its mask and observation."""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import pettingzoo
import pyspiel

from benchmarks.timing import Processes, Row, Stopwatch, Work, workers
from rally_env import GAMES, Batch, variant

CRAZY_EIGHTS = "OpenSpiel crazy_eights, stepped from Python"


def batch_work(game: str, games: int = 1024, **options: Any) -> Work:
    batch = Batch(game, games, **options)

    def work() -> int:
        batch.step(batch.random_actions())
        return games

    for _ in range(1000):  # into the thick of the games: the first turns are cheaper
        work()
    return work


def crazy_eights_work() -> Work:
    game, chance = pyspiel.load_game("crazy_eights", {"players": 2}), random.Random(0)

    def work() -> int:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                outcomes, weights = zip(*state.chance_outcomes(), strict=True)
                state.apply_action(chance.choices(outcomes, weights)[0])
            else:
                state.observation_tensor()
                state.apply_action(chance.choice(state.legal_actions()))
                decisions += 1
        return decisions

    return work


def aec_work(name: str) -> Work:
    env = pettingzoo.make("aec", name)

    def work() -> int:
        env.reset()
        decisions = 0
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            over = terminated or truncated
            env.step(None if over else env.action_space(agent).sample(observation["action_mask"]))
            decisions += not over
        return decisions

    return work


def batches(watch: Stopwatch) -> Iterator[Row]:
    watch = replace(watch, clock=time.process_time)
    for game in GAMES:
        yield watch.compare(f"Batch, {game}", batch_work(game), CRAZY_EIGHTS, crazy_eights_work())


def options(watch: Stopwatch) -> Iterator[Row]:
    watch, usual = replace(watch, clock=time.process_time), {game: batch_work(game) for game in GAMES}
    for game, work in usual.items():
        yield watch.compare(f"Batch, {game}, 4 players", batch_work(game, players=4), "2 players", work)
        yield watch.compare(f"Batch, {game}, 16,384 games", batch_work(game, 16_384), "1,024", work)
    crowded = batch_work("rabbit", random_obstacles=4)
    yield watch.compare("Batch, rabbit, 4 obstacles", crowded, "open water", usual["rabbit"])


def threads(watch: Stopwatch) -> Iterator[Row]:
    """Both sides play as many games in all."""
    for game in GAMES:
        for games in (1024, 16_384):
            with ExitStack() as stack:
                apart = Processes(workers(stack), batch_work, (game, games // 2))
                what = f"Batch, {game}, {games:,} games, 2 threads"
                yield watch.compare(what, batch_work(game, games, threads=2), "2 processes", apart)


def aec(watch: Stopwatch) -> Iterator[Row]:
    peer = aec_work("classic/connect_four-v3")
    for game in GAMES:
        ours = aec_work(f"rally/{game}-v{variant(game).engine.version}")
        yield watch.compare(f"AEC, {game}", ours, "PettingZoo connect_four_v3", peer)
