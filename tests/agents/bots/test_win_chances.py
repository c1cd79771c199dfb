"""Whatever is called a win chance is one, or is absent."""

import contextlib
import dataclasses
import shutil

import numpy as np
import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.arena import calibration, review
from rally_agents.arena.calibration import TOLERANCE, calibration_error, trusted_scope
from rally_agents.bots.analysis import pays_for_wins
from rally_agents.bots.networks.botfile import BotFile
from rally_agents.bots.networks.scope import Scope
from rally_agents.bots.networks.shipped import shipped_files
from rally_agents.config import Config
from rally_agents.serving.messages import MoveRequest
from rally_agents.serving.service import Service
from rally_agents.training import train, win_chances
from rally_agents.training.win_chances import with_measured_scopes
from rally_env import RallyError, Replay
from tests.helpers import DATA, played

LOST = {
    "game": "machbox_v1",
    "rules": {"recovery": True},
    "racers": [{"lane": 0, "row": 5, "hand": ["sand"]}, {"lane": 5, "row": 49, "hand": 5}],
}
PLAIN = {"outcome_weight": 0, "auxiliary_weight": 0, "haste": 0}
TINY = {"game": "rabbit", "steps": 600, "threads": 1, "network": {"hidden": [8]}}


@pytest.mark.parametrize("bot", ["machbox_v1_easy", "search,guide=machbox_v1_easy,nodes=100"])
def test_a_network_that_was_trained_for_another_reward_gives_none(bot):
    analysis = load_bot(bot).analyse(LOST)
    assert (analysis.win_chance, analysis.win_chances, analysis.value) == (None, None, None)
    assert sum(analysis.probabilities.values()) == pytest.approx(1)


def test_ppo_knows_a_lost_game_and_an_analysis_still_unpacks_as_five():
    _, _, chance, _, _ = analysis = load_bot("ppo").analyse(LOST)
    assert chance < 0.1
    assert analysis.value == pytest.approx(2 * chance - 1)


@pytest.mark.parametrize(
    ("game", "players", "expected"),
    [("machbox", 2, True), ("machbox", 5, True), ("rabbit", 2, True), ("rabbit", 3, False)],
)
def test_only_a_game_that_pays_for_the_win_alone_has_them(game, players, expected):
    assert pays_for_wins(rally_env.variant(game, players=players)) == expected


@pytest.mark.parametrize("bot", ["ppo", "search"])
def test_four_rabbits_have_expected_rewards_instead(bot):
    game = played(rally_env.new_game("rabbit", players=4), limit=2)
    analysis, (row, *_) = load_bot(bot, "rabbit").analyse(game.position()), review(Replay.of(game), bot)
    answer = Service().move(MoveRequest.read({"bot": bot, "position": game.position()}))
    assert [analysis.win_chance, analysis.win_chances, row["win_chance"], answer.win_chance] == [None] * 4
    assert all(-1 < value < 1 for value in (analysis.value, row["value"], answer.value))
    assert row["cost"] >= 0


def test_a_review_refuses_a_judge_whose_values_mean_something_else():
    with pytest.raises(RallyError, match="trained for the game's own reward"):
        review(Replay.of(played(rally_env.new_game("machbox"), limit=3)), "machbox_v1_easy")


@pytest.mark.parametrize(
    ("ppo", "has_value"),
    [
        (PLAIN, [False, True]),
        (PLAIN | {"gamma": 0.9}, [False, False]),
        (PLAIN | {"haste": 0.01}, [False, False]),
        (PLAIN | {"progress_reward": 0}, [True, True]),
        ({"gamma": 0.9}, [True, True]),
    ],
)
def test_a_bot_file_says_whether_its_value_was_shaped_or_discounted(tmp_path, ppo, has_value):
    config = TINY | {"ppo": {"games": 8, "rollout": 16, **ppo}, "report": {"games": 2, "steps": 100}}
    train(config, tmp_path, quiet=True)
    files, position = (min(tmp_path.glob("checkpoints/*")), tmp_path), rally_env.new_game("rabbit").position()
    analyses = [load_bot(file).analyse(position) for file in files]
    assert [each.value is not None for each in analyses] == has_value
    assert [each.win_chance for each in analyses] == [None, None]  # the run is too short to measure one


@pytest.mark.parametrize(("keep", "error"), [("latest", 0.0), ("latest", 0.2), ("best", 0.0)])
def test_a_long_run_gives_none_that_was_not_measured(tmp_path, monkeypatch, keep, error):
    monkeypatch.setattr(win_chances, "STEPS_TO_CALIBRATE", 1)
    monkeypatch.setattr(calibration, "calibration_error", lambda bot, table, seed: error)
    config = TINY | {"ppo": {"games": 8, "rollout": 16}, "report": {"games": 2, "steps": 100, "keep": keep}}
    train(config, tmp_path, quiet=True)
    first, kept = load_bot(min(tmp_path.glob("checkpoints/*"))), load_bot(tmp_path)
    assert (bool(first.scopes), bool(kept.scopes)) == (keep == "best", error == 0)


def test_an_older_bot_file_goes_by_the_config_of_its_run(tmp_path):
    run, position = (
        shutil.copytree(DATA / "formats/run_1", tmp_path / "run"),
        rally_env.new_game("rabbit").position(),
    )
    assert load_bot(run).analyse(position).win_chance is not None
    (run / "config.toml").write_text((run / "config.toml").read_text().replace("gamma = 1.0", "gamma = 0.9"))
    assert load_bot(run).analyse(position).win_chance is None


@pytest.mark.parametrize("rules", [{"risk": True, "random_obstacles": 6}, {"risk": True}, {}])
def test_a_bots_heads_are_those_that_it_plays_by(rules):
    batch = rally_env.Batch("rabbit", 256, observation="local", **rules)
    bot = load_bot("ppo", batch.variant)
    logits, values = bot.heads(batch.observations)
    actions = bot.act(batch.observations, batch.masks, np.zeros(256, np.uint64))
    assert np.array_equal(np.where(batch.masks, logits, -np.inf).argmax(axis=1), actions)
    assert np.array_equal(values, bot.values(batch.observations))


@pytest.mark.parametrize(
    ("bot", "rules"),
    [
        ("easy", {}),
        ("ppo,temperature=2", {}),
        ("ppo", {"distance": 1000}),
        ("search", {"distance": 1000}),
        ("ppo", {"max_rounds": 3}),
        ("ppo", {"obstacles": [{"circle": [40, 0, 9]}]}),
    ],
)
def test_there_is_none_for_another_player_or_for_rules_that_were_not_measured(bot, rules):
    game = played(rally_env.new_game("rabbit", **rules), limit=2)
    for position in (game.position(), game.position(game.to_move)):
        answer = Service().move(MoveRequest.read({"bot": bot.partition(",")[0], "position": position}))
        assert load_bot(bot, "rabbit").analyse(position).win_chance is None
        assert answer.win_chance is None or "," in bot
    assert review(Replay.of(game), load_bot(bot, "rabbit"))[0]["win_chance"] is None


def test_a_scope_holds_its_variants_and_what_lies_between_them():
    scope = Scope.around(
        [rally_env.variant("rabbit", eye=eye, width=w) for eye, w in ((0.1, 50), (0, 90), (0.2, 60))]
    )
    tables = [{}, {"eye": [0.2, 0]}, {"eye": [0.1, 0.3]}, {"width": 91}, {"risk": True}, {"planks": [5] * 6}]
    assert [scope.holds(rally_env.variant("rabbit", **rules)) for rules in tables] == [True] * 2 + [False] * 4


def test_an_option_that_a_scope_does_not_list_must_have_its_default():
    bot = load_bot("machbox_ppo")  # its version of the game has no `recovery`
    games = [rally_env.new_game("machbox", recovery=recovery) for recovery in (False, True)]
    assert [bot.analyse(game.position()).win_chance is None for game in games] == [False, True]


def test_a_range_is_trusted_only_as_far_as_all_its_corners_are(monkeypatch):
    def error(bot, table, seed):
        """Off only where the first car is much the longer on a long road, and on narrow roads."""
        first, second = table.options.car_lengths
        return float(table.options.lanes < 4 or (first - second > 3 and table.options.length > 90))

    monkeypatch.setattr(calibration, "calibration_error", error)
    entry = {"ranges": {"length": [20, 100], "car_lengths": [1, 6]}, "choices": {"lanes": [3, 6]}}
    config = Config.read({"game": "machbox", "observation": "local", "report": {"win_chances": [entry]}})
    file = BotFile((bot := load_bot("ppo")).network, bot.interface, value_is_reward=True)
    (scope,) = with_measured_scopes(file, config, steps=1).scopes
    assert (scope.choices["lanes"], scope.ranges) == ([6], {"length": (40, 80), "car_lengths": (2, 5)})


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"rules": {"lanez": 3}}, "did you mean 'lanes'"),
        ({"ranges": {"players": [2, 4]}}, "among the choices"),
        ({"ranges": {"car_lengths": [[1, 1], [2, 3]]}}, "since it is a list"),
        ({"ranges": {"length": [20, 50]}}, "cannot play it"),
    ],
)
def test_rules_that_cannot_be_measured_are_refused_before_the_run(tmp_path, entry, complaint):
    config = {"game": "machbox", "observation": "features", "report": {"win_chances": [entry]}}
    with pytest.raises(RallyError, match=rf"report.win_chances\[0\]: .*{complaint}"):
        train(config, tmp_path)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("scale", [0, 3])
def test_a_network_that_is_blind_or_too_sure_is_found_out(scale):
    bot, table = load_bot("rabbit_ppo_local"), rally_env.variant("rabbit", risk=True)
    assert trusted_scope(bot, [table], seed=0).holds(table)
    value = bot.network.value._make(scale * part for part in bot.network.value)
    bot.network = dataclasses.replace(bot.network, value=value)
    assert trusted_scope(bot, [table], seed=0) is None


def tables_in(bot, count):
    """The usual tables, and others that are drawn evenly from each of the bot's scopes."""
    chance, engine = np.random.default_rng(0), bot.trained_for.engine
    for scope in bot.scopes:
        for _ in range(count if scope.ranges else 1):
            rules = {name: among[chance.integers(len(among))] for name, among in scope.choices.items()}
            for name, (least, most) in scope.ranges.items():
                usual = np.array(bot.trained_for.rules[name])
                drawn = chance.uniform(least, most, usual.shape if name == "planks" else ())
                rules[name] = (drawn.round().astype(int) if usual.dtype.kind == "i" else drawn).tolist()
            with contextlib.suppress(RallyError):
                yield engine.variant(rules)


@pytest.mark.slow
@pytest.mark.parametrize("network", shipped_files())
def test_a_shipped_networks_chances_are_true_wherever_it_gives_them(network):
    bot = load_bot(network)
    tables = [table for table in tables_in(bot, 8) if bot.value_is_reward and pays_for_wins(table)]
    errors = {str(table.rules): calibration_error(bot, table, seed=2026) for table in tables}
    assert {rules: error for rules, error in errors.items() if error > TOLERANCE} == {}
    assert errors or not bot.value_is_reward
