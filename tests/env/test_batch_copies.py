"""However a batch is copied, the copy has all that the original has, and shares nothing with it."""

import copy
import pickle

import numpy as np
import pytest

from rally_env import Batch
from tests.helpers import finish

COPIERS = {
    "take": lambda batch: batch.take(range(len(batch))),
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda batch: pickle.loads(pickle.dumps(batch)),
    "pickle of a take": lambda batch: pickle.loads(pickle.dumps(batch.take(range(len(batch))))),
    "from_games": lambda batch: Batch.from_games([batch.take([0]), batch.take(range(1, len(batch)))]),
}


def finals(batch):
    counts = {name: each.tolist() for name, each in batch.counts(final=True).items()}
    return batch.final_observations.tolist(), batch.progress(final=True).tolist(), counts


def everything(batch):
    shown = batch.observations, batch.masks, batch.to_move, batch.turns, batch.is_over
    return [each.tolist() for each in shown], finals(batch), batch.skip_forced


def partly_finished(name, **options):
    """Some of its slots have finished a game, and the last one has not."""
    batch = Batch(name, 6, max_rounds=3, **options)
    while batch.final_observations.any(axis=(1, 2)).sum() < 3:
        batch.step(batch.random_actions(), where=np.arange(6) < 5)
    return batch


@pytest.mark.parametrize("how", COPIERS)
def test_a_copy_is_whole_and_independent(name, how):
    batch = partly_finished(name, skip_forced=True)
    before, twin = everything(batch), COPIERS[how](batch)
    assert everything(twin) == before
    for _ in range(20):
        twin.step(twin.random_actions())
    assert everything(batch) == before != everything(twin)


def test_a_copy_that_is_stepped_before_it_is_looked_at_has_old_and_new_finals(name):
    batch = partly_finished(name)
    twin, ended = copy.copy(batch), False
    while not ended:
        twin.step(twin.random_actions())
        ended = np.any(batch.step(batch.random_actions())[1:])
    assert everything(twin) == everything(batch)


def test_a_finished_game_that_is_copied_in_brings_its_finals(name):
    finish(batch := Batch(name, 2, max_rounds=3, autoreset=False))
    assert finals(Batch.from_games([batch.game(0), batch.game(1)])) == finals(batch)
    other = Batch(batch.variant, 2, seed=1, autoreset=False)
    other.put([0, 1], batch)
    assert finals(other) == finals(batch)
    other.put(0, Batch(batch.variant, 1))
    assert finals(other) == finals(batch), "a running game leaves the slot's last finished one alone"


def test_finals_are_of_the_copys_own_kind_of_observation(name):
    finish(batch := Batch(name, 2, max_rounds=3, autoreset=False))
    raw = Batch.from_games([batch], observation="raw")
    assert np.array_equal(raw.final_observations[:, 1], batch.observe(1, "raw"))


def test_a_determinization_keeps_earlier_finals_and_does_not_show_a_finished_games_secrets(name):
    batch = partly_finished(name, skip_forced=True)
    guess = batch.determinize()
    assert (finals(guess), guess.skip_forced) == (finals(batch), True)
    finish(batch := Batch(name, 2, max_rounds=3, autoreset=False))
    guess = batch.determinize()
    for seat in range(2):
        assert np.array_equal(guess.final_observations[:, seat], guess.observe(seat))
    assert not np.array_equal(guess.final_observations, batch.final_observations)
