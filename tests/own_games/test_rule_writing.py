"""What an author may write in a rule or give as an option, and what they are told otherwise."""

import itertools
import json
import runpy
import subprocess
import traceback
from typing import Any

import numpy as np
import pytest

import rally_env
from rally_env import InvalidGame, InvalidRules
from rally_env.authoring import Block, Feature, Model, Status, rule, state_record
from rally_env.compiler import webassembly
from rally_env.compiler.jit import kernel

pytestmark = pytest.mark.usefixtures("_restored_registry")
STATE = state_record(
    [
        ("score", "i1", (5,)),
        ("hands", "i1", (5, 3)),
        ("shares", "f4", (5,)),
        ("done", "?", (5,)),
        ("found", "f8", (20,)),
    ]
)
NUMBERS = itertools.count()


@rule
def sum_up(state):
    scores, found = state.score[: state.players], state.found
    found[0], found[1], found[2] = state.score[: state.players].max(), scores.min(), scores.sum()
    found[3], found[4], found[5] = max(scores), min(state.shares[1:]), sum(state.done[::2])
    found[6], found[7], found[8] = np.max(state.hands[:, 1]), np.sum(state.hands[1:3]), state.hands.min()
    found[9], found[10], found[11] = scores.argmax(), np.argmin(state.hands[2]), scores.mean()
    found[12], found[13], found[14] = state.done[:2].any(), all(state.done[3:]), np.count_nonzero(state.done)
    found[15], found[16] = max((state.turn, state.max_turns)), state.score[4] in state.hands[0]


@rule
def move_about(state):
    state.hands[1 : state.players] = state.hands[: state.players - 1]
    state.hands[0] = state.hands[4]
    state.score = state.score[::-1]
    state.shares[:3] = state.hands[:3, 2]
    state.hands[3:] = state.score[:3]
    state.hands[1] -= state.hands[2]
    state.score[1:3] += 1
    state.score[3:] = 7, 8
    state.done[1:] = state.done[:-1]


def random_states(count):
    states, chance = np.zeros(count, STATE), np.random.default_rng(0)
    for name in ("score", "hands", "shares", "turn"):
        states[name] = chance.integers(-60, 60, states[name].shape)
    states["score"][0], states["hands"][1, 0, 1] = 120, states["score"][1, 4]
    states["done"], states["players"] = chance.random((count, 5)) < 0.5, chance.integers(2, 6, count)
    return states


def as_numpy_has_it(states):
    states = states.copy()
    for state in states:
        sum_up(state)
        move_about(state)
    return states


def assert_same(states, expected):
    for name in STATE.names:
        assert states[name] == pytest.approx(expected[name]), name


@kernel("tests")
def run_both(states):
    for index in range(len(states)):
        sum_up(states[index])
        move_about(states[index])


def test_slices_are_summed_and_copied_as_numpy_does_it():
    expected = as_numpy_has_it(states := random_states(50))
    run_both(states)
    assert_same(states, expected)
    states["players"] = 0
    with pytest.raises(ValueError, match="an empty slice has no largest"):
        run_both(states)


IN_NODE = """
const [code, states] = process.argv.slice(1, 3).map((hex) => Buffer.from(hex, "hex"));
const size = +process.argv[3];
const rules = new WebAssembly.Instance(new WebAssembly.Module(code)).exports, start = rules.__heap_base.value;
rules.memory.grow(1);
const memory = Buffer.from(rules.memory.buffer, start, states.length);
memory.set(states);
for (let at = start; at < start + states.length; at += size) rules.sum_up(at), rules.move_about(at);
console.log(memory.toString("hex"));
"""


@pytest.mark.slow
def test_slices_are_the_same_in_webassembly():
    states = random_states(50)
    code = webassembly.build({"sum_up": (sum_up, STATE), "move_about": (move_about, STATE)}, checks_all=True)
    command = ["node", "-e", IN_NODE, code.hex(), states.tobytes().hex(), str(STATE.itemsize)]
    answer = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert_same(np.frombuffer(bytes.fromhex(answer), STATE), as_numpy_has_it(states))


GAME = """import numpy as np
from rally_env.authoring import roll, rule
PRIZES = {1: 5}
def helper(state):
    return 1
@rule
def inner(state, seat):
    LINE
    return 0
def reward(state, seat):
    return inner(state, seat)
"""


class TwoSeats(Model):
    players: int = 2


def deal(state):
    state.status, state.turn, state.to_move = Status.FINISHED, 0, 0
    state.score[:] = 100


def do_nothing(state, other):
    pass


def forgets_to_return(state, seat):
    pass


def observe(state, seat, observation):
    pass


def points(state, seat):
    return state.score[seat] * 2 + state.score[0]


def registered(**parts):
    rules = {"deal": deal, "play": do_nothing, "mark_legal": do_nothing, "observe": observe, "reward": points}
    shapes = {
        "state": STATE,
        "options": TwoSeats,
        "action_names": ["a"],
        "layout": Block("own", Feature("a", "")),
    }
    return rally_env.register_game(f"written_{next(NUMBERS)}", **rules | shapes | parts)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("state.turn = (state.score == 1).sum()", "cannot make an array.*Write a `for` loop"),
        ("state.turn = len([card for card in state.score])", "Write a `for` loop"),
        ("state.turn = np.zeros(3)[0]", "cannot make an array"),
        ("state.score[:2].sort()", "Write a `for` loop"),
        ("state.turn = helper(state)", "`helper` is not a rule. Write `@rule`"),
        ("state.turn = PRIZES[1]", "cannot read `PRIZES`. Make it a number, a tuple"),
        ("state.turn = state.scores[0]", r"no field 'scores' \(did you mean 'score'"),
        ("state.turn = state.score[seat / 2]", "Write `//` for `/`"),
        ("state.turn = roll(state)", "other arguments than it takes"),
        ("state.score = 0", r"write `\[:\]`"),
    ],
)
def test_a_rule_that_does_not_compile_is_named_with_its_line(tmp_path, line, advice):
    (file := tmp_path / "mine.py").write_text(GAME.replace("LINE", line))
    game = rally_env.new_game(registered(reward=runpy.run_path(str(file))["reward"]))
    with pytest.raises(InvalidGame, match=advice) as caught:
        _ = game.rewards
    assert str(caught.value).startswith(f"{file}, line 8, in inner: `{line}` cannot be compiled")
    shown = "".join(traceback.format_exception(caught.value))
    assert (shown.count("\n") < 16, "site-packages" in shown) == (True, False)


def test_a_reward_that_returns_nothing_is_named():
    with pytest.raises(InvalidGame, match=r"in forgets_to_return: .* must return a number"):
        _ = rally_env.new_game(registered(reward=forgets_to_return)).rewards


def test_points_do_not_overflow_the_fields_that_they_are_counted_from():
    assert rally_env.new_game(registered(reward_range=(0, 400))).rewards == [300, 300]


@pytest.mark.parametrize(
    ("field", "fitting", "others"),
    [
        (("i1",), [3, 3.0, True, -128], [0.5, 128, 300, None, "3", float("nan"), [1, 2]]),
        (("u1",), [255], [-1, 256]),
        (("?",), [True, 0], [2, 0.5, None, "no"]),
        (("f4",), [0.1, 3, None], [1e39, 2**24 + 1, 1e-60, "much"]),
        (("i1", (3,)), [[1, 2, 3], 4], [[1, 2], [1], [1, 2, 2.5], [1, 2, 200]]),
        (("U3",), ["red"], ["green"]),
    ],
)
def test_an_option_that_does_not_fit_its_field_is_refused_by_name(field, fitting, others):
    def variant_with(value):
        class Options(TwoSeats):
            bonus: Any = tuple(value) if isinstance(value, list) else value

        return rally_env.variant(registered(state=state_record([("bonus", *field)]), options=Options))

    for value in fitting:
        assert json.dumps(variant_with(value).rules.get("bonus")) == json.dumps(value)
    for value in others:
        with pytest.raises(InvalidRules, match=r"^bonus: .* does not fit"):
            variant_with(value)
