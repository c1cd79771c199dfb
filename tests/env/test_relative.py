"""The relative encoding: the same shapes at every table, and the same game as by numbered actions."""

import copy
import pickle

import numpy as np
import pytest

import rally_env
from rally_env import Batch, IllegalAction, RallyError, machbox_v1
from rally_env.adapters.aec import RallyEnv
from rally_env.core.renumbering import Renumbering
from tests.env.machbox.tables import car, racer, table
from tests.helpers import random_walk, set_up

RELATIVE = {"observation": "relative", "actions": "relative"}
TABLES = [
    ("machbox", {}),
    ("machbox", {"players": 8, "lanes": 12, "length": 100, "recovery": True}),
    ("machbox", {"lanes": 2, "length": 10, "crossing_min_gap": 4, "car_lengths": [1, 6]}),
    ("machbox_v0", {"players": 3}),
    ("rabbit", {"players": 3, "random_obstacles": 5, "planks": [30, 3, 9, 4, 20, 11], "distance": 300}),
]
each_table = pytest.mark.parametrize(("game", "rules"), TABLES)


def seen(game):
    """The relative observation, by the features' names."""
    layout, numbers = game.variant.observing("relative").layout, game.observation(None, "relative")
    names, sizes = zip(*layout.description, strict=True)
    return dict(zip(names, map(list, np.split(numbers, np.cumsum(sizes)[:-1])), strict=True))


def meanings(game):
    """The numbered action that each legal relative action stands for."""
    renumbering = Renumbering.of_game(game)
    legal = [renumbering.names[action] for action in renumbering.masks[0].nonzero()[0]]
    return {name: game.action_names[renumbering.checked(name)] for name in legal}


@each_table
def test_every_legal_move_can_be_made_and_leads_to_the_same_game(game, rules):
    relative, numbered = Batch(game, 32, **RELATIVE, **rules), Batch(game, 32, **rules)
    usual, layout = Batch(game, 1, **RELATIVE), relative.variant.layout
    assert (layout.shape, relative.action_names) == (usual.variant.layout.shape, usual.action_names)
    places = np.tile(np.arange(len(relative.action_names)), (32, 1))
    for _ in range(400):
        observations = numbered.observe(None, "relative")
        indices = numbered.renumbered(range(32)).in_numbered_order(places)
        assert np.array_equal(observations, relative.observations)
        assert ((layout.low <= observations) & (observations <= layout.high)).all()
        assert (np.diff(np.sort(indices)) > 0).all()
        assert np.array_equal(np.take_along_axis(relative.masks, indices, 1), numbered.masks)
        assert relative.masks.sum() == numbered.masks.sum()
        actions = numbered.random_actions()
        outcomes = numbered.step(actions), relative.step(indices[np.arange(32), actions])
        assert all(map(np.array_equal, *outcomes))


@each_table
def test_a_view_gives_the_observation_and_the_actions_of_its_game(game, rules):
    for now in random_walk(rally_env.new_game(game, seed=3, **rules), limit=60):
        view, ours = rally_env.read_view(now.position(now.to_move)), Renumbering.of_game(now)
        assert view.observe("relative")[0] == pytest.approx(now.observation(None, "relative"), abs=1e-5)
        places = np.arange(len(ours.names))[None]
        assert np.array_equal(view.renumbering().in_numbered_order(places), ours.in_numbered_order(places))
        assert np.array_equal(view.renumbering().masks, ours.masks)


def test_a_batch_of_either_kind_says_what_the_relative_actions_mean_in_some_games():
    relative = Batch("machbox", 8, **RELATIVE)
    for _ in range(30):
        relative.step(relative.random_actions())
    numbered, slots = Batch.from_games([relative], actions="numbered"), [5, 0, 5]
    for batch in (relative, numbered):
        renumbering = batch.renumbered(slots)
        assert np.array_equal(renumbering.masks, relative.masks[slots])
        assert np.array_equal(renumbering.in_relative_order(numbered.masks[slots]), relative.masks[slots])
    with pytest.raises(RallyError, match="there is no game 8"):
        numbered.renumbered([8])


def test_a_position_and_its_mirror_image_look_alike_and_have_the_same_actions():
    def position(place, side):
        hand = [f"turn_{side}", "crossing", "oncoming"]
        cars = [car(f"crossing_{side}", min(place(2), place(3)), 20), car("oncoming", place(4), 25)]
        return set_up(table(racer(place(1), 10, *hand), racer(place(3), 14), traffic=cars))

    one, other = position(lambda lane: lane, "left"), position(lambda lane: 5 - lane, "right")
    for action in ("play:crossing:right", "lane:leader+1", "spare:0", "play:turn_left"):
        assert seen(one) | {"table[0].mirrored": [1]} == seen(other)
        assert meanings(one).keys() == meanings(other).keys()
        for game in (one, other):
            game.play(meanings(game)[action])
    assert (one.moves[:2], other.moves[:2]) == (
        ["play:crossing:right", "lane:3"],
        ["play:crossing:left", "lane:1"],
    )


def test_a_run_is_named_by_where_it_ends():
    cars = [car("oncoming", 1, 19)]
    game = set_up(
        table(racer(1, 10, "nitro_3", "nitro_3"), racer(2, 14), traffic=cars), *["play:nitro_3"] * 2
    )
    assert meanings(game) == {
        "run:hit": "distance:7",
        "run:alongside": "distance:3",
        **{f"spare:{6 - rows}": f"distance:{rows}" for rows in (6, 5, 4, 2, 1)},
    }


def test_the_leader_comes_first_and_then_the_nearest_rivals():
    rows, cards = (10, 2, 30, 11, 13), ("steal", "sand", "turn", "drift", "police")
    racers = [racer(lane, row, card) for lane, (row, card) in enumerate(zip(rows, cards, strict=True))]
    game = set_up(table(*racers))
    assert [seen(game)[f"rival[{rank}].order"][0] for rank in range(3)] == pytest.approx([1 / 2, 1 / 3, 1])
    assert meanings(game)["play:steal:leader"] == "play:steal:2"
    assert meanings(game)["play:steal:near_3"] == "play:steal:4"


def test_it_shows_the_rules_and_the_true_way_to_the_finish():
    short, long = (
        seen(set_up(table(racer(1, length - 12), racer(3, length - 9), rules={"length": length})))
        for length in (30, 90)
    )
    assert short == long
    assert short["own[0].to_go"] == pytest.approx([12 / 40])
    games = (rally_env.new_game("machbox", recovery=recovery) for recovery in (False, True))
    assert [seen(game)["table[0].recovery"] for game in games] == [[0], [1]]


def test_a_lake_and_planks_of_twice_the_size_look_alike():
    small, large = (
        seen(rally_env.new_game("rabbit", eye=0, planks=[size * n for n in range(1, 7)], distance=20 * size))
        for size in (1, 2)
    )
    for feature in ("island", "planks", "plank", "spans"):
        assert small[f"own[0].{feature}"] == pytest.approx(large[f"own[0].{feature}"])


def test_an_illegal_action_is_refused_by_its_relative_name_and_changes_nothing():
    batch = Batch("machbox", 4, **RELATIVE)
    before, actions = batch.observations.copy(), batch.random_actions()
    for name in ("run:hit", "lane:leader+11", "discard:police"):
        actions[2] = batch.action_names.index(name)
        if not batch.masks[2, actions[2]]:
            with pytest.raises(
                IllegalAction, match=f"game 2: '{name[:8]}.* is not legal now; legal: forward"
            ):
                batch.step(actions)
    with pytest.raises(IllegalAction, match="there is no action 166: they run from 0 to 165"):
        batch.step([166] * 4)
    assert np.array_equal(before, batch.observations)
    with pytest.raises(RallyError, match="actions: should be numbered or relative in machbox_v1, not 'rel'"):
        Batch("machbox", actions="rel")


def test_copies_of_a_batch_keep_its_actions():
    batch = Batch("machbox", 8, **RELATIVE)
    for _ in range(30):
        batch.step(batch.random_actions())
    twins = [copy.copy(batch), pickle.loads(pickle.dumps(batch)), Batch.from_games([batch])]
    twins.append(Batch("machbox", 8, seed=1, **RELATIVE))
    twins[-1].put(np.arange(8), batch)
    assert np.array_equal(batch.determinize().masks, batch.masks)
    actions = batch.random_actions()
    for each in (batch, *twins):
        each.step(actions)
        assert np.array_equal(each.masks, batch.masks)


def test_the_aec_environment_plays_the_batchs_game():
    env, batch = (
        machbox_v1.env(length=15, **RELATIVE),
        Batch("machbox", 1, length=15, autoreset=False, **RELATIVE),
    )
    env.reset(seed=0)
    while not batch.is_over[0]:
        observation, action = env.last()[0], batch.random_actions()
        assert env.observation_space(env.agent_selection).contains(observation)
        assert np.array_equal(observation["observation"], batch.observations[0])
        assert np.array_equal(observation["action_mask"], batch.masks[0])
        env.step(action[0]), batch.step(action)
    assert env.game.position() == batch.game(0).position()


@pytest.mark.parametrize(
    ("game", "actions"), [("machbox", "numbered"), ("machbox", "relative"), ("rabbit", "continuous")]
)
def test_an_environment_gives_a_move_in_its_own_kind_of_action(game, actions):
    def move(game):
        legal = game.legal_actions()
        return legal[game.turn * 7 % len(legal)]

    env, twin = RallyEnv(game=game, actions=actions, max_rounds=10), rally_env.new_game(game, max_rounds=10)
    env.reset(seed=0)
    while not twin.is_over:
        action = env.action_by(move)
        assert env.action_space(env.agent_selection).contains(action)
        env.step(action)
        twin.play(move(twin))
        if "heading" in twin.position():
            twin.play(move(twin))
        assert env.game.observation() == pytest.approx(twin.observation(), abs=1e-4)
    assert env.action_by(move) is None
