"""Events, reasons, saves, undo and several bots in the package, against Python's."""

import json

import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.export.javascript import export_js, package_files
from rally_env import RallyError, Replay
from tests.agents.export.javascript.helpers import NEEDS_NODE, is_close, node
from tests.eventful import eventful_games
from tests.helpers import ROOT, random_walk

pytestmark = NEEDS_NODE

ODD_MOVES = ["stone:20:1", "stone:0:0", "stone:9:99", "place:10:300", "place:0:50", "stone:0x1:2", "fly", 999]
LEVELS = ("easy", "medium", "mine=hard,temperature=2", "ppo", "greedy", "random")


def told(outcome):
    return {key: getattr(outcome, key) for key in ("seat", "action", "events", "words", "ids")}


def test_each_viewer_is_told_the_same_in_both_languages(exported, name):
    games, viewers = eventful_games(name), [0, 1, "spectator", "all"]
    body = """return given.replays.map((replay) => {
        const game = rally.restore(replay).rewound();
        const played = replay.moves.map((move) => game.play(move, { viewer: 1 }));
        assert.deepEqual([played, played.at(-1)], [game.history(1), game.lastOutcome(1)]);
        assert.deepEqual(game.history(), game.history("spectator"));
        return [game.position("spectator"), game.ids, ...given.viewers.map((each) => game.history(each))];
    })"""
    ours = [
        [game.position("spectator"), game.ids(), *(list(map(told, game.history(each))) for each in viewers)]
        for game in games
    ]
    given = {"replays": [Replay.of(game).model_dump() for game in games], "viewers": viewers}
    assert is_close(ours, node(exported(name), body, given), 1e-9)


def test_the_reasons_are_the_same_in_both_languages(exported, name):
    cases = [
        {"position": now.position(), "why": [now.why_not(each) for each in (*now.action_names, *ODD_MOVES)]}
        for game in eventful_games(name)
        for number, now in enumerate(Replay.of(game).games())
        if number % 9 == 0 or now.is_over
    ]
    body = """return given.positions.map((position) => {
        const game = rally.fromPosition(position);
        return [...game.actionNames, ...given.odd].map((action) => game.whyNot(action));
    })"""
    given = {"positions": [case["position"] for case in cases], "odd": ODD_MOVES}
    assert node(exported(name), body, given) == [case["why"] for case in cases]


def test_a_game_that_is_saved_and_undone_at_each_move_goes_on_alike(exported, name, tmp_path):
    body = """const game = rally.newGame({ seed: 4, max_rounds: 12 });
        let saved = JSON.stringify(game.save());
        while (!game.isOver) {
            const [again, action] = [rally.restore(JSON.parse(saved)), rally.choose(game.position())];
            const before = again.save();
            again.play(again.legalActions().at(-1));
            assert.equal(again.undo(), game.legalActions().at(-1));
            assert.deepEqual(again.save(), before);
            assert.deepEqual(again.play(action, { viewer: "all" }), game.play(action, { viewer: "all" }));
            saved = JSON.stringify(again.save());
        }
        assert.throws(() => game.rewound().undo(), /no move to undo/);
        return { replay: game.replay(["me", "you"]), end: game.position() }"""
    theirs = node(exported(name), body)
    (file := tmp_path / "game.json").write_text(json.dumps(theirs["replay"]))
    game = Replay.load(file).game()
    assert is_close(game.position(), theirs["end"], 1e-9)
    assert is_close(Replay.of(game, ["me", "you"]).model_dump(), theirs["replay"], 1e-9)


@pytest.mark.parametrize("file", ["machbox_v1_replay_1", "rabbit_replay_1"])
def test_a_replay_from_an_earlier_release_opens(exported, file):
    replay = Replay.load(path := ROOT / f"tests/data/formats/{file}.json")
    body, stored = "return rally.restore(given).position()", json.loads(path.read_text("utf-8"))
    assert is_close(replay.game().position(), node(exported(file.partition("_")[0]), body, stored), 1e-9)


def test_a_damaged_save_is_refused_with_the_cause(exported):
    body = """const game = rally.newGame();
        ["forward", "end_turn"].forEach((move) => game.play(move));
        const saved = game.save();
        const faults = [
            [JSON.stringify(saved), /is an object/],
            [game.position(), /not a saved game/],
            [{ ...saved, version: 2 }, /reads version 1, not 2/],
            [{ ...saved, chance: "lucky" }, /^chance: /],
            [{ ...saved, chance: "0123456789abcdef" }, /^move 1: .* is not what was recorded/],
            [{ ...saved, moves: ["forward", "forward"] }, /^move 2: "forward" is not legal/],
            [{ ...saved, moves: ["forward"] }, /^move 2: is missing/],
            [{ ...saved, moves: [3] }, /^moves.0.: should be a string/],
            [{ ...saved, start: { ...saved.start, game: "rabbit_v0" } }, /^start: game: /],
            [{ ...saved, forfeit: { seat: 2, cause: "time" } }, /^forfeit: /],
        ];
        for (const [fault, message] of faults)
            assert.throws(() => rally.restore(fault), { name: "RallyError", message });
        assert.throws(() => game.play("forward", { viewer: 2 }), /viewer: /);
        return rally.restore({ ...saved, forfeit: { seat: 1, cause: "time" } }).moves.concat(game.moves)"""
    assert node(exported("machbox"), body) == ["forward", "end_turn"] * 2


def test_each_bot_of_a_package_chooses_as_in_python(exported, name):
    views = [now.position(now.to_move) for now in random_walk(rally_env.new_game(name), limit=20)]
    body = """assert.deepEqual(rally.analyse(given[0]), rally.analyse(given[0], { bot: "Easy" }));
        assert.throws(() => rally.choose(given[0], { bot: "hard" }), /no "hard"; this package has easy, /);
        return rally.bots.map((bot) => [bot, given.map((view, seed) => rally.choose(view, { bot, seed }))])"""
    ours = [
        [bot.partition("=")[0], [load_bot(bot, name, seed).choose(view) for seed, view in enumerate(views)]]
        for bot in LEVELS
    ]
    assert node(exported(name, LEVELS), body, views) == ours


def test_a_package_says_which_bots_play_some_rules(exported):
    bots = "easy", "narrow=machbox_v1_easy", "greedy"
    body = "return [rally.botsFor().length, rally.botsFor({ length: 20 })]"
    assert node(exported("machbox", bots), body) == [3, ["easy", "greedy"]]


def test_a_network_is_stored_once():
    variant = rally_env.variant("machbox")
    alone, thrice = (package_files(bots, variant) for bots in ("ppo", ["ppo", "hard", "b=ppo,temperature=1"]))
    assert alone["weights.bin"] == thrice["weights.bin"]
    with pytest.raises(RallyError, match="two bots are called 'easy'"):
        package_files(["easy", "Easy=hard"], variant)


def test_a_scene_has_the_shapes_of_the_position(exported):
    body = """const obstacles = [{ circle: [40, 20, 3] }];
        const game = rally.newGame({ seed: 3, obstacles, random_obstacles: 1 });
        game.play("stone:11:0.5");
        return game.scene()"""
    scene = node(exported("rabbit"), body)
    assert scene["table"] == {"x0": -20, "y0": -40, "x1": pytest.approx(115.28), "y1": 40}
    assert scene["carrots"] == {"x": pytest.approx(95.28), "y": 0, "radius": 7}
    assert [rabbit["stone"] for rabbit in scene["rabbits"]] == [{"x": 11, "y": 0.5, "radius": 2}, None]
    assert scene["obstacles"][0] == {"shape": "circle", "x": 40, "y": 20, "radius": 3}
    assert (len(scene["obstacles"]), scene["bridge"]["held"]) == (2, True)
    cars = node(exported("machbox"), "return rally.newGame({ car_lengths: [2, 4] }).scene().cars")
    assert [(car["id"], car["tail"], car["row"]) for car in cars] == [(0, -1, 0), (1, -3, 0)]


def test_an_export_leaves_the_users_own_files(tmp_path):
    variant = rally_env.variant("machbox")
    (tmp_path / "LICENSE").write_text("mine")
    for bot, game in [("random", "machbox"), ("greedy", "rabbit"), ("greedy", "machbox")]:
        export_js(bot, rally_env.variant(game), tmp_path)
        assert f"`{bot}`" in (tmp_path / "README.md").read_text("utf-8")
    (tmp_path / "README.md").write_text("mine")
    export_js("random", variant, tmp_path)
    assert [(tmp_path / name).read_text() for name in ("README.md", "LICENSE")] == ["mine"] * 2
    (tmp_path / "rally.json").write_text(
        '{"format": "rally-js", "game": "machbox_v1", "records": {}}'
    )  # 0.2's
    with pytest.raises(RallyError, match="is in the way"):
        export_js("random", variant, tmp_path)
    for name in ("events.js", "files.js", "replay.js", "variant.js", "wording.js"):
        (tmp_path / name).unlink()
    assert export_js("random", variant, tmp_path).is_file()
