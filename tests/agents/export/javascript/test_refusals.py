"""Nothing unchecked reaches the compiled rules, and nothing is lost."""

import json
import random
from collections import Counter

import pytest

import rally_env
from rally_agents import save_bot
from rally_agents.export.javascript import export_js
from rally_env import RallyError
from tests import fuzz
from tests.agents.export.javascript.helpers import NEEDS_NODE, is_close, node
from tests.helpers import played

pytestmark = NEEDS_NODE

ATTEMPT = """
    function attempt(call) {
      try {
        return call();
      } catch (error) {
        if (error instanceof RallyError) return error.message;
        throw error;
      }
    }
"""


def damaged_positions(name, rounds):
    chance, tables = random.Random(1), [*fuzz.RULES[name], *[{"recovery": True}] * (name == "machbox")]
    for _ in range(rounds):
        game = rally_env.new_game(name, chance.randrange(99), **chance.choice(tables))
        whole = played(game, limit=chance.randrange(200)).position()
        views = [game.position(chance.randrange(game.players)) for _ in range(2)]
        for position in [whole, {key: whole[key] for key in whole if key != "deck"}, *views] * 8:
            damaged = fuzz.mutated(position, chance)
            if "NaN" not in (text := json.dumps(damaged)) and "Infinity" not in text:
                yield damaged


def in_python(call):
    try:
        return call()
    except RallyError as error:
        return str(error)


def test_damaged_positions_are_refused_as_in_python_or_else_play(exported, name):
    positions, outcomes = list(damaged_positions(name, 300)), Counter()
    body = f"""{ATTEMPT}
    return given.map((position) => [
      attempt(() => {{
        assert(rally.observe(position).observation.every(Number.isFinite));
        return rally.legalActions(position);
      }}),
      attempt(() => {{
        const game = rally.fromPosition(position);
        const start = game.position(0);
        for (let step = 0; step < 25 && !game.isOver; step++) {{
          game.play(game.legalActions().at(-1 - (step * 7) % game.legalActions().length));
          assert(game.observation(0).every(Number.isFinite));
        }}
        return start;
      }}),
    ])"""
    for position, (legal, start) in zip(positions, node(exported(name), body, positions), strict=True):
        ours = in_python(lambda position=position: rally_env.read_view(position).legal_actions())
        game = in_python(lambda position=position: rally_env.from_position(position))
        outcomes[type(legal)] += 1
        if isinstance(legal, str) and any(
            f"should be {kind}" in legal for kind in ("true or false,", "a whole number,")
        ):
            continue  # Python also takes 0 and 1 for booleans
        assert legal == ours or type(legal) is type(ours) is str, (position, legal, ours)
        assert isinstance(start, str) == isinstance(game, str), (position, start, game)
        if not isinstance(game, str):
            assert is_close(game.position(0)["rules"], start["rules"], 0)
    assert min(outcomes[str], outcomes[list]) > 1000


def test_junk_in_any_call_is_refused_and_changes_nothing(exported, name):
    body = f"""{ATTEMPT}
    const junk = [
      -1, 1.5, 999, 2 ** 32, 2 ** 64, -1n, 2n ** 64n, NaN, Infinity, "", "0", "length", "__proto__",
      "stone:1", "stone:NaN:0", "stone:0:0", "stone:1e308:1e308", "place:0:1e9", "place::", "aim:50",
      true, [], [0], [[]], {{ valueOf: () => 0 }}, Object.create(null), Symbol(), () => 0, new Int8Array(2),
    ];
    const game = rally.newGame();
    const [before, twin] = [game.position(), game.copy()];
    for (const x of junk) {{
      for (const call of [
        () => game.play(x), () => game.position(x), () => game.observation(x), () => game.observation(0, x),
        () => rally.fromPosition(x), () => rally.choose(x), () => rally.analyse(x),
        () => rally.observe(before, x), () => rally.newGame({{ players: x }}),
        () => rally.choose({{ ...before, to_move: x }}),
      ]) assert.equal(typeof attempt(() => [call()]), "string", `${{call}}`);
      for (const key of ["seed", "temperature", ...Object.keys(before.rules)]) {{
        attempt(() => rally.newGame({{ [key]: x }}).observation());
        attempt(() => rally.choose(before, {{ [key]: x }}));
      }}
      attempt(() => rally.newGame(x));
    }}
    game.rules.players = game.position().rules.players = 99;
    game.actionMask().fill(1);
    assert.deepEqual([game.position(), game.moves, game.legalActions()], [before, [], twin.legalActions()]);
    while (!game.isOver) [game, twin].forEach((each) => each.play(rally.choose(each.position())));
    assert.deepEqual(game.position(), twin.position());
    return [attempt(() => game.play(0)), attempt(() => rally.choose(game.position()))];
    """
    assert all("the game is over" in complaint for complaint in node(exported(name), body))


@pytest.mark.parametrize(
    ("game", "bot", "call", "cause"),
    [
        ("machbox", "ppo", "rally.newGame().play('lane:0')", '"lane:0" is not legal now; legal: forward'),
        ("machbox", "ppo", "rally.newGame({ lane: 5 })", 'unknown key "lane"; the keys are seed, players'),
        ("machbox", "ppo", "rally.newGame({ players: 5, lanes: 4 })", "lanes: 5 players need 5 lanes, not 4"),
        (
            "machbox",
            "ppo",
            "rally.choose({ game: 'machbox', racers: [at, at] })",
            "racers[0] and racers[1] overlap",
        ),
        (
            "machbox",
            "ppo",
            "rally.choose({ game: 'machbox_v0', racers: [at, at] })",
            "this module plays machbox_v1",
        ),
        ("machbox", "ppo", "rally.choose(rally.newGame().position(1))", "this is a waiting seat's view"),
        (
            "machbox",
            "ppo",
            "rally.newGame({ lanes: 8 }).observation(0, 'raw')",
            "exported for lanes=6, not 8",
        ),
        ("rabbit", "ppo", "rally.newGame().play('stone:1:1')", "does not fit: it overlaps the start island"),
        (
            "machbox",
            "machbox_ppo",
            "rally.choose(rally.newGame({ length: 30 }).position())",
            "this network was trained for length=50, not 30",
        ),
    ],
)
def test_a_refusal_names_its_cause(exported, game, bot, call, cause):
    assert cause in node(
        exported(game, bot), f"{ATTEMPT} const at = {{ lane: 1, row: 5 }}; return attempt(() => {call})"
    )


def test_games_that_are_dropped_free_their_memory(exported):
    body = """
    async function used(games) {
      for (let seed = 0; seed < games; seed++) rally.newGame({ seed }).play("end_turn");
      gc(), await new Promise(setImmediate), gc();
      const { heapUsed, external } = process.memoryUsage();
      return heapUsed + external;
    }
    return -(await used(2000)) + (await used(50000))"""
    assert node(exported("machbox"), body) < 2e6


def test_the_command_sets_defaults_and_replaces_only_its_own_files(rally, tmp_path):
    command = "export", "machbox", "greedy", "--format", "js", "--players", 5, "--rule", "recovery=true"
    assert rally(*command)[0] == 0
    (notes := tmp_path / "machbox-js/notes.txt").write_text("mine")
    assert rally(*command)[0] == 0
    body = """const games = [rally.newGame(), rally.newGame({ players: 2 })];
        return games.map(({ rules }) => [rules.lanes, rules.recovery])"""
    assert (node(notes.parent, body), notes.read_text()) == ([[7, True], [6, True]], "mine")

    (own := tmp_path / "package.json").write_text("{}")
    for out, cause in {".": "package.json is in the way", own: "is a file"}.items():
        status, _, complaint = rally(*command, "--out", out)
        assert (status, cause in complaint) == (2, True)
    assert (own.read_text(), (tmp_path / "index.js").exists()) == ("{}", False)


def test_what_cannot_be_exported_says_what_can(tmp_path):
    import torch

    table = rally_env.variant("rabbit")
    save_bot(torch.nn.Linear(table.layout.size, len(table.action_names)), tmp_path / "a.onnx", game="rabbit")
    for bot, cause in {"search": "ppo, the levels, greedy", tmp_path / "a.onnx": "onnxruntime-web"}.items():
        with pytest.raises(RallyError, match=cause):
            export_js(bot, table, tmp_path / "bot")
    assert not (tmp_path / "bot").exists()
