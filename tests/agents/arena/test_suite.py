"""A suite's card: its score, what it knows the bot by, its rows, and the reference cards beside it."""

import csv
import hashlib
import json
from pathlib import Path
from statistics import fmean

import markdown
import numpy as np
import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import (
    as_csv,
    as_html,
    as_json,
    as_latex,
    as_markdown,
    reference_cards,
    run_arena,
    run_suite,
    suite,
)
from rally_agents.arena.trials import SUITES, Trial, find_suite
from rally_agents.bots.base import RandomBot
from rally_agents.bots.identity import fingerprint
from rally_agents.bots.loading import load_player
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.roster import built_in_bots
from rally_env import RallyError
from scripts import reference_cards as script
from tests import guests
from tests.agents.arena.test_reports import Page
from tests.helpers import DATA, check_recorded, write_files

GREEDY, RISK = Trial("greedy", "greedy", {}), Trial("risk", "greedy", {"risk": True}, seed=1)
SCORE = "score", "score_low", "score_high"


@pytest.fixture
def trials(monkeypatch):
    """Makes some trials the only suite of Rabbit."""
    return lambda *trials: monkeypatch.setitem(SUITES, "rabbit_v0", {1: list(trials)})


@pytest.fixture(scope="module")
def card():
    return run_suite("rabbit", "solver", 300)


def test_the_score_is_the_mean_win_rate_against_opponents(card):
    rates = [row["win_rate"] for row in card["trials"] if not row["trial"].startswith("alone")]
    assert (card["suite"], card["standard"], len(rates)) == ("rabbit_v0 suite 2", False, 6)
    assert card["score"] == pytest.approx(fmean(rates))
    assert (
        card["score"] - 0.03 < card["score_low"] < card["score"] < card["score_high"] < card["score"] + 0.03
    )
    assert card["fingerprint"] == fingerprint(load_bot("solver", "rabbit"), rally_env.variant("rabbit"))
    assert card["version"] == rally_env.__version__


def test_rabbits_card_has_the_distance_from_the_bound(card):
    rows = {row["trial"]: row for row in card["trials"]}
    assert rows["solver"]["win_rate"] == 0.5
    assert abs(rows["alone"]["over_bound"]) < 0.05


def test_playing_the_same_deals_twice_narrows_no_interval(trials):
    trials(GREEDY)
    once = run_suite("rabbit", "easy", 100)
    trials(GREEDY, GREEDY)
    assert [run_suite("rabbit", "easy", 100)[key] for key in SCORE] == pytest.approx(
        [once[key] for key in SCORE]
    )


class Picky(RandomBot):
    def check(self, variant):
        if variant.rules["risk"]:
            raise BotError("no risks")


def test_a_trial_that_is_refused_counts_as_lost(trials):
    trials(Trial("random", "random", {}), RISK)
    card = run_suite("rabbit", Picky(), 20)
    played, refused = card["trials"]
    assert (played["win_rate"] > 0, refused["refused"]) == (True, "no risks")
    assert [card[key] for key in SCORE] == pytest.approx(
        [played[key] / 2 for key in ("win_rate", "low", "high")]
    )
    assert "no result in 1 of the trials" in as_html(card)


def test_forfeits_count_as_lost_and_are_told_first(rally):
    status, out, _ = rally("arena", "rabbit", "tests.guests:Raises", "--suite", "--games", 4)
    score, forfeits, *_ = out.splitlines()
    assert (status, score.partition(" (")[0]) == (0, "tests.guests:Raises scores 0.0%")
    assert "forfeited all of its 24 games, which count as lost. The first: KeyError" in forfeits


@pytest.mark.parametrize("players", [2, 3])
def test_an_opponents_forfeit_is_no_win(trials, monkeypatch, players):
    monkeypatch.setattr(suite, "GAMES", 6)
    trials(Trial("broken", guests.Raises(), {"players": players}))
    card = run_suite("rabbit", "random")
    assert ([card[key] for key in SCORE], card["standard"]) == (pytest.approx([0, 0, 1]), False)
    trials(GREEDY)
    assert run_suite("rabbit", "random")["standard"]


def test_an_interrupted_card_has_no_score(trials):
    def stop(played, planned):
        if played > 4:
            raise KeyboardInterrupt

    trials(GREEDY, RISK)
    card = run_suite("rabbit", guests.First(), 4, stop)
    assert ([card[key] for key in SCORE], card["interrupted"]) == ([None] * 3, True)
    assert "no score, since it was interrupted" in as_html(json.loads(as_json(card)))
    assert "| no score |" in as_markdown(card)


def test_the_fingerprint_follows_a_bots_weights_and_not_its_name_or_what_it_learns(trials, users_folder):
    def known_as(bot):
        return run_suite("rabbit", bot, 2)["fingerprint"]

    trials(GREEDY._replace(rules={"max_rounds": 1}))
    code = "from tests.guests import First\nclass Bot(First):\n    weights = 'weights.txt'\n"
    write_files({"mine.py": code, "weights.txt": "1"})
    first = known_as("mine:Bot")
    assert known_as("other=mine.py:Bot") == first
    write_files({"weights.txt": "2"})
    assert known_as("mine:Bot") != first
    assert known_as("ppo") == known_as(load_bot("hard", "rabbit")) != known_as("ppo,temperature=1")
    assert known_as(spy := guests.Spy()) == known_as(spy) == known_as(guests.Spy())


@pytest.mark.parametrize(
    ("game", "version"), [(game, version) for game, versions in SUITES.items() for version in versions]
)
def test_a_suite_pins_its_rules_and_all_that_its_opponents_depend_on(game, version):
    """A network by its weights and temperature, and a scripted bot by its moves."""
    trials = find_suite(game, version).trials
    lines = [f"seed {', '.join(dict.fromkeys(str(trial.seed) for trial in trials))}, {suite.GAMES} games"]
    for trial in trials:
        table = rally_env.variant(game, **trial.rules)
        rival, batch = load_player(trial.opponent, table).bot, rally_env.Batch(table, 8)
        moves = hashlib.sha256()
        for step in range(0 if isinstance(rival, NeuralBot) else 60):
            moves.update(actions := rival.act(batch.observations, batch.masks, np.full(8, step, np.uint64)))
            batch.step(actions)
        pin = fingerprint(rival, table) if isinstance(rival, NeuralBot) else moves.hexdigest()[:16]
        lines.append(f"{trial.title}: {pin} {table.rules}")
    check_recorded(DATA / f"suite_{version}_{game}.txt", "\n".join(lines) + "\n")


def test_an_earlier_suite_plays_as_it_did_in_its_release(rally):
    status, out, _ = rally(
        "arena", "rabbit", "greedy", "--suite-version", 1, "--games", 4, "--json", "c.json"
    )
    then, now = (
        json.loads(file.read_text()) for file in (DATA / "formats/cards/greedy_1.json", Path("c.json"))
    )
    assert (status, now["suite"], "Scores on" in out) == (0, then["suite"], False)
    for old, new in zip(then["trials"], now["trials"], strict=True):
        assert {key: new[key] for key in old} == pytest.approx(old)


def test_a_bare_name_finds_each_version_of_its_suite():
    titles = [find_suite("machbox", version).title for version in (1, 2, None)]
    assert titles == ["machbox_v0 suite 1", "machbox_v1 suite 2", "machbox_v1 suite 3"]
    with pytest.raises(RallyError, match="no version 1 of this suite, only machbox_v1 suite 2, machbox_v1"):
        run_suite("machbox_v1", "greedy", suite_version=1)


@pytest.mark.parametrize("file", sorted(DATA.glob("formats/cards/*.json")), ids=lambda file: file.stem)
def test_a_stored_card_opens_with_all_its_trials(file):
    card = json.loads(file.read_text())
    titles = [row["trial"] for row in card["trials"]]
    assert [row["trial"] for row in csv.DictReader(as_csv(card).splitlines())] == titles
    assert all(title in as_html(card) for title in titles)
    assert json.loads(as_json(card)) == card
    assert ("no score" in as_markdown(card)) == ("score" not in card)


def test_the_command_prints_a_card_among_the_references_and_writes_it(rally):
    files = "--json", "c.json", "--csv", "c.csv", "--html", "c.html", "--markdown", "c.md", "--latex", "c.tex"
    status, out, _ = rally("arena", "machbox", "mine=greedy", "--suite", "--games", 12, *files)
    card, listed = json.loads(Path("c.json").read_text()), rally("arena", "machbox", "--suite")[1]
    assert (status, out.count("wins "), out.count("> mine")) == (0, 8, 1)
    assert out.startswith(f"mine scores {card['score']:.1%} (")
    assert "machbox_v1 suite 3 (not the standard run)" in out
    for text in (out, listed, Page(Path("c.html").read_text(encoding="utf-8")).text):
        assert all(each["command"] in text for each in reference_cards("machbox"))
    rows = list(csv.DictReader(Path("c.csv").read_text().splitlines()))
    assert [float(row["score"]) for row in rows] == [card["score"]] * 8
    assert (Path("c.md").read_text(), Path("c.tex").read_text()) == (as_markdown(card), as_latex(card))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("greedy random --latex row.tex", "add --suite"),
        ("greedy --suite --latex paper.tex", "paper.tex is in the way"),
        ("greedy --suite --latex row --markdown row", "in each other's way"),
        ("greedy random --suite", "takes one bot"),
        ("greedy --suite-version 9", "no version 9"),
        ("--suite --json card.json", "needs a bot"),
        ("--suite-version 1", "has no reference cards"),
        ("", "at least 2 bots"),
    ],
)
def test_misuse_is_refused_and_nothing_is_lost(rally, words, complaint):
    write_files({"paper.tex": (paper := "\\documentclass{article}\n\\begin{document}\n")})
    status, out, error = rally("arena", "rabbit", *words.split())
    assert (status, out, complaint in error) == (2, "", True)
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"paper.tex": paper}


@pytest.mark.parametrize("name", ["a|b\\|c", "<i>x</i> &amp;", "*a* _b_ c_d `e` ~~f~~ $g$", "![x](y) # \\"])
def test_a_name_stays_text_in_markdown(card, name):
    table = "|a|b|c|d|e|f|\n|-|-|-|-|-|-|\n" + as_markdown(card | {"bot": name})
    page = Page(markdown.markdown(table, extensions=["tables"]).partition("<tbody>")[2])
    assert page.tags == ["tr", *["td"] * 6]
    assert page.text.split("\n")[2::4][:2] == [name, card["fingerprint"]]


def test_a_name_stays_text_in_latex(card):
    figures = {"score": 0.5, "score_low": 0.4, "score_high": 0.625, "fingerprint": "f", "version": "1.0"}
    assert as_latex(card | figures | {"bot": "[\\input{x} & 5%_$#~^<--\n"}) == (
        r"{[}\textbackslash{}input\{x\} \& 5\%\_\$\#\textasciitilde{}\textasciicircum{}\textless{}{-}{-}"
        r"\textbackslash{}n & rabbit\_v0 suite 2 (not the standard run) & 50.0\% (40.0\% to 62.5\%) & 300 & f"
        " & 1.0 \\\\\n"
    )
    with pytest.raises(RallyError, match="only a suite's card"):
        as_latex(run_arena("rabbit", ["greedy", "random"], 2))


def test_the_reference_cards_are_of_the_shipped_bots_and_opponents(name):
    """If this fails, play them again with scripts/reference_cards.py."""

    def known_as(bot, rules):
        return fingerprint(load_player(bot, table := rally_env.variant(name, **rules)).bot, table)

    cards = reference_cards(name)
    opponents = [(trial.title, known_as(trial.opponent, trial.rules)) for trial in find_suite(name).trials]
    assert sorted(card["bot"] for card in cards) == sorted(script.BOTS)
    for card in cards:
        assert [(row["trial"], row["opponent"]) for row in card["trials"]] == opponents
        assert card["bot"] not in built_in_bots(name) or card["fingerprint"] == known_as(card["bot"], {})
        assert card["standard"] != card["command"].endswith(f"--games {card['games']}")
        assert not any(row["forfeits"] for row in card["trials"])


def test_no_reference_fills_the_scale(name):
    scores = {card["bot"]: card["score"] for card in reference_cards(name)}
    assert scores["random"] < scores["easy"] < scores["medium"] < scores["ppo"] <= max(scores.values()) < 0.9


def test_the_manuals_table_is_that_of_the_reference_cards():
    assert script.table() in script.PAGE.read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_references_command_repeats_its_card(name):
    """Another processor may round a network's sums otherwise, and so change a few games."""
    (shipped,) = (card for card in reference_cards(name) if card["bot"] == "greedy")
    again = script.play(shipped["command"])
    assert (again["fingerprint"], again["games"]) == (shipped["fingerprint"], shipped["games"])
    assert again["score"] == pytest.approx(shipped["score"], abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("bot", ["default run", "MaskablePPO"])
def test_the_command_of_a_trained_reference_makes_a_whole_card(bot):
    card = script.play(script.command_for("rabbit", bot, games=4, steps="1000"))
    assert [row["games"] for row in card["trials"]] == [4] * 8
