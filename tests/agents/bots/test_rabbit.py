import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena
from rally_agents.arena.trials import Idler
from rally_agents.bots.games.rabbit import least_turns
from tests.helpers import random_walk

EYES = (0, 0.05, 0.08, 0.12, 0.16)
KNOWN = {False: (6.15, 6.59, 6.82, 7.11, 7.39), True: (9.30, 9.57, 9.76, 9.92, 10.02)}


def turns_alone(bot, games=4000, **rules):
    """The mean, and half of its 95% interval."""
    rounds = run_arena("rabbit", [bot, Idler()], games, **rules)["rounds"]
    return rounds["mean"] + 0.75, rounds["high"] - rounds["mean"]


@pytest.mark.parametrize("risk", [False, True])
def test_the_bound_gives_the_known_answers(risk):
    assert [least_turns(eye, risk) for eye in EYES] == pytest.approx(KNOWN[risk], rel=0.005)


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"risk": True},
        {"eye": 0},
        {"eye": 0.16},
        {"eye": 0.16, "risk": True},
        {"distance": 200, "planks": [4, 9, 9, 14, 20, 31]},
    ],
)
def test_the_solver_comes_near_the_bound_and_not_under_it(rules):
    turns, margin = turns_alone("solver", **rules)
    assert least_turns(**rules) - 2 * margin < turns < 1.03 * least_turns(**rules)


@pytest.mark.slow_after_first
@pytest.mark.parametrize(("risk", "turns", "first_seat"), [(False, 6.86, 0.70), (True, 9.80, 0.61)])
def test_greedys_figures(risk, turns, first_seat):
    measured, margin = turns_alone("greedy", 10_000, risk=risk)
    assert measured == pytest.approx(turns, abs=2 * margin)
    assert run_arena("rabbit", ["greedy"] * 2, 10_000, risk=risk)["seats"][0]["win_rate"] == pytest.approx(
        first_seat, abs=0.02
    )


def greedy_by_the_book(view):
    planks, risk = view["rules"]["planks"], view["rules"]["risk"]
    plank, percent = (max(planks), 40) if risk else (planks[view["plank"]], 85)
    if "heading" in view:
        return f"aim:{percent}"
    if view["seen"]["island"] <= (sorted(planks)[-4] if risk else plank):
        return "call"
    headings = [0, *(side * degrees for degrees in (10, 20, 30, 45, 60, 90, 135) for side in (1, -1)), 180]
    is_open = [way is None or way >= plank * percent / 100 + 4 for way in view["seen"]["ways"]]
    return f"heading:{headings[is_open.index(True)] if any(is_open) else 0}"


@pytest.mark.slow_after_first
@pytest.mark.parametrize("risk", [False, True])
def test_greedy_is_the_bot_that_the_rules_describe(risk):
    bot = load_bot("greedy", "rabbit")
    for seed in range(15):
        game = rally_env.new_game("rabbit", seed, players=3, risk=risk, random_obstacles=5, max_rounds=15)
        while not game.is_over:
            game.play(choice := bot.choose(view := game.position(game.to_move)))
            assert choice == greedy_by_the_book(view)


def test_a_bot_of_the_other_game_is_refused(short_run):
    with pytest.raises(BotError, match=r"plays machbox(_v1)?, not rabbit_v0"):
        load_bot(short_run[0], "rabbit")
    with pytest.raises(BotError, match=r"plays machbox(_v1)?, not rabbit_v0"):
        load_bot("greedy", "machbox").choose(next(random_walk(rally_env.new_game("rabbit"))).position())
