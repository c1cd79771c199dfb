import hashlib
import pickle
import shlex

import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena
from rally_agents.bots.networks.shipped import shipped_files
from rally_agents.config import read_config
from rally_agents.training.stages import stages_of
from scripts.manners import measure
from tests.helpers import DATA, ROOT, finish, python

FILES = list(shipped_files().values())
SLOW = pytest.mark.slow


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_each_network_is_small_and_has_its_recipe(file):
    recipe, network = read_config(ROOT / "configs" / f"{file.stem}.toml"), load_bot(file).network
    assert file.stat().st_size < 3e6
    assert tuple(len(layer.bias) for layer in network.hidden) == recipe.network.hidden


def test_they_are_small_together():
    assert sum(file.stat().st_size for file in FILES) < 10e6


@pytest.mark.parametrize("game", ["machbox", "rabbit"])
@pytest.mark.parametrize("level", ["easy", "medium", "hard"])
def test_a_level_owes_nothing_to_the_bots_that_it_is_measured_against(game, level):
    """One command makes it from nothing: each stage meets only earlier ones, and is judged by `random`."""
    last = read_config(ROOT / "configs" / f"{load_bot(level, game).name}.toml")
    assert not {file.stem for file in stages_of(last)} & set(shipped_files())
    for recipe in (*stages_of(last).values(), last):
        assert len(recipe.recipes) == len(recipe.league.opponents) + bool(recipe.start_from)
        assert (recipe.report.panel, recipe.report.keep) == (("random",), "latest")
        assert not recipe.imitation.is_on


def test_the_weights_of_the_first_suite_are_as_released():
    for name, digest in map(str.split, (DATA / "suite_1_weights.txt").read_text().splitlines()):
        assert hashlib.sha256(shipped_files()[name.partition(".")[0]].read_bytes()).hexdigest() == digest


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("name", "game", "rules", "file", "temperature"),
    [
        ("ppo", "machbox_v0", {}, "machbox_ppo", 0),
        ("easy", "machbox_v0", {}, "machbox_ppo", 8),
        ("ppo", "machbox_v0", {"length": 30}, "machbox_v1_ppo_local", 0),
        ("hard", "machbox_v1", {}, "machbox_v1_ppo_local", 0),
        ("ppo", "machbox_v1", {"recovery": True}, "machbox_v1_ppo_local", 0),
        ("ppo", "machbox_v1", {"length": 20, "lanes": 9}, "machbox_v1_ppo_local", 0),
        ("machbox_v1_ppo_recovery", "machbox_v1", {}, "machbox_v1_ppo_recovery", 0),
        ("medium", "machbox_v1", {"players": 3}, "machbox_v1_medium_local", 0),
    ],
)
def test_machboxs_bots_go_by_the_table_and_not_by_how_they_were_loaded(name, game, rules, file, temperature):
    table, own = (
        rally_env.variant(game, **rules),
        load_bot(file, temperature=temperature),
    )
    position, rivals = rally_env.Game.deal(table, 0).position(), ["greedy"] * (table.players - 1)
    for loaded_for in ("machbox_v0", "machbox_v1"):
        assert pickle.loads(pickle.dumps(bot := load_bot(name, loaded_for))).analyse(position) == own.analyse(
            position
        )
        assert len({run_arena(table, [each, *rivals], 6)["rounds"]["mean"] for each in (bot, own)}) == 1


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "rules",
    [
        {"planks": [4, 4, 9, 9, 22, 22]},
        {"distance": 500, "risk": True},
        {"eye": 0.3, "width": 30, "random_obstacles": 2},
    ],
)
def test_rabbits_ppo_holds_its_own_on_other_tables(rules):
    """The standard errors are about 1 point."""
    assert run_arena("rabbit", ["ppo", "greedy"], 1000, **rules)["bots"][0]["win_rate"] > 0.47


def test_rules_that_a_network_does_not_fit_get_the_command_to_train_one(rally, tmp_path):
    game = rally_env.new_game("machbox", length=30)
    with pytest.raises(BotError, match="machbox_v1_ppo was trained for length=50") as refusal:
        load_bot("machbox_v1_ppo").choose(game.position())
    (tmp_path / "tiny.toml").write_text("steps = 1\n[ppo]\ngames = 8\n[report]\ngames = 2\nfinal_games = 2")
    command = shlex.split(str(refusal.value).partition("train one: rally ")[2])
    assert rally(*command, "--config", "tiny.toml", "--out", "run")[0] == 0
    assert load_bot("run").trained_for.has_rules_of(game.variant)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rules"),
    [("machbox", {}), ("rabbit", {}), ("rabbit", {"risk": True}), ("rabbit", {"random_obstacles": 6})],
)
def test_the_levels_are_in_order(name, rules):
    beats = run_arena(name, ["random", "easy", "medium", "hard"], 1200, **rules)["pairwise"]
    assert all(beats[level + 1][level]["low"] > 0.5 for level in range(3))


@pytest.mark.slow
def test_easy_is_about_even_with_greedy_and_medium_half_way_to_hard():
    report = run_arena("machbox", ["greedy", "easy", "medium", "hard"], 1600, recovery=True)
    _, easy, medium, hard = (bot["rating"] for bot in report["bots"])
    assert abs(easy) < 70
    assert 0.35 < (medium - easy) / (hard - easy) < 0.65


@pytest.mark.slow_after_first
@pytest.mark.parametrize("recovery", [False, True])
@pytest.mark.parametrize("level", ["easy", "medium", "hard"])
def test_the_levels_race_like_people(level, recovery):
    """They take a win that is in their hand, and do not park on an open road."""
    figures = measure(level, "easy", 2000, recovery=recovery)
    _, missed_wins, parked, parked_idly, cut_off, rounds = figures.values()
    assert missed_wins < 0.15
    hard_parks = 0.015 if recovery else 0.25  # the rulebook lets it wait, and hit a stalled rival again
    assert parked < (hard_parks if level == "hard" else 0.04)
    assert parked_idly < 0.04
    assert cut_off < 0.03
    assert rounds < 25


@pytest.mark.parametrize("level", ["easy", "medium"])
def test_the_levels_do_not_hit_their_own_racers(level):
    finish(batch := rally_env.Batch("machbox", 200, autoreset=False, recovery=True), load_bot(level))
    assert batch.counts()["hits_taken"].sum() == batch.counts()["hits_given"].sum()


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("name", "rules", "rival", "games", "least"),
    [
        ("machbox", {}, "greedy", 300, 0.92),  # it wins 98%
        ("machbox", {"recovery": True}, "greedy", 300, 0.9),  # 97%
        ("machbox_v0", {}, "greedy", 300, 0.93),  # 98%
        ("rabbit", {"random_obstacles": 6}, "greedy", 2000, 0.59),  # 63%
        pytest.param("machbox", {"players": 4}, "greedy", 2000, 0.57, marks=SLOW),  # 63%
        pytest.param("machbox", {}, "machbox_v1_ppo", 2000, 0.68, marks=SLOW),  # 75%
        pytest.param("machbox", {"recovery": True}, "machbox_v1_ppo_recovery", 2000, 0.58, marks=SLOW),  # 64%
        pytest.param("machbox", {}, "machbox_v1_ppo_relative", 2000, 0.62, marks=SLOW),  # 69%
        pytest.param("machbox", {"recovery": True}, "machbox_v1_ppo_relative", 2000, 0.58, marks=SLOW),  # 64%
    ],
)
def test_ppo_keeps_its_strength(name, rules, rival, games, least):
    """Each threshold is at least five standard errors below the true rate. Even a short run beats Machbox's
    `greedy` this often, so it takes a strong rival to show that strength has been lost."""
    bots = ["ppo", *[rival] * (rules.get("players", 2) - 1)]
    assert run_arena(name, bots, games, **rules)["bots"][0]["win_rate"] > least


@pytest.mark.slow_after_first
@pytest.mark.parametrize("recovery", [False, True])
def test_ppo_races_against_itself(recovery):
    """The trainer calls 60 of these stalling."""
    assert run_arena("machbox", ["ppo", "ppo"], 400, recovery=recovery)["cut_off"] < 8


@pytest.mark.slow_after_first
def test_they_play_without_torch(name):
    code = f"""
import sys, rally_env, rally_agents
game = rally_env.new_game({name!r})
for bot in ("ppo", "search"):
    game.play(rally_agents.load_bot(bot, {name!r}).choose(game.position()))
print(len(game.moves), "torch" in sys.modules)
"""
    assert python(code) == "2 False"
