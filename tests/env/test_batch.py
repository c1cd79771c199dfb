import copy
import pickle

import numpy as np
import pytest

import rally_env
from rally_env import Batch, Game, IllegalAction, RallyError
from rally_env.core.kernels import FEW_ACTIONS, nth_legal
from tests.helpers import finish, played


def positions(batch):
    return [batch.game(index).position() for index in range(len(batch))]


def run(batch, steps):
    for _ in range(steps):
        batch.step(batch.random_actions())
    return batch


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_slot_plays_the_games_that_game_does(name, players):
    rules = {"players": players, "max_rounds": 25} | {"machbox": {"length": 10}}.get(name, {"distance": 40})
    batch, game, number = Batch(name, 3, seed=4, **rules), rally_env.new_game(name, 4, **rules), 0
    while number < 6:
        assert batch.to_move[0] == game.to_move
        assert np.array_equal(batch.observations[0], game.observation(game.to_move))
        assert np.array_equal(batch.observe([1, 0, 0])[0], game.observation(1))
        assert np.array_equal(batch.masks[0], game.action_mask())
        actions = batch.random_actions()
        rewards, terminated, truncated = batch.step(actions)
        game.play(actions[0])
        assert list(rewards[0]) == game.rewards
        assert (terminated[0], truncated[0]) == (game.is_over and not game.is_cut_off, game.is_cut_off)
        if game.is_over:
            assert np.array_equal(batch.final_observations[0], [game.observation(s) for s in range(players)])
            number += 1
            game = Game.deal(game.variant, 4, number)


@pytest.mark.slow
def test_games_depend_on_neither_batch_size_nor_threads(name):
    small, large = run(Batch(name, 5, max_rounds=9), 300), run(Batch(name, 700, threads=3, max_rounds=9), 300)
    assert positions(small) == positions(large)[:5]
    assert np.array_equal(large.observations, run(Batch(name, 700, max_rounds=9), 300).observations)


def test_chosen_deals_are_those_of_game(name):
    table, seeds, numbers = rally_env.variant(name), [0, 2**64 - 1, 0], [0, 5, 2**40]
    games = [rally_env.Game.deal(table, *source) for source in zip(seeds, numbers, strict=True)]
    assert positions(Batch.deal(table, seeds, numbers)) == [game.position() for game in games]


def test_drawing_random_actions_leaves_the_games_alone(name):
    batch, twin = Batch(name, 8), Batch(name, 8)
    for _ in range(100):
        actions = batch.random_actions()
        batch.step(actions)
        twin.step(actions)
    assert positions(batch) == positions(twin)


def test_random_actions_are_uniform(name):
    batch = Batch.from_games([rally_env.new_game(name)] * 20_000)
    shares = np.bincount(batch.random_actions(), minlength=batch.masks.shape[1]) / len(batch)
    assert shares == pytest.approx(batch.masks[0] / batch.masks[0].sum(), abs=0.01)


@pytest.mark.parametrize("bad", ["masked", -1, 10**6])
def test_one_illegal_action_changes_no_game(name, bad):
    batch = Batch(name, 4)
    before, actions = positions(batch), batch.random_actions()
    actions[2] = batch.masks[2].argmin() if bad == "masked" else bad
    with pytest.raises(IllegalAction, match="game 2"):
        batch.step(actions)
    assert positions(batch) == before


@pytest.mark.parametrize(
    "misuse",
    [
        lambda batch: batch.step([0, 0]),
        lambda batch: batch.step(np.zeros(4)),
        lambda batch: batch.step(np.full(4, 2**64 - 1, np.uint64)),
        lambda batch: batch.step(batch.random_actions(), where=[0, 1, 2, 3]),
        lambda batch: batch.reset(where=[True]),
        lambda batch: batch.reset(seed=-1),
        lambda batch: batch.observe(2),
        lambda batch: batch.observe([0, 0, 0, -1]),
        lambda batch: batch.game(4),
        lambda _: Batch("machbox", 0),
        lambda _: Batch("machbox", threads=0),
        lambda _: Batch.from_games([]),
        lambda _: Batch.from_games([rally_env.new_game("machbox", players=n) for n in (2, 3)]),
    ],
)
def test_misuse_is_refused(misuse):
    batch = Batch("machbox", 4)
    with pytest.raises(RallyError):
        misuse(batch)
    assert positions(batch) == positions(Batch("machbox", 4))


def test_where_leaves_the_other_games_alone(name):
    batch, where = Batch(name, 3), np.array([True, False, True])
    start = positions(batch)
    batch.step(np.where(where, batch.random_actions(), -7), where=where)
    assert [a != b for a, b in zip(positions(batch), start, strict=True)] == list(where)
    moved = positions(batch)
    batch.reset(seed=0, where=[True, False, False])
    assert positions(batch) == [start[0], start[1], moved[2]]


def test_reset_deals_each_slots_next_game(name):
    batch = run(Batch(name, 2, seed=3), 3)
    batch.reset()
    assert positions(batch)[0] == Game.deal(batch.variant, 3, 1).position()


def test_without_autoreset_a_finished_game_stays_and_is_paid_once(name):
    batch = Batch(name, 20, autoreset=False)
    total = finish(batch)
    assert total.tolist() == [batch.game(index).rewards for index in range(20)]
    assert not batch.masks.any()
    assert not any(result.any() for result in batch.step(batch.random_actions()))


def test_from_games_and_game_make_copies(name):
    game = played(rally_env.new_game(name), limit=5)
    before, batch = game.position(), Batch.from_games([game, game])
    played(batch.game(0))
    assert positions(batch) == [before, before]
    run(batch, 5)
    assert game.position() == before


def test_the_shared_arrays_are_read_only():
    batch = Batch("machbox", 2)
    for array in (batch.observations, batch.masks, batch.to_move, batch.final_observations):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
@pytest.mark.parametrize("threads", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_copy_goes_on_identically(name, threads, copier):
    batch = run(Batch(name, 4, threads=threads), 20)
    twin = run(copier(batch), 50)
    assert np.array_equal(run(batch, 50).observations, twin.observations)


def test_skip_forced_plays_the_same_games_without_their_forced_moves():
    batch, game = Batch("machbox", 1, autoreset=False, skip_forced=True), rally_env.new_game("machbox")
    skipped = 0
    while not game.is_over:
        assert np.array_equal(batch.observations[0], game.observation())
        rewards = batch.step(actions := batch.random_actions())[0]
        game.play(actions[0])
        while len(legal := game.legal_actions()) == 1:
            game.play(*legal)
            skipped += 1
        assert (positions(batch), rewards.tolist()) == ([game.position()], [game.rewards])
    assert skipped


def test_a_slots_deal_changes_just_when_a_new_game_begins_in_it():
    batch = Batch("machbox", 16, max_rounds=2)
    for _ in range(60):
        before = batch.deals
        _, finished, cut_off = batch.step(batch.random_actions())
        assert np.array_equal(batch.deals != before, finished | cut_off)
    before = batch.deals
    batch.reset(seed=1, where=np.arange(16) < 3)
    assert np.flatnonzero(batch.deals != before).tolist() == [0, 1, 2]


@pytest.mark.parametrize("length", [1, 7, FEW_ACTIONS, FEW_ACTIONS + 1, 40])
def test_short_and_long_masks_give_the_same_nth_legal_action(length):
    for mask in np.random.default_rng(0).integers(2, size=(20, length)):
        legal = mask.nonzero()[0].tolist()
        assert [nth_legal(mask, place) for place in range(len(legal) + 1)] == [*legal, 0]
