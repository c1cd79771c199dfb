import hashlib
import pickle
import shlex

import numpy as np
import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena, suite
from rally_agents.arena.trials import Pinned
from rally_agents.bots.identity import fingerprint
from rally_agents.bots.loading import load_player
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.shipped import FOLDER
from rally_agents.config import read_config
from rally_env.games.machbox.actions import DISCARD, LANE
from rally_env.games.machbox.layout import OWN
from tests.helpers import DATA, ROOT, check_recorded, python

FILES = sorted(FOLDER.glob("*.safetensors"))
SLOW = pytest.mark.slow


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_each_network_is_small_and_has_its_recipe(file):
    recipe, network = read_config(ROOT / "configs" / f"{file.stem}.toml"), load_bot(file).network
    assert file.stat().st_size < 3e6
    assert tuple(len(layer.bias) for layer in network.hidden) == recipe.network.hidden


def test_they_are_small_together():
    assert sum(file.stat().st_size for file in FILES) < 10e6


def test_no_recipe_for_the_newest_machbox_meets_a_yardstick():
    recipes = [read_config(file) for file in ROOT.glob("configs/machbox_v1_*.toml")]
    assert len(recipes) == 12
    assert all(
        "sparring" in name or "racer" in name for recipe in recipes for name in recipe.league.opponents
    )
    assert {recipe.report.keep for recipe in recipes} == {"latest"}
    starts = {ROOT / recipe.start_from for recipe in recipes if recipe.start_from}
    shipped = {FOLDER / f"machbox_v1_ppo{rule}_1.safetensors" for rule in ("", "_recovery")}
    assert starts == {*shipped, ROOT / "runs/machbox_v1_ppo_relative_1"}


def test_the_weights_of_the_first_suite_are_as_released():
    for name, digest in map(str.split, (DATA / "suite_1_weights.txt").read_text().splitlines()):
        assert hashlib.sha256((FOLDER / name).read_bytes()).hexdigest() == digest


@pytest.mark.parametrize("game", suite.SUITES)
def test_a_suite_pins_its_rules_and_all_that_its_opponents_depend_on(game):
    """A network by its weights and temperature, and a scripted bot by its moves."""
    lines = [f"seed {suite.SEED}, {suite.GAMES} games"]
    for trial in suite.SUITES[game]:
        table = rally_env.variant(game, **trial.rules)
        rival, batch, moves = (
            load_player(trial.rival(), table).bot,
            rally_env.Batch(table, 8),
            hashlib.sha256(),
        )
        for step in range(0 if isinstance(rival, NeuralBot) else 60):
            moves.update(actions := rival.act(batch.observations, batch.masks, np.full(8, step, np.uint64)))
            batch.step(actions)
        pin = fingerprint(rival, table) if isinstance(rival, NeuralBot) else moves.hexdigest()[:16]
        lines.append(f"{trial.title}: {pin} {table.rules}")
    check_recorded(DATA / f"suite_{suite.VERSIONS[game]}_{game}.txt", "\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("name", "game", "rules", "file", "temperature"),
    [
        ("ppo", "machbox_v0", {}, "machbox_ppo", 0),
        ("easy", "machbox_v0", {}, "machbox_ppo", 8),
        ("hard", "machbox_v1", {}, "machbox_v1_ppo_relative", 0),
        ("ppo", "machbox_v1", {"recovery": True}, "machbox_v1_ppo_relative", 0),
        ("ppo", "machbox_v1", {"length": 20, "lanes": 9}, "machbox_v1_ppo_relative", 0),
        ("machbox_v1_ppo_recovery", "machbox_v1", {}, "machbox_v1_ppo_recovery", 0),
        ("medium", "machbox_v1", {"players": 3}, "machbox_v1_medium_relative", 0),
    ],
)
def test_machboxs_bots_go_by_the_table_and_not_by_how_they_were_loaded(name, game, rules, file, temperature):
    table, own = (
        rally_env.variant(game, **rules),
        load_bot(FOLDER / f"{file}.safetensors", temperature=temperature),
    )
    position, rivals = rally_env.Game.deal(table, 0).position(), ["greedy"] * (table.players - 1)
    for loaded_for in ("machbox_v0", "machbox_v1"):
        assert pickle.loads(pickle.dumps(bot := load_bot(name, loaded_for))).analyse(position) == own.analyse(
            position
        )
        assert len({run_arena(table, [each, *rivals], 6)["rounds"]["mean"] for each in (bot, own)}) == 1


@pytest.mark.parametrize("risk", [False, True])
@pytest.mark.parametrize("obstacles", [0, 3])
def test_ppo_picks_its_network_by_the_rules(risk, obstacles):
    batch = rally_env.Batch("rabbit", 32, players=3, risk=risk, random_obstacles=obstacles)
    own = load_bot(FOLDER / f"rabbit_ppo{'_risk' * risk}{'_obstacles' * bool(obstacles)}.safetensors")
    seen = batch.observations, batch.masks
    assert np.array_equal(load_bot("ppo", "rabbit").probabilities(*seen), own.probabilities(*seen))


@pytest.mark.parametrize(
    ("rules", "least"),  # it wins 52% and 41%, with standard errors of 0.7 and 1.1
    [({"planks": [4, 4, 9, 9, 22, 22]}, 0.47), ({"distance": 500, "risk": True}, 0.35)],
)
def test_rabbits_ppo_plays_other_planks_and_long_lakes(rules, least):
    batch = rally_env.Batch("rabbit", 32, **rules)
    seen, own = (batch.observations, batch.masks), load_bot("rabbit_ppo_relative", "rabbit")
    assert np.array_equal(load_bot("ppo", "rabbit").probabilities(*seen), own.probabilities(*seen))
    assert run_arena("rabbit", ["ppo", "greedy"], 1000, **rules)["bots"][0]["win_rate"] > least


def test_rules_that_a_network_does_not_fit_get_the_command_to_train_one(rally, tmp_path):
    game = rally_env.new_game("machbox", length=30)
    with pytest.raises(BotError, match="no shipped network fits") as refusal:
        Pinned("machbox_v1_ppo").load().choose(game.position())
    (tmp_path / "tiny.toml").write_text("steps = 1\n[ppo]\ngames = 8\n[report]\ngames = 2\nfinal_games = 2")
    command = shlex.split(str(refusal.value).partition("To train one: rally ")[2])
    assert rally(*command, "--config", "tiny.toml", "--out", "run")[0] == 0
    assert load_bot("run").trained_for == game.variant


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


@pytest.mark.parametrize("level", ["easy", "medium"])
def test_the_levels_make_no_senseless_moves(level):
    """They do not hit their own racer, stop short of a win, or pass on an open road."""
    batch, bot = rally_env.Batch("machbox", 200, autoreset=False, recovery=True), load_bot(level)
    forward, end_turn, turns, idle = *map(batch.action_names.index, ("forward", "end_turn")), 0, 0
    while not batch.is_over.all():
        actions = bot.act(batch.observations, batch.masks, np.zeros(1))
        own, could_move = OWN.read(batch.observations), batch.masks[:, forward] > 0
        closes = could_move & ((actions == end_turn) | ((actions >= DISCARD) & (actions < LANE)))
        assert not (closes & (own["finish"] == 1)).any()
        turns, idle = turns + (actions == end_turn).sum(), idle + closes.sum()
        batch.step(actions)
    counts = batch.counts()
    assert counts["hits_taken"].sum() == counts["hits_given"].sum()
    assert idle < {"easy": 0.01, "medium": 0.1}[level] * turns


@pytest.mark.parametrize(
    ("name", "rules", "rival", "games", "least"),
    [
        ("machbox", {}, "greedy", 300, 0.92),  # it wins 97.5%
        ("machbox", {"recovery": True}, "greedy", 300, 0.9),  # 96%
        ("machbox_v0", {}, "greedy", 300, 0.93),  # 98%
        ("rabbit", {"random_obstacles": 6}, "greedy", 2000, 0.59),  # 63%
        pytest.param("machbox", {"players": 4}, "greedy", 2000, 0.5, marks=SLOW),  # 55.5%
        pytest.param("machbox", {}, "machbox_v1_ppo", 2000, 0.49, marks=SLOW),  # 54.5%
        pytest.param("machbox", {"recovery": True}, "machbox_v1_ppo_recovery", 2000, 0.43, marks=SLOW),  # 49%
    ],
)
def test_ppo_keeps_its_strength(name, rules, rival, games, least):
    """Each threshold is about five standard errors below the true rate. Even a short run beats Machbox's
    `greedy` this often, so it takes a strong rival to show that strength has been lost."""
    bots = ["ppo", *[rival] * (rules.get("players", 2) - 1)]
    assert run_arena(name, bots, games, **rules)["bots"][0]["win_rate"] > least


@pytest.mark.parametrize("recovery", [False, True])
def test_ppo_races_against_itself(recovery):
    """Under the rulebook 12 are cut off, give or take 5. The trainer calls 60 stalling."""
    assert run_arena("machbox", ["ppo", "ppo"], 400, recovery=recovery)["cut_off"] < 40


def test_they_play_without_torch(name):
    code = f"""
import sys, rally_env, rally_agents
game = rally_env.new_game({name!r})
for bot in ("ppo", "search"):
    game.play(rally_agents.load_bot(bot, {name!r}).choose(game.position()))
print(len(game.moves), "torch" in sys.modules)
"""
    assert python(code) == "2 False"
