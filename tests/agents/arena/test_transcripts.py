"""Keeping what language models were asked and what they replied."""

import json
from pathlib import Path

import pytest

from rally_agents.arena import replay_from_log, run_arena
from tests.endpoint import KEY, completion, last_legal
from tests.helpers import DATA

MATCH = (
    "arena",
    "rabbit",
    "llm:m,at_once=1",
    "greedy",
    "--rule=max_rounds=1",
    "--log=log",
    "--transcripts=chats",
)


def lines(file):
    return list(map(json.loads, Path(file).read_text(encoding="utf-8").splitlines()))


def hesitant(request):
    if len(request["messages"]) == 2:
        return completion(f"My key is {KEY}, and\x1b[2J", "length", reasoning_content=f"Is {KEY} a move?")
    return f"MOVE: {last_legal(request)}"


@pytest.mark.parametrize("how", [{}, pytest.param({"workers": 2}, marks=pytest.mark.slow)])
def test_every_exchange_is_kept_with_its_game_and_move_and_without_the_key(endpoint, tmp_path, how):
    endpoint.answer, log, file = hesitant, tmp_path / "log", tmp_path / "chats"
    run_arena("machbox", ["llm:a", "llm:b", "greedy"], 2, max_rounds=2, log=log, transcripts=file, **how)
    kept = {(each["deal"], *each["seating"]): each for each in lines(file)}
    exchanges = [exchange for each in kept.values() for exchange in each["exchanges"]]
    assert sorted(str(each["messages"]) for each in exchanges) == sorted(
        str(request["messages"]) for request in endpoint.requests
    )
    for number, game in enumerate(lines(log), start=1):
        movers = [each.to_move for each in replay_from_log(log, number).games()]
        for each in kept[game["deal"], *game["seating"]]["exchanges"][1::2]:
            assert (each["action"], each["seat"]) == (
                game["moves"][each["move"] - 1],
                movers[each["move"] - 1],
            )
    first = exchanges[0]
    assert (first["reasoning"], first["finish_reason"], first["action"]) == ("Is … a move?", "length", None)
    assert KEY not in file.read_text(encoding="utf-8")


def test_replay_shows_the_exchanges_before_their_moves(endpoint, rally):
    endpoint.answer = hesitant
    assert rally(*MATCH, "--games=2", "--record=games")[0] == 0
    status, shown, _ = rally("replay", "log", "--line=2", "--transcripts=chats")
    assert (status, shown.count("system |"), "\x1b" in shown) == (0, 1, False)
    assert rally("replay", "chats", "--line=2")[1] == shown
    assert rally("replay", "games/deal-000000-bots-1-0.json", "--transcripts=chats")[1] == shown
    told = [line for line in shown.splitlines() if not line.startswith("    ") or "read |" in line]
    assert "cut off (length)" in told[told.index("         read | heading:180") - 1]
    assert "180" in told[told.index("         read | heading:180") + 1]
    assert "reasoning | Is … a move?" in shown


def test_the_replies_that_forfeited_a_game_are_shown(endpoint, rally):
    endpoint.answer = lambda request: "I resign."
    rally(*MATCH, "--games=2")
    before, forfeit, _ = rally("replay", "chats", "--line=2")[1].partition("A forfeit by seat 1")
    assert (before.count("reply | I resign."), bool(forfeit)) == (3, True)


def test_a_resumed_match_adds_to_its_transcripts_after_a_crash(endpoint, rally):
    rally(*MATCH, "--games=4")
    whole = Path("chats").read_bytes()
    Path("log").write_bytes(b"".join(Path("log").read_bytes().splitlines(keepends=True)[:3]))
    Path("chats").write_bytes(whole[:-100])
    assert rally("replay", "log", "--line=3", "--transcripts=chats")[0] == 0
    assert (rally(*MATCH, "--games=4", "--resume")[0], Path("chats").read_bytes()) == (0, whole)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["llm:m", "--transcripts=taken"], "taken is not empty"),
        (["llm:m", "--transcripts=taken", "--log=log", "--resume"], "taken is not empty"),
        (["llm:m", "--transcripts=log", "--log=log"], "a file of its own"),
        (["random", "--transcripts=chats"], "this match has none"),
    ],
)
def test_a_mistake_is_refused_before_any_request(endpoint, rally, more, cause):
    Path("taken").write_text("mine")
    status, _, error = rally("arena", "rabbit", "greedy", *more, "--games=2")
    assert (status, cause in error, endpoint.requests, Path("taken").read_text()) == (2, True, [], "mine")


def test_a_stored_file_is_shown_and_is_not_taken_for_another_games(rally):
    stored = DATA / "formats" / "transcripts_1.jsonl"
    assert "read | heading:180" in rally("replay", stored, "--line=1")[1]
    status, _, error = rally("replay", DATA / "formats" / "rabbit_replay_1.json", "--transcripts", stored)
    assert (status, "no transcript of this game" in error) == (2, True)
