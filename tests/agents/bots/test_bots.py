import json
import pickle
import random
from collections import Counter

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.bots.networks.shipped import shipped_files
from rally_agents.bots.roster import built_in_bots
from tests.helpers import played, python, random_walk


@pytest.fixture
def altered(short_run, tmp_path):
    """Makes a copy of a bot file with other metadata or tensors."""

    def alter(tensors=(), **changes):
        source = short_run[0] / "bot.safetensors"
        with safetensors.safe_open(source, "numpy") as file:
            metadata = file.metadata() | changes
        safetensors.numpy.save_file(
            safetensors.numpy.load_file(source) | dict(tensors), tmp_path / "bot", metadata
        )
        return tmp_path / "bot"

    return alter


@pytest.mark.parametrize("bot", ["random", "greedy"])
def test_a_bot_chooses_alike_from_the_whole_position_and_from_its_view(name, bot):
    one, other = load_bot(bot, name, seed=3), load_bot(bot.upper(), name, seed=3)
    for game in random_walk(rally_env.new_game(name, players=3), limit=150):
        choice = one.choose(game.position())
        assert choice == other.choose(game.position(game.to_move))
        assert choice in game.legal_actions()


@pytest.mark.slow
def test_random_is_uniform():
    game, bot = rally_env.new_game("machbox"), load_bot("random")
    position = game.position()
    counts = Counter(bot.choose(position) for _ in range(2000))
    assert set(counts) == set(game.legal_actions())
    assert max(counts.values()) < 1.4 * min(counts.values())


def test_temperature_sets_how_freely_a_network_plays(short_run):
    batch = rally_env.Batch("machbox", 1, observation="local", actions="relative").take([0] * 4000)
    rows = batch.observations, batch.masks
    cold, warm = (load_bot(short_run[0], temperature=temperature) for temperature in (0, 1))
    chances, seeds = warm.probabilities(*rows)[0], np.arange(4000, dtype=np.uint64)
    assert set(cold.act(*rows, seeds)) == {chances.argmax()}
    assert np.bincount(warm.act(*rows, seeds), minlength=len(chances)) / 4000 == pytest.approx(
        chances, abs=0.03
    )


def test_a_bot_file_plays_without_torch(short_run):
    code = f"""
import sys, rally_env, rally_agents
print(rally_agents.load_bot({str(short_run[0])!r}).choose(rally_env.new_game("machbox").position()))
assert "torch" not in sys.modules
"""
    assert python(code) == load_bot(short_run[0]).choose(rally_env.new_game("machbox").position())


def test_loading_touches_no_global_generator(short_run):
    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    load_bot(short_run[0], temperature=1).choose(rally_env.new_game("machbox").position())
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002


def test_a_network_on_features_plays_any_table_with_its_layout_and_no_other():
    bot = load_bot(shipped_files()["machbox_v1_easy"])
    game = rally_env.new_game("machbox", players=4, car_lengths=2)
    assert bot.choose(game.position()) in game.legal_actions()
    with pytest.raises(
        BotError, match=r"trained for length=50, .* cannot play length=30, .*: its action list"
    ):
        bot.choose(rally_env.new_game("machbox", length=30).position())
    with pytest.raises(BotError, match="observation layout"):
        bot.choose(rally_env.new_game("machbox", players=6).position())


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"format_version": "3"}, "format version 3"),
        ({"game": "machbox_v9"}, "unknown game 'machbox_v9'"),
        ({"layout": json.dumps([["speed", 3]])}, "observation layout has"),
        ({"layout": "["}, "damaged"),
        ({"architecture": json.dumps({"hidden": [7], "activation": "relu"})}, "hidden.0.weight has shape"),
        ({"architecture": json.dumps({"hidden": [7], "activation": "gelu"})}, "activation"),
        ({"tensors": {"value.bias": np.float32([np.nan])}}, "NaN"),
    ],
)
def test_a_foreign_bot_file_is_refused_with_the_reason(altered, changes, complaint):
    with pytest.raises(BotError, match=complaint):
        load_bot(altered(**changes))


def test_a_truncated_bot_file_is_refused(altered):
    path = altered()
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(BotError, match="damaged"):
        load_bot(path)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(BotError, match=r"did you mean 'greedy'.*random, greedy"):
        load_bot("gredy")


def test_there_is_no_choice_after_the_end_or_for_a_waiting_seat():
    game = rally_env.new_game("machbox", max_rounds=1)
    for position in (game.position(1), played(game).position()):
        with pytest.raises(BotError, match="nothing to choose"):
            load_bot("greedy").choose(position)


class Echo:
    def choose(self, position):
        return position


def test_a_users_bot_gets_only_its_seats_view(name):
    game = rally_env.new_game(name)
    assert load_bot(f"{__name__}:Echo").choose(game.position()) == game.position(0)


def test_an_empty_mask_is_refused_and_a_finished_game_among_others_gets_no_action(name):
    seeds = np.zeros(2, np.uint64)
    for bot in (load_bot(each, name) for each in built_in_bots(name) if each != "search"):
        batch = rally_env.Batch(name, 2, observation=bot.observation, actions=bot.actions)
        with pytest.raises(BotError, match="nothing to choose"):
            bot.act(batch.observations, 0 * batch.masks, seeds)
        first, second = bot.act(batch.observations, batch.masks * np.int8([[1], [0]]), seeds)
        assert (batch.masks[0, first], second) == (1, -1)
