"""A command cannot foresee the deals, and a ladder notices new weights wherever a bot keeps them."""

import http.server
import json
import shlex
import shutil
import sys
import threading
from pathlib import Path

import pytest

from rally_agents import load_bot
from rally_agents.arena import Ladder, as_html, compare, run_arena, run_suite
from rally_agents.arena.trials import SUITES, Trial
from rally_env import RallyError
from tests.agents.arena.test_comparing import make_run
from tests.helpers import untimed, write_files

PROGRAM = """
import json, sys
place = int(open(sys.argv[2] if sys.argv[2:] else "wei" + "ghts.txt").read())
for line in sys.stdin:
    request = json.loads(line)
    if request["position"]["turn"] < 2 and request["seed"]:
        with open(sys.argv[1], "a") as file:
            print(json.dumps(request["position"]["seen"]), file=file)
    print(json.dumps({"action": request["legal"][place]}), flush=True)
"""
CLASSES = """
import numpy, pathlib, random, rally_env
AT_IMPORT = int(pathlib.Path("weights.txt").read_text())

class AtImport:
    def choose(self, position):
        return rally_env.read_view(position).legal_actions()[AT_IMPORT]

class OwnChance:
    def __init__(self):
        self.chance = random.Random(0)

    def choose(self, position):
        return self.chance.choice(rally_env.read_view(position).legal_actions())

class ByBatch(OwnChance):
    def act(self, observations, masks, seeds):
        return (masks * numpy.random.default_rng(seeds).uniform(1, 2, masks.shape)).argmax(axis=1)

class Unseeded:
    def choose(self, position):
        legal = rally_env.read_view(position).legal_actions()
        place = int((pathlib.Path(__file__).parent / "weights.txt").read_text())
        return random.choice([*legal, legal[place]])
"""
COMPUTED = """
import rally_env

class Bot:
    def __init__(self):
        self.place = int(open("wei" + "ghts.txt").read())

    def choose(self, position):
        return rally_env.read_view(position).legal_actions()[self.place]
"""
RULES = {"max_rounds": 2}


@pytest.fixture(autouse=True)
def _files(users_folder):
    write_files({"program.py": PROGRAM, "mine.py": CLASSES, "computed.py": COMPUTED, "weights.txt": "0"})


def command(*arguments):
    return "cmd:" + shlex.join([sys.executable, "program.py", *arguments])


def seen(file):
    return set(Path(file).read_text().splitlines())


class Relay:
    def __init__(self, name):
        self.helpers = [load_bot(name, "rabbit")]
        self.choose, self.reset = self.helpers[0].choose, self.helpers[0].reset


WAYS = {
    "by name": lambda bot, **seed: run_arena("rabbit", [bot, "greedy"], 4, **seed, **RULES),
    "as an object": lambda bot, **seed: run_arena("rabbit", [load_bot(bot), "greedy"], 4, **seed, **RULES),
    "inside an object": lambda bot, **seed: run_arena("rabbit", [Relay(bot), "greedy"], 4, **seed, **RULES),
    "on a ladder": lambda bot, **seed: Ladder(f"{bot[-1]}.json", "rabbit", 4, **seed, **RULES).add(
        ["greedy", bot]
    ),
}


@pytest.mark.slow_after_first
@pytest.mark.parametrize("play", WAYS.values(), ids=WAYS)
def test_two_matches_share_no_deal_unless_they_are_given_a_seed(play):
    for file in "ab":
        play(command(file))
    for file in "cd":
        play(command(file), seed=7)
    assert seen("a") and not seen("a") & seen("b")  # noqa: PT018
    assert seen("c") == seen("d")


def test_two_suites_share_no_deal(monkeypatch):
    monkeypatch.setitem(SUITES, "rabbit_v0", {1: [Trial("greedy", "greedy", RULES)]})
    cards = [run_suite("rabbit", command(file), 4) for file in "ab"]
    assert not seen("a") & seen("b")
    assert "on secret deals" in as_html(cards[0])


def test_two_comparisons_with_a_command_share_no_deal_unless_they_are_given_a_seed():
    for seed in range(2):
        make_run(f"runs/{seed}", seed, "rabbit_ppo_obstacles", game="rabbit_v0", rules=RULES)
    for file, seed in zip("abcd", (None, None, 7, 7), strict=True):
        compare(["runs"], [command(file)], 4, seed)
    assert seen("a") and not seen("a") & seen("b")  # noqa: PT018
    assert seen("c") == seen("d")


def test_a_default_log_resumes_and_goes_on_from_a_seed_that_is_never_told():
    def play(games, **options):
        return run_arena("rabbit", [command("a"), "greedy"], games, **options, **RULES)

    told = play(4, log="log")
    assert (told["sealed"], untimed(play(4, log="log", resume=True))) == (True, untimed(told))
    assert [play(games, log="log", resume=True)["seed"] for games in (6, 8)] == [None, None]
    play(8, seed=told["seed"], sealed=True, log="foreseen")
    deals, foreseen = (
        [json.loads(line)["deal_seed"] for line in Path(file).read_text().splitlines()]
        for file in ("log", "foreseen")
    )
    assert (deals[:4], len({*deals, *foreseen})) == (foreseen[:4], 12)


def test_a_match_with_a_command_is_not_called_sealed_under_a_seed_that_it_could_guess():
    with pytest.raises(RallyError, match="could be guessed"):
        run_arena("rabbit", [command("a"), "greedy"], 2, 5, sealed=True)


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("bot", "is_named"),
    [
        ("mine:AtImport", True),
        ("mine.py:Unseeded", True),
        (command("a", "weights.txt"), True),
        (command("a"), False),
    ],
    ids=["at import", "at each move", "as an argument", "under a computed name"],
)
def test_a_ladder_rates_new_weights_anew_and_only_those(bot, is_named):
    Path("a").write_text("an earlier output")
    Ladder("ladder.json", "rabbit", 2, **RULES).add(["greedy", bot])
    Path("a").write_text("a later output")
    assert Ladder("ladder.json").add([bot]) == 0
    Path("weights.txt").write_text("-1")
    assert Ladder("ladder.json").report()["bots"][1]["changed"] == is_named
    with pytest.warns(UserWarning, match="plays no newcomer: .* has changed"):
        assert Ladder("ladder.json").add(["random"]) == 2
    with pytest.warns(UserWarning, match="has changed"):
        assert Ladder("ladder.json").add([bot]) == 4
    probes = [member["probe"] for member in json.loads(Path("ladder.json").read_text())["bots"][1::2]]
    assert probes == [None, None] or probes[0]["answers"] != probes[1]["answers"]


@pytest.mark.slow_after_first
@pytest.mark.parametrize("bot", ["mine:AtImport", command("a", "weights.txt")], ids=["a class", "a command"])
def test_a_log_does_not_go_on_with_new_weights(bot):
    Path("a").write_text("an earlier output")
    for games in (2, 4):
        run_arena("rabbit", [bot, "greedy"], games, 0, log="log", resume=True, **RULES)
    Path("weights.txt").write_text("-1")
    with pytest.raises(RallyError, match=r"weights\.txt has changed"):
        run_arena("rabbit", [bot, "greedy"], 6, 0, log="log", resume=True, **RULES)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("bot", ["computed:Bot", command("a")], ids=["a class", "a command"])
def test_a_log_notices_new_weights_under_a_computed_name(bot):
    def play(games):
        return run_arena("rabbit", ["greedy", bot], games, log="log", resume=True, **RULES)

    assert [play(games)["games"] for games in (2, 4)] == [2, 4]
    kept = Path("log").read_bytes()
    Path("weights.txt").write_text("-1")
    with pytest.raises(RallyError, match="has changed since, for it does not make its logged moves"):
        play(6)
    assert Path("log").read_bytes() == kept


@pytest.mark.parametrize("bot", ["mine:OwnChance", "mine:ByBatch", "tests.guests:Seeded"])
def test_a_bot_that_samples_is_not_taken_for_a_changed_one(bot):
    for games in (8, 12):
        report = run_arena("rabbit", [bot, "greedy"], games, log="log", resume=True, max_rounds=4)
    assert (report["games"], report["bots"][0]["first_foul"]) == (12, None)


@pytest.mark.parametrize(
    "source", [command("ran"), f"search,against={command('ran')}", "theirs:Bot", "theirs.py:Bot"]
)
def test_a_ladder_runs_no_code_that_only_its_file_names(source):
    write_files({"theirs.py": "open('ran', 'w')", "program.py": "open('ran', 'w')"})
    Ladder("ladder.json", "machbox", 2, **RULES).add(["greedy", "mine:AtImport"])
    stored = json.loads(Path("ladder.json").read_text())
    stored["bots"][1]["source"] = source
    Path("ladder.json").write_text(json.dumps(stored))
    with pytest.warns(UserWarning, match="plays no newcomer: you have not named"):
        assert Ladder("ladder.json").add(["random"]) == 2
    assert not Path("ran").exists()


@pytest.mark.slow_after_first
@pytest.mark.parametrize("is_moved", [False, True], ids=["another user's", "in another folder"])
def test_a_foreign_ladders_command_plays_once_it_has_been_named(is_moved, monkeypatch, tmp_path_factory):
    Ladder("ladder.json", "rabbit", 2, **RULES).add([command("a")])
    assert Ladder("ladder.json").add(["greedy"]) == 2
    if is_moved:
        monkeypatch.chdir(shutil.copytree(".", tmp_path_factory.mktemp("moved") / "ladder"))
    else:
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    with pytest.warns(UserWarning, match="if you trust it, add it again"):
        assert Ladder("ladder.json").add(["random"]) == 2
    assert Ladder("ladder.json").add([command("a")]) == 0
    assert Ladder("ladder.json").add(["random"]) == 2


def test_a_password_in_a_label_or_in_a_bots_own_error_is_kept_out():
    class Leaky:
        def choose(self, position):
            raise ConnectionError(f"no answer from {url}")

    url = "http://me:hunter2@127.0.0.1:9/?api_key=hunter3"
    report = run_arena("rabbit", {url: Leaky(), "greedy": "greedy"}, 2, log="log", record="games")
    written = [json.dumps(report), *(Path(file).read_text() for file in ("log", *report["replays"]))]
    assert not any("hunter" in text for text in written)


@pytest.mark.parametrize("flag", ["--json", "--csv", "--html", "--log"])
def test_no_output_replaces_a_log_or_a_ladder(rally, flag):
    run_arena("rabbit", ["greedy", "random"], 2, log="log", **RULES)
    Ladder("ladder.json", "rabbit", 2, **RULES).add(["greedy", "random"])
    for file in map(Path, ("log", "ladder.json")):
        kept = file.read_bytes()
        status, _, error = rally("arena", "rabbit", "greedy", "random", "--games=2", flag, file)
        assert (status, file.name in error, file.read_bytes()) == (2, True, kept)


@pytest.mark.slow
def test_a_ladder_and_a_log_notice_new_weights_behind_a_url_and_keep_its_password_out():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"action": request["legal"][place]}).encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, place = f"http://me:hunter2@127.0.0.1:{server.server_port}/?api_key=hunter3", 0
        Ladder("ladder.json", "rabbit", 2, **RULES).add(["greedy", url])
        assert Ladder("ladder.json").add([url]) == 0
        for games in (2, 4):
            run_arena("rabbit", [url, "greedy"], games, log="log", resume=True, **RULES)
        place = -1
        with pytest.raises(RallyError, match="has changed since") as refusal:
            run_arena("rabbit", [url, "greedy"], 6, log="log", resume=True, **RULES)
        with pytest.warns(UserWarning, match="has changed|name it in full") as warnings:
            assert Ladder("ladder.json").add([url]) == 2
        server.shutdown()
    texts = (
        refusal.value,
        Path("log").read_text(),
        Path("ladder.json").read_text(),
        as_html(Ladder("ladder.json").report()),
    )
    assert not any("hunter" in str(text) for text in (*texts, *(each.message for each in warnings)))
