"""The search that every registered game gets."""

import numpy as np
import pytest

import rally_env
from rally_agents import BotError, load_bot, register_bot
from rally_agents.arena import review, run_arena
from rally_agents.bots import TreeSearch, load_player
from rally_agents.bots.base import RandomBot
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.mlp import Layer, Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_env import Replay
from tests.helpers import played


def four(*columns):
    game = rally_env.new_game("connect_four")
    for column in columns:
        game.play(f"drop:{column}")
    return game


def linear(variant, logits=0, value=0):
    """A guide whose policy is fixed, and whose value is this weighted sum of its observation."""
    size, actions = variant.layout.size, len(variant.action_names)
    policy = Layer(np.zeros((actions, size), np.float32), np.zeros(actions, np.float32) + np.float32(logits))
    head = Layer(np.zeros((1, size), np.float32) + np.float32(value), np.zeros(1, np.float32))
    return NeuralBot(Network([], "relu", policy, head), Interface(variant))


@pytest.mark.slow
def test_it_is_certain_of_a_win_and_of_a_loss_whatever_its_guide_prefers(example):
    variant = rally_env.variant(example("connect_four")["CONNECT_FOUR"])
    for bot in (load_bot("search", variant), TreeSearch(linear(variant, logits=[9, 0, 0, 0, 0, 0, 0]))):
        fork = bot.analyse(four(4, 4, 5, 5).position())
        assert (fork.action in ("drop:3", "drop:6"), fork.value) == (True, 1)
        block = bot.analyse(four(2, 7, 2, 7, 2).position())
        assert (block.action, block.values["drop:1"], block.policy["drop:2"]) == ("drop:2", -1, 1)


def test_it_sees_only_the_view_and_averages_over_what_is_hidden(example):
    example("kuhn_poker")
    start, analyses = rally_env.new_game("kuhn").position(), []
    for card in (0, 2):
        game = rally_env.from_position(start | {"state": start["state"] | {"cards": [card, 1]}}, card)
        game.play("bet")
        analyses.append(load_bot("search", "kuhn").analyse(game.position()))
    assert analyses[0] == analyses[1]
    assert analyses[0].values == pytest.approx({"pass": -0.5, "bet": 0}, abs=0.15)
    assert analyses[0].win_chance is None


@pytest.mark.slow
def test_with_three_seats_repeated_moves_and_chance_each_seat_plays_for_itself(example):
    variant = rally_env.variant(example("dice")["DICE"], players=3)
    for bot in (
        TreeSearch(nodes=200),
        TreeSearch(linear(variant, value=[0, 0.02, 0, 0.04, -0.02, -0.02]), 200),
    ):
        assert run_arena(variant, [bot, "random", "random"], 600)["bots"][0]["win_rate"] > 0.45


@pytest.mark.slow
def test_its_guides_values_count(example):
    variant = rally_env.variant(example("connect_four")["CONNECT_FOUR"])
    corner = np.zeros((2, 6, 7))
    corner[:, 5, 0] = 0.9, -0.9
    assert TreeSearch(linear(variant, value=corner.ravel()), 500).choose(four().position()) == "drop:1"


@pytest.mark.slow
def test_a_review_finds_the_move_that_lost(example):
    example("connect_four")
    rows = review(Replay.of(four(2, 7, 2, 7, 2, 6, 2)))
    worst = max(rows, key=lambda row: row["cost"])
    assert (worst["move"], worst["best"]) == (6, "drop:2")


@pytest.mark.slow
def test_it_plays_the_built_in_games(name):
    rules = {"machbox": {"length": 15}, "rabbit": {"obstacles": [{"circle": [40, 5, 3]}], "distance": 60}}[
        name
    ]
    bot = TreeSearch(load_bot("ppo", name), nodes=40)
    ours = run_arena(name, [bot, "random"], 2, **rules)["bots"][0]
    assert (ours["win_rate"], ours["first_foul"]) == (1, None)


@pytest.mark.slow
def test_a_game_without_resample_has_no_search_until_it_brings_its_own(edited):
    variant = rally_env.variant(edited("kuhn_poker", "    resample=resample,\n", ""))
    with pytest.raises(BotError, match="`resample` rule"):
        load_player("search", variant)
    register_bot(variant, "search", RandomBot)
    game = played(rally_env.new_game(variant), limit=1)
    assert load_bot("search", variant).choose(game.position()) in game.legal_actions()


SCALES = [{}, {"base": 500, "stake": 100}, {"base": -3, "stake": 0.01}]


@pytest.fixture(params=SCALES, ids=["plain", "large", "small"])
def puzzle(example, request):
    return lambda **rules: rally_env.new_game(example("puzzles")["PUZZLES"], **request.param, **rules)


def searches(game, logits):
    """One without a guide, and one whose guide has these logits."""
    guide = linear(game.variant, logits)
    guide.value_is_reward = False
    return TreeSearch(), TreeSearch(guide)


@pytest.mark.slow
@pytest.mark.parametrize("has_dice", [False, True])
def test_it_takes_the_nearest_win_though_it_may_wait(puzzle, has_dice):
    for stones, take in ((1, "1"), (3, "3"), (6, "2"), (13, "1"))[: 2 if has_dice else 4]:
        game = puzzle(stones=stones, extra=1, has_dice=has_dice)
        assert [bot.choose(game.position()) for bot in searches(game, [9, 0, 0, 0])] == [take, take]


@pytest.mark.slow
@pytest.mark.parametrize("has_dice", [False, True])
def test_it_fights_on_where_perfect_play_would_beat_it(puzzle, has_dice):
    for stones in (4, 8, 20):
        game = puzzle(stones=stones, extra=2, has_dice=has_dice)
        assert "extra" not in [bot.choose(game.position()) for bot in searches(game, [9, 0, 0, 0])]


@pytest.mark.slow
@pytest.mark.parametrize("picks", [False, True])
def test_a_rival_in_the_tree_cannot_answer_a_secret_nor_be_outguessed(puzzle, picks):
    """Playing on wins two times in three, which is worth a third of the stake."""
    for offer, settles in ((-0.2, False), (0.7, True)):
        game = puzzle(picks=picks, offer=offer)
        analysis, options = TreeSearch().analyse(game.position()), game.variant.options
        assert (analysis.action == "extra") == settles
        if not settles:
            assert (analysis.value - options.base) / options.stake == pytest.approx(1 / 3, abs=0.2)


@pytest.mark.slow
def test_of_two_losses_it_takes_the_later(example):
    example("connect_four")
    analysis = TreeSearch(nodes=50_000).analyse(four(6, 2, 1, 6, 2, 5, 4, 4, 4, 1, 3, 5).position())
    assert (analysis.action, set(analysis.values.values())) == ("drop:3", {-1})
