"""The engines under uniformly random legal play. A decision is a step with its mask and observation."""

import random
import time
from collections.abc import Iterator
from typing import Any

import pettingzoo
import pyspiel

from benchmarks.timing import Row, Stopwatch, Work
from rally_env import GAMES, Batch

CRAZY_EIGHTS = "OpenSpiel crazy_eights"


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
    cpu, usual = time.process_time, {game: batch_work(game) for game in GAMES}
    for game, work in usual.items():
        yield watch.compare(f"Batch, {game}", work, CRAZY_EIGHTS, crazy_eights_work(), 20, cpu)
    for game, work in usual.items():
        yield watch.compare(
            f"Batch, {game}, 4 players", batch_work(game, players=4), "2 players", work, 0.5, cpu
        )
    crowded = batch_work("rabbit", random_obstacles=4)
    yield watch.compare("Batch, rabbit, 4 obstacles", crowded, "open water", usual["rabbit"], 0.5, cpu)
    for game, work in usual.items():
        yield watch.compare(
            f"Batch, {game}, 16,384 games", batch_work(game, 16_384), "1,024", work, clock=cpu
        )


def threads(watch: Stopwatch) -> Iterator[Row]:
    for game in GAMES:
        for games in (1024, 16_384):
            two, one = batch_work(game, games, threads=2), batch_work(game, games)
            yield watch.compare(f"Batch, {game}, {games:,} games, 2 threads", two, "1 thread", one, 1.7)


def aec(watch: Stopwatch) -> Iterator[Row]:
    peer = aec_work("classic/connect_four-v3")
    for game in GAMES:
        yield watch.compare(
            f"AEC, {game}", aec_work(f"rally/{game}-v0"), "PettingZoo connect_four_v3", peer, 10
        )
