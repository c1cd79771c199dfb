import io

import pytest

from rally_env import Replay


def test_a_person_plays_a_whole_game_and_a_slip_asks_again(rally, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("forwrd\nFORWARD\n" + "end_turn\n" * 99))
    status, out, _ = rally("play", "machbox", "--against", "greedy", "--seed", 1, "--record", "r.json")
    assert status == 0
    assert "did you mean 'forward'" in out
    assert out.endswith("You lose.\n")
    assert Replay.load("r.json").moves[:2] == ["forward", "end_turn"]


def test_leaving_keeps_the_record(rally, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("heading 0\n85\n"))
    rivals = ["--against", "easy", "--against", "solver"]
    status, out, _ = rally("play", "rabbit", *rivals, "--seat", 1, "--seed", 1, "--record", "r.json")
    assert (status, out.splitlines()[-1]) == (0, "> You left the game.")
    replay = Replay.load("r.json")
    game, own_moves = replay.game().rewound(), []
    for move in replay.moves:
        if game.to_move == 1:
            own_moves.append(move)
        game.play(move)
    assert (replay.players, own_moves) == (["easy", "you", "solver"], ["heading:0", "aim:85"])


def test_an_unknown_bot_lists_the_known_ones(rally):
    status, _, error = rally("play", "rabbit", "--against", "nobody")
    assert (status, error.count("\n")) == (2, 1)
    assert "greedy, solver, search, ppo" in error


@pytest.mark.parametrize(
    ("words", "recovery"), [(["machbox"], True), (["machbox", "--rule", "recovery=false"], False)]
)
def test_recovery_is_on_unless_the_person_says_otherwise(rally, monkeypatch, words, recovery):
    monkeypatch.setattr("sys.stdin", io.StringIO("forward\nquit\n"))
    _, out, _ = rally("play", *words, "--record", "r.json")
    assert ("house rule recovery=true" in out) == recovery == Replay.load("r.json").start["rules"]["recovery"]


def test_a_game_with_no_move_is_not_recorded(rally, monkeypatch, tmp_path):
    def play(typed):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return rally("play", "rabbit", "--seed", 1, "--record", "r.json")[2]

    assert ("r.json was not written" in play("quit\n"), list(tmp_path.iterdir())) == (True, [])
    assert (play("call\n"), "r.json was not written" in play("quit\n")) == ("", True)
    assert Replay.load("r.json").moves[0] == "call"
