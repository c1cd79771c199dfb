"""Registered games with unusual numbers of seats, actions or moves."""

import json

import pytest

from tests.helpers import ROOT, python

pytestmark = pytest.mark.slow

TRAINED = {
    "two actions": {},
    "thousands of actions": {"actions": 5000, "legal": 3},
    "hundreds of legal actions": {"actions": 200},
    "many seats": {"players": 20, "moves": 20},
    "seats that never move": {"players": 4, "moves": 1},
    "deals that are over at once": {"void": 30},
}
REFUSED = {
    "one seat": ({"players": 1}, "at least two seats"),
    "one action": ({"actions": 1}, "nothing to learn"),
    "only forced moves": ({"actions": 5, "legal": 1}, "nothing to learn"),
}
SCRIPT = """
import json, tempfile, warnings, rally_env, rally_agents, tests.agents.training.odd_games
from rally_agents.training import train

warnings.simplefilter("error", RuntimeWarning)

def outcome(rules):
    config = {"game": "odd", "rules": rules, "steps": 8000, "threads": 1, "network": {"hidden": [8]}}
    config["ppo"] = {"games": 32, "rollout": 8, "minibatch": 64, "keep": 1, "learning_rate": 0.03}
    config |= {"league": {"opponents": ["random"], "past": 1, "every": 5}, "report": {"games": 20}}
    with tempfile.TemporaryDirectory() as folder:
        try:
            model = train(config, folder, quiet=True)
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"}
        game = rally_env.new_game("odd", **rules | {"void": 0})
        chances = rally_agents.load_bot(folder).analyse(game.position()).probabilities
    return {"chance": chances["take:0"], "standstill_cost": model.config.ppo.standstill_cost}

print(json.dumps({name: outcome(rules) for name, rules in CASES.items()}))
"""


@pytest.fixture(scope="module")
def outcomes():
    """From one process of their own, since a registration lasts."""
    cases = TRAINED | {name: rules for name, (rules, _) in REFUSED.items()}
    return json.loads(python(f"CASES = {cases}\n{SCRIPT}", ROOT))


@pytest.mark.parametrize("case", TRAINED)
def test_it_learns_the_winning_move(outcomes, case):
    assert outcomes[case].get("chance", 0) > 0.8, outcomes[case]


@pytest.mark.parametrize("case", REFUSED)
def test_it_is_refused_with_the_reason(outcomes, case):
    assert outcomes[case]["error"].startswith("RallyError")
    assert REFUSED[case][1] in outcomes[case]["error"]


def test_a_game_that_measures_no_progress_is_not_charged_for_standing_still(outcomes):
    assert outcomes["two actions"]["standstill_cost"] == 0


def test_a_batch_that_skips_forced_moves_returns_from_a_game_that_has_no_others():
    script = """
import rally_env, tests.agents.training.odd_games
batch = rally_env.Batch("odd", 1, skip_forced=True, legal=1)
rewards, terminated, _ = batch.step(batch.random_actions())
print(rewards.tolist(), terminated.tolist(), batch.masks.tolist())
"""
    assert python(script, ROOT).strip() == "[[1.0, 1.0]] [True] [[1, 0]]"
