"""Whole games in words, so that a change to the rules or the observations shows in a diff."""

import zlib

import numpy as np
import pytest

import rally_env
from rally_agents import load_bot
from tests.helpers import DATA, check_recorded

PLAYTHROUGHS = {
    "machbox_default": ("machbox_v0", {}, ["greedy", "greedy"]),
    "machbox_mixed": ("machbox_v0", {"length": 25, "car_lengths": [1, 3, 4]}, ["random", "greedy", "random"]),
    "machbox_cut_off": ("machbox_v0", {"lanes": 3, "max_rounds": 12}, ["random", "random"]),
    "machbox_v1_narrow": ("machbox_v1", {"lanes": 3, "max_rounds": 30}, ["random", "greedy"]),
    "machbox_v1_recovery": (
        "machbox_v1",
        {"recovery": True, "max_rounds": 25},
        ["greedy", "random", "greedy"],
    ),
    "rabbit_default": ("rabbit", {}, ["greedy", "greedy"]),
    "rabbit_risk_field": (
        "rabbit",
        {"risk": True, "random_obstacles": 4, "width": 50, "max_rounds": 12},
        ["greedy"] * 3,
    ),
}


@pytest.mark.parametrize("title", PLAYTHROUGHS)
def test_recorded_playthrough(title):
    name, rules, seats = PLAYTHROUGHS[title]
    game = rally_env.new_game(name, 7, players=len(seats), **rules)
    bots = [load_bot(bot, name, seed) for seed, bot in enumerate(seats)]
    lines, turn = [], None
    while not game.is_over:
        if turn != game.turn:
            turn = game.turn
            checksum = zlib.crc32(np.rint(game.observation() * 997).astype("<i4").tobytes())
            lines += ["", game.render(), f"observation {checksum:08x}"]
        action = bots[game.to_move].choose(game.position(game.to_move))
        lines.append(f"> {action} (of {len(game.legal_actions())})")
        game.play(action)
    lines += ["", game.render(), f"rewards {game.rewards}", ""]
    check_recorded(DATA / "playthroughs" / f"{title}.txt", "\n".join(lines))
