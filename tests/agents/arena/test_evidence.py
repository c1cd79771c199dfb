"""Games with no chance get varied openings, and games that pay in chips are judged by the chips."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import rally_env
from rally_agents.arena import Ladder, as_html, compare, replay_from_log, run_arena
from rally_agents.arena.matches.openings import openings_for
from rally_agents.arena.reporting import tables
from rally_agents.arena.scoring.measure import measure_of
from rally_agents.bots.networks.botfile import BotFile, write_bot_file
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.mlp import Layer, Network
from rally_env import Replay
from tests import guests
from tests.agents.arena.test_comparing import make_run
from tests.helpers import untimed, write_files
from tests.own_games.conftest import _restored_registry, edited, example  # noqa: F401 (fixtures)

# ruff: noqa: F811

pytestmark = pytest.mark.usefixtures("users_folder")


class Leftmost(guests.First):
    def act(self, observations, masks, seeds):
        return masks.argmax(axis=1)


class Rightmost(guests.First):
    def act(self, observations, masks, seeds):
        return masks.cumsum(axis=1).argmax(axis=1)


class Cautious(guests.First):
    """Raises with a king or a pair, and else gives up. It loses most hands, and wins the big ones."""

    def act(self, observations, masks, seeds):
        is_strong = (observations[:, 2] == 1) | (observations[:, 6] == 1)
        return np.where(is_strong, Rightmost().act(observations, masks, seeds), masks.argmax(axis=1))


@pytest.fixture
def four(example):
    return example("connect_four")["CONNECT_FOUR"]


@pytest.fixture
def leduc(example):
    return example("leduc_poker")["LEDUC"]


def lines(file="log"):
    return list(map(json.loads, Path(file).read_text().splitlines()))


@pytest.mark.parametrize("sealed", [False, True])
def test_each_opening_is_new_and_is_played_from_both_seats(four, sealed):
    report = run_arena(four, [Leftmost(), Rightmost()], 400, 2**50, sealed=sealed, log="log", record="games")
    seatings = defaultdict(list)
    for line in lines():
        seatings[tuple(line["moves"][: line["opening"]])].append(line["seating"])
    assert (len(seatings), report["openings"], report["repeats"]) == (200, 4096, 0)
    assert all(sorted(each) == [[0, 1], [1, 0]] for each in seatings.values())
    assert "4,096 varied openings" in as_html(report)
    for replay in (replay_from_log("log", 9), Replay.load(report["replays"][0])):
        assert (replay.start, replay.game().is_over) == (rally_env.new_game(four).position(), True)


def test_the_openings_follow_from_the_seed_whether_bots_move_singly_or_resume(four):
    bots = {"a": Leftmost(), "b": "random"}
    whole = run_arena(four, bots, 20, 3)
    assert untimed(run_arena(four, bots | {"a": guests.First()}, 20, 3))["bots"] == whole["bots"]
    run_arena(four, bots, 8, 3, log="log")
    assert untimed(run_arena(four, bots, 20, 3, log="log", resume=True)) == untimed(whole)
    assert openings_for(rally_env.variant(four), 3)[:10] != openings_for(rally_env.variant(four), 4)[:10]


def test_a_bot_is_told_of_the_opening_and_one_with_memory_sees_it(four):
    class Remembers(Leftmost):
        def act(self, observations, masks, seeds, context):
            discs.extend(observations[context.is_first].sum(axis=(1, 2, 3)))
            return super().act(observations, masks, seeds)

    discs = []
    run_arena(four, [listener := guests.Listens(), Remembers()], 2, log="log")
    opening = lines()[0]["opening"]
    assert (opening > 2, len(listener.heard[0]), discs) == (True, opening + opening % 2, [1, 0])


@pytest.mark.slow
def test_a_game_with_few_openings_counts_each_once_unless_the_bots_vary(edited):
    tiny = edited("connect_four", "ROWS, COLUMNS, LINE = 6, 7, 4", "ROWS, COLUMNS, LINE = 2, 3, 2")
    few, many = (run_arena(tiny, [Leftmost(), Rightmost()], games) for games in (4, 2000))
    assert (many["openings"], many["repeats"], few["repeats"]) == (2, 1996, 0)
    assert many["pairwise"][0][1]["p_value"] > 0.05
    for key in ("low", "high", "rating"):
        assert many["bots"][0][key] == pytest.approx(few["bots"][0][key], abs=1e-6)
    assert "1,996 games only repeated earlier ones" in as_html(many)
    assert run_arena(tiny, [Leftmost(), "random"], 2000)["repeats"] < 20
    duel = run_arena(tiny, [Leftmost(), Rightmost()], until_decided=True)
    assert (duel["verdict"], duel["games"] < 1000) == ("undecided", True)


@pytest.mark.slow
def test_rule_options_that_remove_all_chance_bring_openings():
    assert openings_for(rally_env.variant("rabbit", eye=0, planks=[10] * 6, max_rounds=5), 0)
    for rules in ({}, {"eye": 0}, {"planks": [10] * 6}):
        assert not openings_for(rally_env.variant("rabbit", **rules), 0)


def test_a_ladder_varies_the_openings_as_the_arena_does(four):
    write_files({"mine.py": "from tests.agents.arena.test_evidence import Leftmost, Rightmost"})
    Ladder("ladder.json", four, 200).add(bots := ["mine:Leftmost", "mine:Rightmost"])
    report = Ladder("ladder.json").report()
    assert report["pairwise"] == run_arena(four, bots, 200)["pairwise"]
    assert "varied openings" in as_html(report)


def test_chips_count_and_not_hands(leduc):
    report = run_arena(leduc, {"random": "random", "cautious": Cautious()}, 4000)
    loose, cautious = report["bots"]
    assert (report["measure"], cautious["high"] < 0.5, cautious["reward_low"] > 0) == ("reward", True, True)
    assert cautious["score"] == pytest.approx((cautious["mean_reward"] + 1) / 2)
    assert cautious["rating_low"] > loose["rating_high"]
    assert report["pairwise"][1][0]["rate"] == pytest.approx(cautious["score"])
    assert report["pairwise"][1][0]["p_value"] < 0.01
    assert tables.ranked(report)["bots"][0]["name"] == "cautious"
    assert "Judged by the reward" in as_html(report)
    assert tables.score_in_words(report, "it").startswith("Mean reward against it: -")


def test_a_duel_for_chips_is_decided_by_them_and_even_means_a_small_part_of_the_stakes(leduc):
    assert run_arena(leduc, ["random", Cautious()], until_decided=True)["verdict"] == "second"
    twins = run_arena(leduc, [Cautious(), Cautious()], until_decided=True)
    assert (twins["verdict"], twins["even_within"] * 13 < 0.2) == ("even", True)


def test_a_ladder_judges_by_chips_too(leduc):
    write_files({"mine.py": "from tests.agents.arena.test_evidence import Cautious"})
    Ladder("ladder.json", leduc, 4000).add(["random", "mine:Cautious"])
    report = Ladder("ladder.json").report()
    assert (report["measure"], report["bots"][1]["rating_low"] > 0) == ("reward", True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*only one run")
def test_a_comparison_judges_by_chips_too(leduc):
    table, chart = rally_env.variant(leduc), {"cautious": ([2, 1, 0], 5), "loose": ([0, 0, 0], 0)}
    for name, (bias, pull) in chart.items():  # as `Cautious` and `random` play
        weight = np.zeros((3, table.layout.size), np.float32)
        weight[:, [2, 6]] = pull * np.arange(3)[:, None]
        network = Network([], "relu", Layer(weight, np.array(bias, np.float32)))
        write_bot_file(
            Path(f"{name}.safetensors"), BotFile(network, Interface(table), False, float(not pull))
        )
        make_run(name, 0, f"{name}.safetensors", game=leduc.id, rules={})
    report = compare(list(chart), ["random"], 4000)
    hands = run_arena(leduc, list(chart), 4000)["bots"][0]["high"]
    assert (report["measure"], hands < 0.5) == ("reward", True)
    assert min(report["groups"][0]["panel"]["mean"], report["pairs"][0]["win_rate"]["mean"]) > 0.5


@pytest.fixture
def costly(edited):
    return edited("leduc_poker", "    reward=reward,", "    reward=reward,\n    worst_reward=-13,")


def test_a_forfeit_never_pays_more_than_the_worst_result(costly):
    report = run_arena(costly, [guests.Raises(), "random"], 20, log="log")
    number, line = next((n, line) for n, line in enumerate(lines(), start=1) if line["forfeit"])
    assert (sorted(line["rewards"]), replay_from_log("log", number).rewards()) == ([-13, 1], line["rewards"])
    assert report["bots"][0]["reward_low"] <= report["bots"][0]["mean_reward"] < -1


@pytest.mark.slow
def test_a_log_of_version_1_goes_on_with_its_forfeits_at_their_full_cost(costly):
    whole = run_arena(costly, bots := [guests.Raises(), "random"], 20, log="log")
    old = [
        line | {"log_version": 1, "rewards": [max(each, -1) for each in line["rewards"]]} for line in lines()
    ]
    old[0]["match"] |= {"varies_openings": False}
    Path("log").write_text("\n".join(map(json.dumps, old)))
    assert untimed(run_arena(costly, bots, 20, log="log", resume=True)) == untimed(whole)


def test_a_game_that_pays_by_place_is_judged_by_place(four):
    for table in (rally_env.variant(four), rally_env.variant("rabbit", players=4)):
        assert measure_of(table).name == "place"


def test_the_intervals_and_the_p_value_allow_for_stopping_early():
    early = run_arena("rabbit", ["medium", "greedy"], until_decided=True)
    fixed = run_arena("rabbit", ["medium", "greedy"], early["games"])
    (ours, theirs), chances = (each["bots"][0] for each in (early, fixed)), early["pairwise"][0][1]
    assert ours["low"] < theirs["low"] < ours["win_rate"] == theirs["win_rate"]
    assert fixed["pairwise"][0][1]["p_value"] < chances["p_value"] <= 0.05


def test_no_dataset_begins_with_an_opening_of_any_match(four):
    table = rally_env.variant("connect_four")
    of_matches, of_datasets = set(openings_for(table, 0)), set(openings_for(table, 1, for_dataset=True))
    assert (len(of_matches), len(of_datasets), len(of_matches & of_datasets)) == (4096, 4096, 0)
