"""Threads, on a small game. The tests on the built-in games are slow, since those take long to compile."""

import copy

import numpy as np

from rally_env import Batch


def test_threads_play_the_same_games_and_so_does_a_copy(example):
    example("kuhn_poker")
    alone, shared = Batch("kuhn", 700), Batch("kuhn", 700, threads=2)
    for _ in range(10):
        assert np.array_equal(alone.step(alone.random_actions())[0], shared.step(shared.random_actions())[0])
        assert np.array_equal(alone.observations, shared.observations)
        shared = copy.deepcopy(shared)
