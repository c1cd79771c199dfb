import json
import tracemalloc
from pathlib import Path

import pytest

import rally_env
from rally_agents.arena import review, run_arena
from rally_env import InvalidReplay, Replay
from tests.agents.serving.lakes import misjudged
from tests.env.machbox.tables import racer, table


def replay_of(position, *moves):
    game = rally_env.from_position(position)
    for move in moves:
        game.play(move)
    return Replay.of(game, ["ann", "bob"])


@pytest.mark.parametrize("bot", ["search,nodes=1000", "ppo"])
def test_passing_up_a_win_costs_most_and_the_win_is_the_better_move(bot):
    position = table(racer(0, 49), racer(3, 49), game="machbox_v1")
    blunder, win = review(replay_of(position, "end_turn", "forward"), bot)
    assert (blunder["best"], blunder["win_chance"]) == ("forward", 1)
    assert blunder["cost"] > 0.5
    assert (win["seat"], win["cost"], win["win_chance"]) == (1, 0, 1)


def test_a_move_is_judged_by_what_its_mover_knew():
    positions = (table(racer(0, 9, "nitro_3"), racer(3, 9, card)) for card in ("police", "sand"))
    first, second = (review(replay_of(position, "forward"), "search,nodes=500") for position in positions)
    assert first == second


def test_a_person_is_judged_by_true_lengths_and_a_bot_by_its_look():
    def is_best(gap, name):
        (game := rally_env.from_position(misjudged(gap))).play("call")
        return review(Replay.of(game, [name, "bob"]))[0]["best"] == "call"

    assert [is_best(gap, name) for name in ("person", "ppo") for gap in (17, 19)] == [
        True,
        False,
        False,
        True,
    ]


@pytest.mark.parametrize("x", [74, 77, 80])
def test_a_call_that_is_sure_to_win_is_the_best_move_however_great_the_lead(x):
    position = {
        "game": "rabbit",
        "rules": {"eye": 0.02},
        "plank": 5,
        "rabbits": [{"at": [x, 0]}, {"at": "start"}],
    }
    (row,) = review(replay_of(position, "call"))
    assert (row["best"], row["cost"]) == ("call", 0)


def test_the_command_on_rabbit(rally):
    position = {"game": "rabbit", "plank": 5, "rabbits": [{"at": [78, 0]}, {"at": [70, 20]}]}
    replay_of(position, "heading:180", "aim:80", "stone:72:14").save("game.json")
    status, shown, _ = rally("review", "game.json", "--json", "review.json")
    rows = json.loads(Path("review.json").read_text())
    assert (status, rows[0]["best"], rows[2]["cost"]) == (0, "call", None)
    assert rows[0]["cost"] > 0.15
    assert all(
        words in shown for words in ("seat 0 (ann)", "heading:180", "call", "made by hand", "unfinished")
    )
    assert "greedy gives no win chances" in rally("review", "game.json", "--bot", "greedy")[2]


def test_a_replay_records_a_forfeit(rally):
    report = run_arena("rabbit", ["greedy", "tests.guests:Raises"], 2, record="kept", log="games.jsonl")
    replay = Replay.load(file := report["replays"][0])
    assert (replay.forfeit.seat, replay.rewards()) == (1, [1, -1])
    assert "A forfeit by seat 1 (tests.guests:Raises); error: KeyError" in rally("review", file)[1]
    assert rally("replay", "games.jsonl", "--line", 1) == rally("replay", file)
    assert "--line N" in rally("replay", "games.jsonl")[2]
    Path(file).write_text(Path(file).read_text().replace('"forfeit":{"seat":1', '"forfeit":{"seat":2'))
    with pytest.raises(InvalidReplay, match="forfeit"):
        Replay.load(file)


def test_a_replay_with_no_forfeit_is_written_as_ever():
    assert set(json.loads(Replay.of(rally_env.new_game("rabbit")).model_dump_json())) == {
        *("format", "version", "players", "start", "chance", "moves", "checks")
    }


def test_memory_does_not_grow_as_the_square_of_a_games_length():
    game = rally_env.new_game("machbox", max_rounds=2000)
    for _ in range(3000):
        game.play("end_turn")
    replay = Replay.of(game)
    review(replay, "ppo", moves={1})
    tracemalloc.start()
    rows, (_, peak) = review(replay, "ppo", moves={3000}), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(rows), peak < 5e6) == (1, True)  # a list of the moves at each move would take 36 MB
