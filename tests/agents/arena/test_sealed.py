import json
from collections import Counter

import pytest

import rally_env
from rally_agents.arena import as_json, run_arena
from rally_agents.arena.matches.sealing import key_file
from rally_agents.arena.reporting import tables
from rally_env import Game, RallyError
from tests import guests
from tests.helpers import untimed

SEED = 2**60


@pytest.mark.parametrize("players", [2, 3])
def test_no_deal_comes_twice_at_any_table_and_the_seats_are_balanced(tmp_path, players):
    log, bots = tmp_path / "games.jsonl", ["greedy", "random", "greedy", "ppo"]
    report = run_arena("machbox", bots, 12, SEED, sealed=True, log=log, players=players, max_rounds=3)
    games, table = list(map(json.loads, log.read_text().splitlines())), rally_env.variant("machbox")
    decks = {tuple(Game.deal(table, int(game["deal_seed"], 16)).position()["deck"]) for game in games}
    assert len(decks) == len({game["deal"] for game in games}) == report["games"] == report["deals"]
    seats = Counter(place for game in games for place in enumerate(game["seating"]))
    assert (len(seats), len(set(seats.values()))) == (4 * players, 1)


def test_the_report_tells_a_fresh_seed_that_repeats_the_match():
    first, second = (run_arena("rabbit", ["random", "easy"], 20, sealed=True) for _ in range(2))
    assert first["seed"] != second["seed"]
    assert untimed(run_arena("rabbit", ["random", "easy"], 20, first["seed"], sealed=True)) == untimed(first)
    assert f"--sealed --seed {first['seed']}" in tables.notes(first)[0]


def test_a_bots_seeds_and_deals_are_not_those_of_the_open_match():
    spies = guests.Spy(), guests.Spy()
    for spy, sealed in zip(spies, (False, True), strict=True):
        run_arena("machbox", [spy, "random"], 10, sealed=sealed, max_rounds=2)
    assert len(set(spies[0].seeds + spies[1].seeds)) == 20
    assert not any(view in spies[0].views for view in spies[1].views)


def test_the_seed_is_in_no_file_and_no_unfinished_report(tmp_path):
    def stop(played, planned):
        raise KeyboardInterrupt

    match = {"game": "rabbit", "bots": [guests.First(), "greedy"], "games": 6, "sealed": True}
    match["log"] = log = tmp_path / "games.jsonl"
    assert run_arena(**match, on_progress=stop)["seed"] is None
    seed = run_arena(**match, resume=True)["seed"]
    for file in (log, key_file()):
        assert str(seed) not in file.read_text()
        assert f"{seed:x}" not in file.read_text()
    assert key_file().stat().st_mode & 0o077 == 0
    with pytest.raises(RallyError, match="games: it has 6"):
        run_arena(**match | {"games": 8}, resume=True)
    key_file().unlink()
    with pytest.raises(RallyError, match="its seed is another"):
        run_arena(**match, resume=True)
    assert run_arena(**match, seed=seed, resume=True)["games"] == 6


def test_a_seed_that_could_be_guessed_gets_a_warning():
    with pytest.warns(UserWarning, match="could be guessed"):
        assert run_arena("rabbit", ["random", "greedy"], 2, 0, sealed=True)["seed"] == 0


@pytest.mark.parametrize("options", [{"sealed": True}, {"sealed": True, "log": "log.jsonl"}, {"seed": None}])
def test_a_drawn_seed_survives_a_reader_that_has_only_doubles(users_folder, options):
    report = run_arena("rabbit", ["random", "greedy"], 2, **options)
    assert json.loads(as_json(report), parse_int=float)["seed"] == report["seed"] < 2**53


def test_a_larger_seed_is_also_written_as_text():
    written = json.loads(as_json(run_arena("rabbit", ["random", "greedy"], 2, SEED + 1)))
    assert (written["seed"], written["seed_text"]) == (SEED + 1, str(SEED + 1))
