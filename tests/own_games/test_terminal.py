"""`rally play` in a game of one's own."""

import io
import re

import pytest

from rally_env import Replay

pytestmark = pytest.mark.slow


def test_only_ones_own_secret_moves_are_told_and_then_the_points(example, rally, monkeypatch):
    example("flea_market")
    every_move = "".join(f"{name}\n" for name in (*"12345678", "books", "clocks", "lamps", "maps", "vases"))
    monkeypatch.setattr("sys.stdin", io.StringIO(every_move * 16))
    status, out, _ = rally("play", "flea_market", "--against", "random", "--seed", 1, "--record", "r.json")
    assert status == 0
    assert re.findall(r"seat (\d) \S+ plays bid", out) == ["0"] * 8
    assert out.count("makes a secret move") == 16
    points = {int(seat): int(count) for seat, count in re.findall(r"seat (\d) \S+: (\d+) points", out)}
    assert [points[seat] for seat in range(3)] == Replay.load("r.json").game().rewards


def test_an_action_may_have_a_space_in_its_name(edited, rally, monkeypatch):
    engine = edited("kuhn_poker", '["pass", "bet"]', '["pass", "bet one"]')
    monkeypatch.setattr("sys.stdin", io.StringIO("bet one\n"))
    assert "seat 0 (you) plays bet one" in rally("play", engine.id, "--against", "random")[1]
