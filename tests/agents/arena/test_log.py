import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from rally_agents.arena import replay_from_log, run_arena
from rally_env import RallyError
from tests import guests
from tests.helpers import ROOT, untimed

MATCHES = {
    "batched": ("machbox", ["random", "greedy", "medium"], 16),
    "singly, with forfeits": ("rabbit", ["tests.guests:Seeded", "greedy", "tests.guests:Raises"], 6),
}


def lines_of(file):
    return [json.loads(line) for line in Path(file).read_text().splitlines()]


def played_in(file):
    return sorted((line["deal"], line["seating"], line["moves"]) for line in lines_of(file))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "games.jsonl"


@pytest.mark.parametrize("match", MATCHES.values(), ids=MATCHES)
def test_pandas_reads_a_row_for_each_game_and_each_replays(match, log):
    report = run_arena(*match, seed=2**64 - 1, log=log)
    assert untimed(report) == untimed(run_arena(*match, seed=2**64 - 1))
    games = pd.read_json(log, lines=True)
    assert (len(games), games.deal.dtype.kind) == (report["games"], "i")
    means = games.explode(["players", "rewards"]).groupby("players").rewards.mean()
    assert dict(means) == pytest.approx({bot["name"]: bot["mean_reward"] for bot in report["bots"]})
    assert games.forfeit.notna().sum() == sum(sum(bot["forfeits"].values()) for bot in report["bots"])
    for line in (1, len(games) // 2, len(games)):
        replay, row = replay_from_log(log, line), games.iloc[line - 1]
        assert (replay.rewards(), len(replay.moves)) == (row.rewards, row.length)
        assert all(row.counts[name] == each.tolist() for name, each in replay.game().counts().items())


@pytest.mark.slow_after_first
@pytest.mark.parametrize("match", MATCHES.values(), ids=MATCHES)
@pytest.mark.parametrize("sealed", [False, True])
def test_a_log_cut_anywhere_resumes_to_the_unbroken_report(match, sealed, log):
    options = {"sealed": sealed, "log": log, "seed": 2**50}
    unbroken, whole, games = run_arena(*match, **options), log.read_bytes(), played_in(log)
    end = whole.index(b"\n", len(whole) // 2)
    for kept in (
        b"",
        whole[:5],
        whole[:300],
        whole[:end],
        whole[: end + 1],
        whole[: end + 40] + b"\0" * 9,
        whole,
    ):
        log.write_bytes(kept)
        assert untimed(run_arena(*match, **options, resume=True)) == untimed(unbroken)
        assert played_in(log) == games


def test_games_on_record_are_not_played_again(log):
    run_arena("rabbit", [guests.Spy(), "greedy"], 6, log=log)
    log.write_text("\ufeff" + "\r\n".join(log.read_text().splitlines()[:3]) + "\r\n\r\n", newline="")
    assert run_arena("rabbit", [spy := guests.Spy(), "greedy"], 10, log=log, resume=True)["games"] == 10
    assert len(spy.seeds) == 7


def test_a_game_is_on_file_before_the_next_begins(log):
    class Counting(guests.First):
        def reset(self, seed):
            seen.append(len(lines_of(log)) if log.exists() else 0)

    seen = []
    run_arena("rabbit", [Counting(), "greedy"], 4, log=log)
    assert seen == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, 'another match: seed: it has "0"'),
        ({"bots": ["greedy", "random"]}, "another match: bots"),
        ({"bots": {"random": "easy", "greedy": "greedy"}}, "another match: random has changed"),
        ({"risk": True}, "another match: risk: it has false"),
        ({"game": "machbox"}, "another match: game"),
        ({"sealed": True}, "another match: sealed"),
        ({"games": 2}, "more games than"),
        ({"resume": False}, "add --resume"),
    ],
)
def test_another_matchs_log_is_refused_and_kept(log, change, cause):
    match = {"game": "rabbit", "bots": ["random", "greedy"], "games": 8, "log": log}
    run_arena(**match)
    log.write_bytes(kept := log.read_bytes()[:-7])
    with pytest.raises(RallyError, match=cause):
        run_arena(**match | {"resume": True} | change)
    assert log.read_bytes() == kept


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: b"my notes", "line 1: damaged JSON"),
        (lambda text: b'{"a": 1}\n', "line 1: not a log of the arena"),
        (lambda text: text.replace(b"\n", b"\n{\n", 1), "line 2: damaged JSON"),
        (lambda text: text.replace(b"\n", b"\r"), "line 1: damaged JSON"),
        (lambda text: text.partition(b"\n")[2], "line 1: a log tells of its one match"),
        (lambda text: text.replace(b'"log_version":2', b'"log_version":9'), "version 9"),
        (lambda text: text.decode().encode("utf-16"), "saved as UTF-8"),
    ],
)
def test_a_file_that_is_no_sound_log_is_refused_and_kept(log, spoil, cause):
    run_arena("rabbit", ["random", "greedy"], 4, log=log)
    log.write_bytes(kept := spoil(log.read_bytes()))
    with pytest.raises(RallyError, match=cause):
        run_arena("rabbit", ["random", "greedy"], 4, log=log, resume=True)
    assert log.read_bytes() == kept


def is_refused_and_kept(log, cause, *match, **options):
    kept = log.read_bytes()
    with pytest.raises(RallyError, match=cause):
        run_arena(*match, log=log, resume=True, **options)
    return log.read_bytes() == kept


@pytest.fixture(scope="module")
def four_lines(tmp_path_factory):
    run_arena("rabbit", ["random", "greedy"], 4, log=(log := tmp_path_factory.mktemp("log") / "games.jsonl"))
    return sorted(lines_of(log), key=lambda line: (line["deal"], line["seating"]))


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("match_id", lambda old: "0x0", "from another match"),
        ("match_id", lambda old: None, "from another match"),
        ("deal", lambda old: 0, "in the log already, on line 2"),
        ("deal", lambda old: -1, "deal"),
        ("deal", lambda old: 2, "deal_number"),
        ("deal", lambda old: 99, "more games"),
        ("seating", lambda old: [0, 2], "no deal 1 with the seating"),
        ("players", lambda old: old[::-1], "players"),
        ("game", lambda old: "machbox_v1", "game"),
        ("rules", lambda old: old | {"risk": True}, "rules"),
        ("deal_seed", lambda old: "0x5", "deal_seed"),
        ("moves", lambda old: ["forward", *old], "move 1"),
        ("moves", lambda old: old[:-1], "should finish the game"),
        ("forfeit", lambda old: {"seat": 0, "cause": "time"}, "should finish the game"),
        ("rewards", lambda old: old[::-1], "rewards"),
        ("rewards", lambda old: old[:1], "rewards"),
        ("turns", lambda old: old + 1, "turns"),
        ("length", lambda old: old + 1, "length"),
        ("cut_off", lambda old: not old, "cut_off"),
        ("counts", lambda old: dict.fromkeys(old, (999, 999)), "counts"),
        ("counts", lambda old: old | {"seconds": [1]}, "counts"),
        ("counts", lambda old: {}, "counts"),
    ],
)
def test_all_that_a_line_says_is_checked_before_any_game_is_added(log, four_lines, key, change, cause):
    *lines, last = four_lines
    log.write_text("\n".join(map(json.dumps, [*lines, last | {key: change(last[key])}])))
    assert is_refused_and_kept(log, f"line 4: .*{cause}", "rabbit", ["random", "greedy"], 8)


def test_lines_of_other_bots_with_the_same_names_and_deals_are_refused(log, tmp_path):
    run_arena("rabbit", ours := {"a": "random", "b": "greedy"}, 2, log=log)
    run_arena("rabbit", ours | {"a": "greedy"}, 4, log=(theirs := tmp_path / "theirs"))
    log.write_text(log.read_text() + theirs.read_text().splitlines(True)[-1])
    assert is_refused_and_kept(log, "line 3: this game is from another match", "rabbit", ours, 4)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("sealed", [False, True])
def test_a_log_of_three_seats_and_several_lineups_passes_its_own_check(log, sealed):
    match, options = ("rabbit", ["random", "greedy"] * 2, 6), {"players": 3, "sealed": sealed, "log": log}
    assert untimed(run_arena(*match, **options)) == untimed(run_arena(*match, **options, resume=True))


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("games_before", [0, 2])
def test_a_log_refuses_a_second_writer(log, tmp_path, link, games_before):
    class Meddler(guests.First):
        def reset(self, seed):
            if not refusals and len(lines_of(log)) == games_before:
                if link:
                    link(alias, log)
                options = {"log": alias if link else log, "resume": True}
                with ThreadPoolExecutor() as pool:
                    second = pool.submit(run_arena, "rabbit", ["random", "greedy"], 4, **options)
                refusals.append(str(second.exception()))

    refusals, alias = [], tmp_path / "alias"
    run_arena("rabbit", [Meddler(), "greedy"], 4, log=log)
    assert "another command is writing to" in refusals[0]
    assert len(lines_of(log)) == 4


def test_a_match_that_never_began_leaves_no_log(log):
    with pytest.raises(RallyError, match="no bot"):
        run_arena("rabbit", ["nobody", "greedy"], 4, log=log)
    assert not log.exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_one_line(rally):
    status, _, error = rally("arena", "rabbit", "random", "greedy", "--games", 4, "--log", "/dev/full")
    assert (status, "No space left" in error, error.count("\n")) == (2, True, 1)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_sealed_match_that_is_killed_goes_on_and_can_be_repeated(log, workers):
    match = "rabbit", ["tests.guests:Seeded", "greedy"], 200
    words = "arena", match[0], *match[1], "--games=200", "--sealed", f"--log={log}", f"--workers={workers}"
    with subprocess.Popen([sys.executable, "-m", "rally_agents", *words], cwd=ROOT) as arena:
        while arena.poll() is None and not (log.exists() and log.read_text().count("\n") > 5):
            time.sleep(0.01)
        arena.send_signal(signal.SIGKILL)
    assert log.read_text().count("\n") < 200
    report = run_arena(*match, sealed=True, log=log, resume=True, workers=workers)
    assert untimed(report) == untimed(run_arena(*match, report["seed"], sealed=True))
    assert len(lines_of(log)) == 200
