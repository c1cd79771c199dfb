"""`BOT,without=NAMES`."""

import json
import pickle
import sys

import numpy as np
import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena
from rally_agents.bots.identity import fingerprint
from tests.helpers import DATA

OWN_BOTS = """
import rally_env

class Hasty:
    def choose(self, position):
        return rally_env.read_view(position).legal_actions()[0]

class Watchful(Hasty):
    def choose(self, position, history):
        assert history or position["turn"] == 0
        return super().choose(position)
"""
PROGRAM = """
import json, sys
for line in sys.stdin:
    print(json.dumps({"action": json.loads(line)["legal"][0]}), flush=True)
"""


def moves_of(bot, game, most=120):
    while not game.is_over and len(game.moves) < most:
        game.play(bot.move(game))
    return game.moves


@pytest.mark.parametrize("bot", ["greedy", "random", "ppo", "ppo,temperature=1"])
def test_it_never_takes_the_named_actions(bot):
    batch, taken = rally_env.Batch("machbox", 32, length=30), set()
    restricted = load_bot(f"{bot},without=play:nitro_3,play:drift,play:turn_left", "machbox")
    named = np.isin(
        batch.action_names, ["play:nitro_3", "play:drift:left", "play:drift:right", "play:turn_left"]
    )
    for _ in range(150):
        has_others, actions = batch.masks[:, ~named].any(axis=1), restricted.move(batch)
        assert not named[actions[has_others]].any()
        taken.update(batch.action_names[action] for action in actions)
        batch.step(actions)
    assert {"play:nitro_2", "play:drift_left", "play:turn_right"} <= taken


def test_it_takes_them_if_nothing_else_is_legal():
    moves = moves_of(load_bot("ppo,without=end_turn"), rally_env.new_game("machbox"))
    assert "end_turn" in moves
    assert any(move.startswith("discard") for move in moves)


def test_it_plays_as_before_where_they_are_not_legal():
    games = [rally_env.new_game("machbox", 4) for _ in range(2)]
    assert moves_of(load_bot("ppo,without=play:steal:5"), games[0]) == moves_of(load_bot("ppo"), games[1])


@pytest.mark.parametrize("bot", ["own.py:Hasty", "own.py:Watchful", f"cmd:{sys.executable} program.py"])
def test_bots_that_read_positions(bot, users_folder):
    (users_folder / "own.py").write_text(OWN_BOTS)
    (users_folder / "program.py").write_text(PROGRAM)
    run_arena("machbox", [f"{bot},without=forward", "greedy"], 2, 0, log="log", max_rounds=4)
    for line in map(json.loads, (users_folder / "log").read_text().splitlines()):
        assert line["forfeit"] is None
        assert 0 < line["moves"].count("forward") <= 4  # greedy's


@pytest.mark.slow
def test_a_search_takes_its_best_other_action():
    position = {
        "game": "machbox",
        "racers": [{"lane": 0, "row": 47, "hand": ["nitro_3"]}, {"lane": 4, "row": 49}],
    }
    position["forward_used"], position["racers"][0]["hand"] = True, ["nitro_3", "nitro_2", "drift_right"]
    game = rally_env.from_position(position)
    assert "play:nitro_3" not in moves_of(load_bot("search,nodes=600,without=play:nitro_3"), game, 4)
    assert game.rewards == [1, -1]


def test_a_network_with_memory():
    bot = load_bot(f"{DATA / 'formats/memory_run_1'},without=call")
    assert not any(run_arena("rabbit", [bot, "random"], 8, max_rounds=3)["bots"][0]["forfeits"].values())
    assert "call" not in moves_of(bot, rally_env.new_game("rabbit"), 8)


def test_its_loss_is_what_the_actions_are_worth():
    report = run_arena("machbox", ["greedy,without=play:nitro_3", "greedy"], 400, 1)
    assert report["bots"][0]["high"] < 0.3
    assert report["anchor"] == "greedy"


@pytest.mark.parametrize("name", ["play:nitro", "nitro_3", "", "forward,backward"])
def test_a_name_that_matches_no_action_is_refused(name):
    with pytest.raises(BotError, match="without: no action of machbox_v1 is called"):
        load_bot(f"ppo,without={name}", "machbox")


def test_it_is_another_bot_and_can_be_sent_to_a_worker():
    variant, names = rally_env.variant("machbox"), ["ppo", "ppo,without=drive", "ppo,without=forward"]
    bots = [load_bot(name, variant) for name in names]
    assert len({fingerprint(bot, variant) for bot in bots}) == len(bots)
    batch = rally_env.Batch(variant, 8)
    assert np.array_equal(pickle.loads(pickle.dumps(bots[2])).move(batch), bots[2].move(batch))
