"""Learning to race: the cost of a standstill, the warning of one, mirrored weights and best responses."""

import json
import re
import shutil
import tomllib
from itertools import islice

import numpy as np
import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.config import read_run_config
from rally_agents.training import monitor, train
from rally_agents.training.selfplay.games import TrainingGames
from rally_agents.training.selfplay.pool import Pool
from rally_env import RallyError
from rally_env.games.machbox.mirror import flipped
from tests.helpers import DATA, random_walk

TINY = {"game": "machbox", "steps": 3000, "ppo": {"games": 32, "rollout": 16}, "report": {"games": 4}}


def test_both_seats_pay_for_each_round_of_a_standstill_after_the_first_two():
    table = TrainingGames(rally_env.Batch("machbox", 1), Pool([], 0), 0, None, standstill_cost=0.5)
    table.deal(0)
    moves = ["end_turn"] * 6 + ["forward"] + ["end_turn"] * 5
    paid = [table.play(np.array([table.batch.action_names.index(move)]), 0, 0).rewards[0] for move in moves]
    assert np.transpose(paid).tolist() == [[0, 0, 0, 0, -0.25, -0.25, 0, 0, 0, 0, 0, -0.25]] * 2


def test_a_new_run_has_that_cost_and_one_from_before_it_goes_on_without(tmp_path):
    assert train(TINY, tmp_path / "new", quiet=True).config.ppo.standstill_cost > 0
    assert read_run_config(tmp_path / "new").ppo.standstill_cost > 0
    assert read_run_config(shutil.copytree(DATA / "formats/run_1", tmp_path / "old")).ppo.standstill_cost == 0


def test_a_run_that_stalls_is_warned_once(tmp_path, monkeypatch):
    monkeypatch.setattr(monitor, "STEPS_TO_LEARN_RACING", 0)
    config = TINY | {"rules": {"max_rounds": 2}, "report": {"games": 4, "steps": 500}}
    with pytest.warns(UserWarning, match="stalling: 100% .* ppo.standstill_cost") as warned:
        train(config, tmp_path / "run", quiet=True)
    assert len(warned) == 1


def in_a_mirror(position):
    def car(each):
        width = 1 + each.get("kind", "").startswith("crossing")
        return each | {"lane": position["rules"]["lanes"] - width - each["lane"]}

    cars = {group: list(map(car, position[group])) for group in ("racers", "police", "traffic")}
    return json.loads(flipped(json.dumps(position | cars)))


def mirrored_games(**rules):
    """But for those with a crossing car being placed, stalled or half off the road, which differ a little."""
    for game in random_walk(rally_env.new_game("machbox", 2, players=3, **rules), limit=400):
        position, last = game.position(), game.variant.options.lanes - 1
        crossing = [car for car in position["traffic"] if car["kind"] != "oncoming"]
        if "placing" not in position and all(
            0 <= car["lane"] < last and not car["stalled"] for car in crossing
        ):
            yield game, rally_env.from_position(in_a_mirror(position))


@pytest.mark.parametrize("lanes", [5, 6])
def test_machboxs_mirror_gives_the_observation_and_mask_of_the_mirrored_position(lanes):
    table, games = rally_env.variant("machbox", players=3, lanes=lanes), 0
    mirror = table.engine.mirror(table)
    assert mirror.observation @ mirror.observation == pytest.approx(np.eye(table.layout.size + 1))
    for games, (game, image) in enumerate(mirrored_games(lanes=lanes), start=1):  # noqa: B007
        assert (mirror.observation @ [*game.observation(), 1])[:-1] == pytest.approx(image.observation())
        assert np.array_equal(game.action_mask()[mirror.actions] * (mirror.actions >= 0), image.action_mask())
    assert games > 150


def test_a_symmetric_run_treats_mirror_images_alike_and_can_be_started_from(tmp_path):
    train(TINY | {"symmetric": True, "network": {"hidden": [33, 16]}}, tmp_path / "a", quiet=True)
    train(TINY | {"symmetric": True, "start_from": str(tmp_path / "a")}, tmp_path / "b", quiet=True)
    bot = load_bot(tmp_path / "b")
    for game, image in islice(mirrored_games(), 40):
        ours, theirs = bot.analyse(game.position()), bot.analyse(image.position())
        assert ours.win_chance == pytest.approx(theirs.win_chance, abs=1e-5)
        assert {flipped(name): p for name, p in ours.probabilities.items()} == pytest.approx(
            theirs.probabilities, abs=1e-5
        )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"game": "rabbit"}, "rabbit_v0 has no mirror"),
        ({"observation": "raw"}, "only for our own MLP, on the observation features"),
        ({"game": "machbox_v0", "start_from": "ppo"}, "ppo was not trained so"),
    ],
)
def test_symmetry_is_refused_where_it_cannot_hold(tmp_path, changes, cause):
    with pytest.raises(RallyError, match=cause):
        train(TINY | {"symmetric": True} | changes, tmp_path / "run")


def test_exploit_is_gentle_with_a_trained_network_unless_told_otherwise(rally, tmp_path):
    (tmp_path / "c.toml").write_text(
        "[ppo]\ngames = 16\nentropy = [0.04, 0.01]\n[report]\ngames = 2\nfinal_games = 2"
    )
    command = "exploit", "machbox", "easy", "--steps", 1, "--config", "c.toml"
    status, out, _ = rally(*command, "--start-from", "easy", "--out", "warm", "--search", 2)
    assert (status, "With a search that knows its policy" in out) == (0, True)
    assert rally(*command, "--out", "cold")[0] == 0
    warm, cold = (
        tomllib.loads((tmp_path / run / "config.toml").read_text())["ppo"] for run in ("warm", "cold")
    )
    assert (warm["games"], warm["entropy"], warm["progress_reward"]) == (16, [0.04, 0.01], 0)
    assert warm["learning_rate"][0] < cold["learning_rate"][0] / 5
    assert "--search: rabbit's search" in rally("exploit", "rabbit", "ppo", "--search", 2)[2]


@pytest.mark.slow
def test_exploit_improves_on_a_plain_copy(short_run, rally):
    bot = short_run[0]
    out = rally("exploit", "machbox", bot, "--start-from", bot, "--steps", "1.2e7", "--threads", 1)[1]
    assert float(re.search(r"95% interval ([\d.]+)%", out)[1]) > 55
