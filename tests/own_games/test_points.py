"""A game that pays points, in a range of its own."""

import gymnasium
import numpy as np
import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.arena import run_arena
from rally_agents.arena.reporting import tables
from rally_agents.envs import TextAECEnv
from rally_env import InvalidGame

SLOW = pytest.mark.slow
RANGE = "    reward_range=(10, 200),\n"


class Highest:
    """Takes its highest card, which is the best play."""

    def act(self, observations, masks, seeds):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)

    def choose(self, position):
        return position["legal"][-1]


class Fouls:
    def choose(self, position):
        return "no such card"


@pytest.fixture
def drafting(example):
    example("drafting")
    return "drafting"


def test_a_report_has_points_with_intervals_and_the_win_rate(drafting):
    report = run_arena(drafting, [Highest(), "random"], 200, players=2)
    best, other = report["bots"]
    assert 10 < other["reward_low"] < other["mean_reward"] < other["reward_high"] < best["reward_low"]
    assert best["reward_high"] - best["reward_low"] < 15 < best["mean_reward"] - other["mean_reward"]
    assert (report["measure"], best["low"] > 0.5) == ("reward", True)
    assert report["pairwise"][0][1]["p_value"] < 0.001
    words = tables.score_in_words(report, "random")
    assert (
        f"random: {best['mean_reward']:.2f} (" in words,
        f"Win rate: {best['win_rate']:.1%}" in words,
    ) == (True, True)


def test_a_forfeit_in_the_arena_pays_the_least_and_wins_nothing(drafting):
    culprit = run_arena(drafting, [Fouls(), "random", "random"], 12)["bots"][0]
    assert (culprit["reward_low"], culprit["mean_reward"], culprit["win_rate"]) == (10, 10, 0)


def forfeits_in_environments(engine):
    name = f"rally/{engine.name.capitalize()}-v0"
    single, vector = gymnasium.make(name), gymnasium.make_vec(name, 2)
    masked = [env.reset(seed=0)[1]["action_mask"].argmin(axis=-1) for env in (single, vector)]
    (text := TextAECEnv(engine, tries=1)).reset(seed=0)
    text.step("I give up.")
    return {single.step(masked[0])[1], *vector.step(masked[1])[1], text.rewards["player_0"]}


def test_a_forfeit_in_an_environment_pays_the_least(drafting):
    assert forfeits_in_environments(rally_env.variant(drafting).engine) == {10}


@SLOW
def test_with_no_range_a_forfeit_still_costs_as_much_as_playing_badly(edited):
    engine = edited(
        "drafting",
        RANGE,
        "",
        "return 10 + 3 * state.taken[seat].sum()",
        "return -5 * (state.taken[seat, 0] % 2)",
    )
    assert forfeits_in_environments(engine) == {-5}
    with pytest.raises(InvalidGame, match=r"must run from -1 to 1, not .*`reward_range`"):
        rally_env.check_game(engine)


def test_the_range_may_depend_on_the_options(edited):
    engine = edited("drafting", "(10, 200)", "lambda options: (0, 50 * options.players)")
    assert rally_env.variant(engine, players=4).reward_range == (0, 200)


@pytest.mark.parametrize(
    "ends", ["(5, 5)", "(9, 1)", "200", "(0, float('inf'))", "(0, '9')", "(0, 9), worst_reward=0"]
)
def test_a_range_that_is_none_is_refused(edited, ends):
    with pytest.raises(InvalidGame, match="reward_range"):
        edited("drafting", "(10, 200)", ends)


@SLOW
def test_a_run_learns_from_points_and_its_bot_foretells_them(drafting, rally, tmp_path):
    assert rally("train", drafting, "--steps", "3e5", "--threads", "1", "--out", tmp_path / "run")[0] == 0
    bot = load_bot(str(tmp_path / "run"))
    ours, theirs = run_arena(drafting, [bot, "random", "random"], 600)["bots"][:2]
    assert ours["reward_low"] > theirs["reward_high"] + 10
    paid = np.mean([each["mean_reward"] for each in run_arena(drafting, [bot] * 3, 600)["bots"]])
    values = [bot.analyse(rally_env.new_game(drafting, seed).position()).value for seed in range(200)]
    assert np.mean(values) == pytest.approx(paid, abs=8)


@SLOW
def test_flea_markets_scripted_player_is_no_pushover(example):
    example("flea_market")
    greedy, random = run_arena("flea_market", ["greedy", "random", "random"], 300)["bots"][:2]
    assert (greedy["low"] > 0.7, greedy["reward_low"] > random["reward_high"] + 5) == (True, True)
