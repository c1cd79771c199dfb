"""The same seeds, positions and bots give the same in both languages."""

import base64
import json
import subprocess

import numpy as np
import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.bots.networks.botfile import BotFile, write_bot_file
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.mlp import ACTIVATIONS, Layer, Network
from rally_agents.bots.networks.scope import Scope
from tests.agents.export.javascript.helpers import HERE, NEEDS_NODE, is_close, node
from tests.helpers import random_walk, running

pytestmark = NEEDS_NODE

TABLES = {
    "machbox": [
        *[{"recovery": True}] * 3,
        {"car_lengths": 1, "max_rounds": 15},
        {"max_rounds": 25},
        {"players": 4, "max_rounds": 12, "recovery": True},
        {"players": 3, "lanes": 3, "length": 20, "car_lengths": [1, 6, 3], "max_rounds": 20},
        {"players": 7, "lanes": 12, "length": 100, "crossing_min_gap": 3, "max_rounds": 6},
        {"recovery": True, "hand_size": 7, "pack": {"police": 0, "nitro_3": 8, "sand": 6}, "max_rounds": 15},
        {"recovery": True, "hand_size": 3, "nitro": "add", "pack": {"drift": 4}, "max_rounds": 15},
    ],
    "rabbit": [
        {},
        {"risk": True, "eye": [0, 0.3]},
        {"players": 3, "random_obstacles": 6, "max_rounds": 20},
        {"players": 4, "risk": True, "random_obstacles": 2, "obstacles": [{"box": [30, -5, 36, 9]}]},
        {"distance": 120, "width": 40},
    ],
}
ROUNDING = {"machbox": 0, "rabbit": 1e-5}


def unpacked(text, kind):
    return np.frombuffer(base64.b64decode(text), kind)


def compare(game, record, tolerance, bot):
    """Play JavaScript's moves. Returns those that the bot would have made."""
    choices = []
    for step in record["steps"]:
        ours = game.position(step["position"].get("seat"))
        assert ours == step["position"] or is_close(ours, step["position"], tolerance)
        assert np.array_equal(game.action_mask(), unpacked(step["mask"], np.int8))
        assert (
            np.abs(game.observation(step["seat"]) - unpacked(step["observation"], "<f4")).max() <= tolerance
        )
        if "move" in step:
            choices.append(bot.move(game))
            game.play(step["move"])
    assert (game.is_over, game.is_cut_off, game.rewards) == (True, record["isCutOff"], record["rewards"])
    return choices


def test_a_thousand_games(exported, name):
    tables, agreements = TABLES[name], []
    command = [
        "node",
        HERE / "selfplay.mjs",
        (exported(name) / "index.js").as_uri(),
        json.dumps(tables),
        1000,
    ]
    with running(command, stdout=subprocess.PIPE) as games:
        for seed, record in enumerate(map(json.loads, games.stdout)):
            game = rally_env.new_game(name, seed, **tables[seed % len(tables)])
            choices = compare(game, record, ROUNDING[name], load_bot("ppo", name))
            pairs = zip(choices, record["steps"][:-1], strict=True)
            agreements += [ours == step["choice"] for ours, step in pairs]
    print(f"{name}: the bots agree in {sum(agreements)} of {len(agreements)} decisions")
    assert seed == 999
    assert np.mean(agreements) >= 0.999


def views(game, tables, each=12):
    games = (rally_env.new_game(game, seed, **rules) for seed, rules in enumerate(tables))
    return [now.position(now.to_move) for game in games for now in random_walk(game, limit=each)]


@pytest.mark.parametrize("bot", ["greedy", "random", "easy", "medium", "ppo,temperature=2"])
def test_each_bot_makes_the_same_choices_from_the_same_seed(exported, version, bot):
    ours, tables = load_bot(bot, version, 5), TABLES[version.partition("_")[0]]
    tables = [rules for rules in tables if "recovery" not in rules or "v1" in version]
    with_the_same_network = (
        rules for rules in tables if ours.at(rally_env.variant(version, **rules)) is ours
    )
    positions = views(version, with_the_same_network)
    body = "const bot = await load({ seed: 5 }); return given.map((view) => bot.choose(view))"
    assert node(exported(version, bot), body, positions) == [ours.choose(view) for view in positions]


def test_a_call_may_have_its_own_seed_and_temperature(exported, name):
    positions = views(name, [{}])
    body = "return given.map((view, seed) => rally.choose(view, { seed, temperature: 3 }))"
    ours = [load_bot("ppo", name, seed, 3).choose(view) for seed, view in enumerate(positions)]
    assert node(exported(name), body, positions) == ours


def test_a_bot_that_samples_draws_afresh_in_each_load_unless_it_is_given_a_seed(exported, name):
    body = """const actions = async (options) => new Set(await Promise.all(
            Array.from({ length: 30 }, async () => (await load(options)).choose(given)))).size;
        return [await actions() > 1, await actions({ seed: 3 })]"""
    assert node(exported(name, "ppo,temperature=20"), body, rally_env.new_game(name).position(0)) == [True, 1]


def test_a_game_that_is_rebuilt_from_its_position_has_fresh_luck(exported):
    body = """return new Set(Array.from({ length: 30 }, () => {
        const game = rally.fromPosition(given);
        game.play("call");
        return game.position().plank;
    })).size"""
    assert node(exported("rabbit"), body, rally_env.new_game("rabbit").position()) > 1


def check_analyses(package, bot, positions):
    analyses = node(package, "return given.map((view) => rally.analyse(view))", positions)
    for view, theirs in zip(positions, analyses, strict=True):
        ours = bot.analyse(view)
        assert theirs["action"] == ours.action
        assert theirs["probabilities"] == pytest.approx(ours.probabilities, abs=1e-4)
        assert theirs["winChance"] == pytest.approx(ours.win_chance, abs=1e-4)
        assert theirs["value"] == pytest.approx(ours.value, abs=2e-4)


@pytest.mark.parametrize(("game", "bot", "players"), [("machbox", "easy", 6), ("rabbit", "easy", 2)])
def test_a_figure_that_is_no_win_chance_is_not_given_as_one(exported, game, bot, players):
    body = f"return rally.analyse(rally.newGame({{ players: {players} }}).position())"
    analysis = node(exported(game, bot), body, [])
    assert analysis["winChance"] is None
    assert -1 < analysis["value"] < 1


def test_the_analyses_agree(exported, name):
    check_analyses(exported(name), load_bot("ppo", name), views(name, TABLES[name]))


@pytest.mark.parametrize(
    ("game", "bot", "more"),
    [
        ("machbox", "machbox_v1_ppo_relative", []),
        (
            "rabbit",
            "rabbit_ppo_local",
            [{"distance": 400}, {"planks": [9, 3, 30, 4, 4, 12], "random_obstacles": 3}],
        ),
    ],
)
def test_relative_networks_and_observations_agree_at_any_table(exported, game, bot, more):
    positions, package = views(game, TABLES[game] + more), exported(game, bot)
    check_analyses(package, load_bot(bot, game), positions)
    body = "return given.map((view) => [...rally.observe(view, 'relative').observation])"
    ours = [rally_env.observe(view, "relative")[0] for view in positions]
    assert np.allclose(node(package, body, positions), ours, atol=1e-4)


@pytest.mark.parametrize(
    ("game", "kind", "activation"),
    list(
        zip(["machbox"] * 3 + ["rabbit"] * 2, ["planes", *["raw", "features"] * 2], ACTIVATIONS, strict=True)
    ),
)
def test_a_bot_file_plays_with_any_activation_and_observation(exported, tmp_path, game, kind, activation):
    table, chance = rally_env.variant(game, kind, players=3), np.random.default_rng(0)

    def layer(*shape):
        return Layer(*(chance.normal(0, 0.2, each).astype(np.float32) for each in (shape, shape[:1])))

    hidden, value = [layer(70, table.layout.size), layer(9, 70)], layer(1, 9) if kind != "raw" else None
    network = Network(hidden, activation, layer(len(table.action_names), 9), value)
    write_bot_file(
        file := tmp_path / "a.safetensors",
        BotFile(network, Interface(table), True, 0, [Scope.around([table])]),
    )
    check_analyses(exported(game, str(file)), load_bot(file), views(game, [{}, {"players": 4}]))


def test_the_inputs_of_a_relative_network_are_pythons(exported, name):
    positions = views(name, TABLES[name])
    body = """assert.throws(() => rally.observe(given[0], "features", "relative"), /do not go with/);
    return given.map((view) => {
        const { mask, actionNames } = rally.observe(view, "relative", "relative");
        return [[...mask], actionNames.filter((_, action) => mask[action])];
    })"""
    for position, (mask, names) in zip(positions, node(exported(name), body, positions), strict=True):
        renumbering = (view := rally_env.read_view(position)).renumbering()
        numbered = [renumbering.to_numbered(np.array([each]))[0] for each in np.flatnonzero(mask)]
        assert (mask, names) == (
            renumbering.masks[0].tolist(),
            [view.variant.action_names[each] for each in numbered],
        )


def test_a_whole_position_from_python_goes_on_alike(exported, name):
    cases = []
    for seed, rules in enumerate(TABLES[name]):
        for start in [
            now.position() for now in random_walk(rally_env.new_game(name, seed, **rules), limit=60)
        ]:
            game = rally_env.from_position(start, 2**64 - 1)
            list(random_walk(game, limit=15))
            cases.append({"start": start, "moves": game.moves, "end": game.position()})
    body = """return given.map(({ start, moves }) => {
        const game = rally.fromPosition(start, 2n ** 64n - 1n);
        moves.forEach((move) => game.play(move));
        return game.position();
    })"""
    assert is_close([case["end"] for case in cases], node(exported(name), body, cases), ROUNDING[name])


def test_rabbits_stones_can_be_placed_by_hand(exported):
    moves, game = ["stone:11:0.5", "place:-12.5:70", "stone:40:3"], rally_env.new_game("rabbit", 3)
    list(map(game.play, moves))
    body = (
        "const game = rally.newGame({ seed: 3 }); given.forEach((m) => game.play(m)); return game.position()"
    )
    assert is_close(game.position(), node(exported("rabbit"), body, moves), 1e-9)
    assert game.position()["rabbits"][0]["at"] == [11, 0.5]
