"""Any registered game as a JavaScript package, and as a page."""

import json
import shutil

import numpy as np
import pytest
import wasmtime

import rally_env
from rally_agents import load_bot
from rally_agents.bots.networks.botfile import BotFile, write_bot_file
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.mlp import Layer, Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.export.javascript import export_js
from rally_env import RallyError, Replay
from tests.agents.export.javascript.helpers import NEEDS_NODE, is_close, node, run
from tests.helpers import played, random_walk

pytestmark = NEEDS_NODE


@pytest.fixture(scope="module")
def package(example, tmp_path_factory):
    """The folder of a game's package, whose first bot is a random network that samples its moves."""
    folders = {}

    def export(file, game):
        if game not in folders:
            example(file)
            variant, chance = rally_env.variant(game), np.random.default_rng(0)
            weights = chance.normal(0, 0.1, (len(variant.action_names), variant.layout.size)).astype(
                np.float32
            )
            folders[game] = folder = tmp_path_factory.mktemp(game)
            network = Network([], "relu", Layer(weights, weights[:, 0].copy()))
            write_bot_file(bot := folder / "bot.safetensors", BotFile(network, Interface(variant), True, 1))
            export_js({"net": bot, "random": "random"}, variant, folder)
        return folders[game]

    return export


def with_whole_numbers(value):
    """JavaScript writes a number beyond 2**53 as text."""
    return json.loads(
        json.dumps(value), object_hook=lambda each: each | {k: int(each[k]) for k in each if k == "trail"}
    )


@pytest.mark.parametrize(
    ("file", "game", "tables"),
    [
        ("leduc_poker", "leduc", [{}]),
        ("connect_four", "connect_four", [{}]),
        ("dice", "dice", [{}, {"players": 4, "goal": 10}, {"goal": 20}]),
    ],
)
def test_games_views_bots_and_saves_are_pythons(package, file, game, tables):
    body = """
        return Array.from({ length: 60 }, (_, seed) => {
          const [game, steps] = [rally.newGame({ seed, ...given[seed % given.length] }), []];
          const [bot] = rally.botsFor(game.rules);
          while (!game.isOver) {
            const seats = [null, ...Array(game.players).keys()];
            const positions = seats.map((seat) => game.position(seat));
            const sent = JSON.parse(JSON.stringify(positions[0]));
            assert.deepEqual(rally.fromPosition(sent).position(), positions[0]);
            const move = rally.choose(game.position(game.toMove), { bot, seed: steps.length });
            assert.equal(rally.choose(positions[0], { bot, seed: steps.length }), move);
            steps.push({ positions, move, words: game.play(move).words });
          }
          assert.deepEqual(rally.restore(game.save()).rewards, game.rewards);
          return { bot, steps, rewards: game.rewards, saved: game.save() };
        });
    """
    folder = package(file, game)
    for seed, record in enumerate(node(folder, body, tables)):
        ours = rally_env.new_game(game, seed, **tables[seed % len(tables)])
        assert record["bot"] == ("net" if ours.players == 2 else "random")
        bot = load_bot(folder / "bot.safetensors" if ours.players == 2 else "random", game)
        for number, step in enumerate(record["steps"]):
            positions = [ours.position(seat) for seat in (None, *range(ours.players))]
            assert is_close(positions, with_whole_numbers(step["positions"]), 1e-6)
            bot.reset(number)
            assert bot.choose(step["positions"][0]) == step["move"]
            assert ours.play(step["move"]).words == step["words"]
        assert record["rewards"] == pytest.approx(ours.rewards)
        assert Replay.read(record["saved"]).game().rewards == ours.rewards


def test_a_secret_move_is_told_only_to_its_seat_as_in_python(package):
    body = """
        const game = rally.newGame();
        while (!game.isOver) game.play(rally.choose(game.position(game.toMove), { seed: game.turn }));
        const again = rally.restore(game.save());
        const told = (viewer) => again.history(viewer).map(({ action, words }) => [action, words]);
        return [game.moves, given.map(told)];
    """
    viewers = [0, 1, 2, "spectator", "all"]
    moves, told = node(package("flea_market", "flea_market"), body, viewers)
    game = rally_env.new_game("flea_market")
    for move in moves:
        game.play(move)
    assert told == [[[each.action, each.words] for each in game.history(viewer)] for viewer in viewers]
    assert [action for action, _ in told[1][:3]] == [None, moves[1], None]


def test_a_value_is_in_the_games_own_points_under_each_set_of_rules(example, tmp_path):
    variant = rally_env.variant(example("puzzles")["PUZZLES"], base=50, stake=20)
    zeros = np.zeros((len(variant.action_names), variant.layout.size), np.float32)
    value = Layer(np.ones_like(zeros[:1]), np.array([67.5], np.float32))
    bot = NeuralBot(Network([], "relu", Layer(zeros, zeros[:, 0].copy()), value), Interface(variant))
    positions = [rally_env.new_game(variant, seed).position(0) for seed in range(9)]
    folder = export_js(bot, variant, tmp_path).parent
    values = node(folder, "return given.map((each) => rally.analyse(each).value)", positions)
    assert values == [bot.analyse(each).value for each in positions]
    assert set(values) == {68.5, 69.5, 70}


def test_its_types_fit_what_it_gives(package, tmp_path):
    shutil.copytree(package("dice", "dice"), tmp_path / "bot")
    body = (
        "const game = rally.newGame(); return { WholePosition: game.position(), SeatView: game.position(0) }"
    )
    lines = [
        'import { load, type SeatView, type WholePosition } from "./bot/index.js";',
        *(f"({json.dumps(each)}) satisfies {kind};" for kind, each in node(tmp_path / "bot", body).items()),
        "const rally = await load();",
        "const game = rally.newGame({ goal: 10 });",
        "game.play(rally.choose(game.position(0))).words.length + game.position(0).observation.length;",
        "// @ts-expect-error\nrally.newGame({ gaol: 10 });",
    ]
    (tmp_path / "typed.mts").write_text("\n".join(lines))
    options = "--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"
    assert not run("npx", "--yes", "--package", "typescript@5", "tsc", *options, "typed.mts", cwd=tmp_path)


REFUSALS = """
    return given.map(([call, argument]) => {
      try {
        return rally[call](argument), null;
      } catch (error) {
        assert(error instanceof RallyError, error);
        return error.message;
      }
    });
"""


def test_bad_rules_and_positions_are_refused_with_the_cause(package):
    folder = package("dice", "dice")
    whole, view = (json.loads(json.dumps(rally_env.new_game("dice").position(seat))) for seat in (None, 0))
    unsafe, whole["state"]["trail"], view["guess"]["trail"] = json.loads(json.dumps(whole)), 0, 0

    def changed(**fields):
        return whole | {"state": whole["state"] | fields}

    cases = {
        "goal: this package plays 12, 10": ("newGame", {"goal": 9}),
        "max_rounds: this package plays 20, not 5; export it again": ("newGame", {"max_rounds": 5}),
        "state.trail: should be at most": ("fromPosition", unsafe),
        "state.trail: does not fit": ("fromPosition", changed(trail="-1" + "0" * 17)),
        "state.points: should be at most 127": ("fromPosition", changed(points=128)),
        "state.seats: should have a length": ("fromPosition", changed(seats=[])),
        "points is -1, outside 0 to 127": ("fromPosition", changed(points=-1)),
        "out of bounds": ("fromPosition", changed(window=3)),
        "index out of bounds": ("fromPosition", changed(window=-1)),
        "state.status": ("fromPosition", changed(status=7)),
        "to_move": ("fromPosition", whole | {"to_move": 2}),
        "not a whole position": ("fromPosition", view),
        "should be 5 numbers": ("choose", view | {"observation": [0]}),
        "guess: does not give": ("choose", view | {"legal": ["hold"]}),
    }
    for cause, message in zip(cases, node(folder, REFUSALS, list(cases.values())), strict=True):
        assert cause in (message or "")


def test_no_position_makes_it_go_out_of_bounds_and_it_goes_on_after_many_that_try(package):
    """Python checks every index too, so the two must refuse the same positions."""
    folder, chance, positions = package("leduc_poker", "leduc"), np.random.default_rng(0), []
    for seed in range(600):
        position = played(rally_env.new_game("leduc", seed), seed, limit=seed % 4).position()
        state, wild = position["state"], int(chance.choice([-128, -20, -1, 2, 6, 9, 127]))
        state |= [{"round": wild}, {"cards": [wild, *state["cards"][1:]]}, {"folded": wild}][seed % 3]
        positions.append(position)

    def is_refused(position):
        try:
            return not rally_env.from_position(position)
        except rally_env.InvalidPosition:
            return True

    messages = node(folder, REFUSALS, [["fromPosition", each] for each in positions * 20])
    assert [bool(message) for message in messages] == list(map(is_refused, positions)) * 20
    assert sum("out of bounds" in (message or "") for message in messages) > 2000


def test_even_rules_that_do_not_check_their_indices_trap_in_the_module(edited, tmp_path):
    unchecked = "from rally_env.compiler.nonnegative import rule\n\nCARDS, MOST"
    engine = edited("kuhn_poker", "CARDS, MOST", unchecked, "def observe", "@rule\ndef observe")
    folder = export_js("random", rally_env.variant(engine), tmp_path).parent
    position = rally_env.new_game(engine).position()
    position["state"]["cards"][0] = 100
    assert "out of bounds" in node(folder, REFUSALS, [["fromPosition", position]])[0]
    assert not wasmtime.Module(wasmtime.Engine(), (folder / "rules.wasm").read_bytes()).imports


def test_a_helper_that_cannot_be_checked_is_refused(edited, tmp_path):
    engine = edited("kuhn_poker", "@rule\ndef stake", "import numba\n@numba.njit\ndef stake")
    with pytest.raises(RallyError, match=r"reward cannot be exported safely.*stake"):
        export_js("random", rally_env.variant(engine), tmp_path)


def test_a_games_own_words_may_hide_an_action_so_none_is_named(edited, tmp_path):
    engine = edited(
        "kuhn_poker",
        "resample=resample,",
        "presentation=rally_env.authoring.Presentation(narrate=lambda *_: 'thinks'),",
    )
    folder = export_js("random", rally_env.variant(engine), tmp_path).parent
    views = [game.position(game.to_move) for game in random_walk(rally_env.new_game(engine))]
    body = "return [rally.newGame().play('bet').words, given.map((view) => rally.legalActions(view))]"
    assert node(folder, body, views) == ["moves", [view["legal"] for view in views]]
