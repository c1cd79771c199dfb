"""The package where its users run it: browsers, bundlers, TypeScript and other runtimes."""

import functools
import json
import math
import re
import shutil
import struct
import subprocess

import numpy as np
import pytest
import wasmtime
from playwright.sync_api import expect

import rally_env
from rally_agents import load_bot
from rally_agents.export.onnx import export_onnx
from rally_env import Replay
from tests.agents.export.javascript.helpers import NEEDS_NODE, node, run
from tests.eventful import eventful_games
from tests.helpers import ROOT, free_port, running, served

pytestmark = NEEDS_NODE

PLAY, *FRAGMENTS, WITH_ONNX = re.findall(
    r"```js\n(.*?)```", (ROOT / "docs/javascript.md").read_text("utf-8"), re.DOTALL
)
TOOLS = ["vite@8", "typescript@5", "onnxruntime-web@1", "esbuild@0.28", "boardgame.io@0.50"]


@functools.cache
def rewards():
    """Of the manual's first example, in Python."""
    game, bot = rally_env.new_game("machbox", 0), load_bot("ppo")
    while not game.is_over:
        game.play(bot.choose(game.position()))
    return game.rewards


def played_and(report, module="./bot/index.js"):
    """The manual's example, as a function that gives its result to `report`."""
    imports, body = PLAY.replace("./bot/index.js", module).replace("console.log", report).split("\n", 1)
    return f"{imports}\n(async () => {{ {body} }})();"


@pytest.fixture
def site(exported, tmp_path):
    shutil.copytree(exported("machbox"), tmp_path / "bot")
    return tmp_path


@pytest.fixture(scope="module")
def project(exported, tmp_path_factory):
    """An npm project that has the package as a registry would give it."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "package.json").write_text('{"type": "module"}')
    shutil.copytree(exported("machbox"), folder / "bot")
    run("npm", "install", "--no-audit", "--no-fund", "--install-links", "./bot", *TOOLS, cwd=folder)
    return folder


def test_machbox_with_ppo_is_under_two_megabytes(exported):
    assert sum(file.stat().st_size for file in exported("machbox").rglob("*.*")) < 2_000_000


def test_it_runs_in_the_oldest_node_that_it_names(site):
    (site / "play.mjs").write_text(PLAY)
    assert json.loads(run("npx", "--yes", "node@18", "play.mjs", cwd=site)) == rewards()


def test_it_runs_in_a_web_worker(site, page):
    (site / "worker.js").write_text(played_and("postMessage"))
    with served(site) as address:
        page.goto(address)
        ask = """new Promise((done) => {
            new Worker("worker.js", { type: "module" }).onmessage = (event) => done(event.data);
        })"""
        assert page.evaluate(ask) == rewards()


def test_vite_serves_and_bundles_it(project, page):
    (project / "main.js").write_text(played_and("document.body.append", "rally-machbox"))
    (project / "index.html").write_text('<body><script type="module" src="main.js"></script>')
    vite, result = project / "node_modules/.bin/vite", ",".join(f"{reward:g}" for reward in rewards())
    assert "externalized" not in run(vite, "build", cwd=project)
    with served(project / "dist") as address:
        page.goto(address)
        expect(page.locator("body")).to_have_text(result)
    command = [vite, "--host", "127.0.0.1", "--port", port := free_port()]
    with running(command, project, stdout=subprocess.PIPE, text=True) as server:
        next(line for line in server.stdout if str(port) in line)
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("body")).to_have_text(result)


def test_esbuild_bundles_it_when_told_where_its_files_are(project, page, tmp_path):
    """Its default format has no `import.meta.url`, and it copies no file unless that is imported."""
    loads = {
        "folder": 'load({ files: "/bot" })',
        "imported": 'load({ files: { "rally.json": json, "rules.wasm": wasm, "weights.bin": weights } })',
        "untold": "load().catch((error) => new Promise(() => document.body.append(error.message)))",
    }
    imports = "".join(
        f'import {name} from "rally-machbox/{file}";'
        for name, file in {"json": "rally.json", "wasm": "rules.wasm", "weights": "weights.bin"}.items()
    )
    for name, call in loads.items():
        script = played_and("document.body.append", "rally-machbox").replace("load()", call)
        (project / f"{name}.js").write_text(imports * (name == "imported") + script)
        (tmp_path / f"{name}.html").write_text(f'<body><script src="{name}.js"></script>')
    options = "--bundle", "--minify", "--loader:.wasm=file", "--loader:.bin=binary", f"--outdir={tmp_path}"
    run(project / "node_modules/.bin/esbuild", *(f"{name}.js" for name in loads), *options, cwd=project)
    shutil.copytree(project / "bot", tmp_path / "bot")
    result = ",".join(f"{reward:g}" for reward in rewards())
    with served(tmp_path) as address:
        for name, text in {"folder": result, "imported": result, "untold": "load({ files })"}.items():
            page.goto(f"{address}{name}.html")
            expect(page.locator("body")).to_contain_text(text, timeout=30_000)


def test_in_node_the_files_may_be_in_another_folder(site):
    (site / "assets").mkdir()
    for name in ("rally.json", "rules.wasm", "weights.bin"):
        (site / "bot" / name).rename(site / "assets" / name)
    (site / "play.mjs").write_text(PLAY.replace("load()", 'load({ files: "assets" })'))
    assert json.loads(run("node", "play.mjs", cwd=site)) == rewards()


def test_the_readme_and_the_manuals_other_examples_run(project):
    readme = (project / "node_modules/rally-machbox/README.md").read_text("utf-8")
    (project / "readme.js").write_text(re.findall(r"```js\n(.*?)```", readme, re.DOTALL)[0])
    assert run("node", "readme.js", cwd=project).startswith("Seat 0 ")
    assert (project / "node_modules/rally-machbox/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
    (project / "manual.js").write_text("\n".join([PLAY, *(f"{{ {code} }}" for code in FRAGMENTS)]))
    assert "You hold no police card." in run("node", "manual.js", cwd=project)


TYPED = """
const view: SeatView = game.position(0);
const seat: number = view.seat;
game.position().deck.length + game.position("spectator").racers[0].hand;
game.position().racers[0].hand.length;
game.position(Math.random() ? 0 : null).traffic.map((car) => car.kind) satisfies string[];
rally.restore(game.save()).play(0, { viewer: 1 }).events.map((each) => each.type === "hit" && each.by);
[view, game.position(), game.position("spectator")].map((each) => rally.analyse(each, { bot: "ppo" }));
rally.newGame({ ...game.rules, car_lengths: 2, seed: 1n }).rules.car_lengths.map(Math.abs);
"""
MISTAKES = [
    "rally.newGame({ lane: 3 });",
    "game.toMove = 1;",
    "game.position().seat.toFixed();",
    "game.position(0).deck.length;",
    "game.play(0).events.map((each) => each.type === 'drew' && each.card.length);",
    "(position: FullPosition) => position.seat.toFixed();",
    "(position: rabbit.FullPosition) => position.seen.island;",
]


def test_the_types_fit_what_the_package_gives_and_catch_mistakes(project, exported):
    shutil.copytree(exported("rabbit"), project / "rabbit")
    lines = [
        PLAY.replace("./bot/index.js", "rally-machbox"),
        'import type { FullPosition, SeatView } from "rally-machbox";',
        'import type * as machbox from "rally-machbox";',
        'import type * as rabbit from "./rabbit/index.js";',
        TYPED,
        *(f"// @ts-expect-error\n{mistake}" for mistake in MISTAKES),
    ]
    body = """const game = rally.restore(given).rewound();
        return given.moves.slice(0, 60).map((move) => ({
            Outcome: game.play(move, { viewer: 0 }),
            WholePosition: game.position(), SeatView: game.position(1),
            SpectatorView: game.position("spectator"), Scene: game.scene(), FullRules: game.rules,
        })).concat({ Replay: game.save() })"""
    for name in ("machbox", "rabbit"):
        for samples in node(exported(name), body, Replay.of(eventful_games(name)[1]).model_dump()):
            lines += [f"({json.dumps(each)}) satisfies {name}.{kind};" for kind, each in samples.items()]
    lines.append("(game: rabbit.Game, rally: rabbit.Rally) => rally.choose(game.position(Number() || null));")
    (project / "typed.ts").write_text("\n".join(lines))
    options = "--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", "--types", "rally-machbox"
    assert not run(project / "node_modules/.bin/tsc", *options, "typed.ts", cwd=project)


SPY = """
import assert from "node:assert/strict";
import { Client } from "boardgame.io/dist/cjs/client.js";
import { Local } from "boardgame.io/dist/cjs/multiplayer.js";
import { load } from "rally-machbox";
import { machbox } from "./game.js";

const rally = await load();
const [game, multiplayer] = [machbox(rally, { seed: 2, length: 20, recovery: true }), Local()];
const clients = ["0", "1", "2", undefined].map((playerID) => {
  const client = Client({ game, multiplayer, playerID, numPlayers: 3, debug: false });
  return client.start(), client;
});
const settled = () => new Promise((done) => setTimeout(done));
const twin = rally.newGame({ seed: 2, length: 20, recovery: true, players: 3 });
clients[0].moves.deal();
await settled();
clients[0].moves.deal();
clients[0].moves.play("lane:0");
clients[1].moves.play("forward");
while (!twin.isOver) {
  const theft = twin.legalActions().find((each) => each.startsWith("play:steal"));
  const action = theft ?? rally.choose(twin.position());
  clients[twin.toMove].moves.play(action);
  twin.play(action);
  await settled();
  clients.forEach((client, seat) => {
    const [{ G }, viewer] = [client.getState(), seat < 3 ? seat : "spectator"];
    assert.deepEqual([G.position, G.lastMove], [twin.position(viewer), twin.lastOutcome(viewer)]);
    assert.doesNotMatch(JSON.stringify([client.store.getState(), client.getInitialState()]), /deck|chance/);
  });
}
const late = Client({ game, multiplayer, numPlayers: 3, debug: false });
late.start();
assert.deepEqual([late.getInitialState().G, late.getState().ctx.gameover], [{}, { rewards: twin.rewards }]);
console.log(twin.history().flatMap((each) => each.events).filter((each) => each.type === "stolen").length);
"""


def test_the_boardgame_io_example_plays_a_game_and_hides_the_hands(project):
    folder = shutil.copytree(ROOT / "examples/boardgame_io", project / "example")
    *moves, ending = run("node", "match.js", 1, cwd=folder).splitlines()
    assert moves[-1].endswith(", and wins")
    assert sorted(json.loads(ending)["rewards"]) == [-1, 1]
    (folder / "spy.js").write_text(SPY)
    assert int(run("node", "spy.js", cwd=folder).splitlines()[-1]) > 0


def test_the_manuals_onnx_example_chooses_as_python_does(project):
    export_onnx("ppo", rally_env.variant("machbox"), project / "mine.onnx")
    (project / "onnx.js").write_text(WITH_ONNX)
    ours = load_bot("ppo").choose(rally_env.new_game("machbox").position())
    assert run("node", "onnx.js", cwd=project).strip() == ours


def test_wasmtime_plays_a_game_by_the_manual(exported, name):
    manifest, store = json.loads((exported(name) / "rally.json").read_text()), wasmtime.Store()
    module = wasmtime.Module.from_file(store.engine, str(exported(name) / "rules.wasm"))
    real = wasmtime.FuncType([wasmtime.ValType.f64()], [wasmtime.ValType.f64()])
    imports = [wasmtime.Func(store, real, getattr(math, each.name)) for each in module.imports]
    assert {each.name for each in module.imports} <= (
        {"sin", "cos", "exp", "log"} if name == "rabbit" else set()
    )
    wasm = wasmtime.Instance(store, module, imports).exports(store)
    memory, fields = wasm["memory"], manifest["records"]["state"]["fields"]
    memory.grow(store, 1)
    state, mask, numbers = (wasm["__heap_base"].value(store) + 4096 * place for place in range(3))
    actions, (size,) = len(manifest["actions"]), manifest["observations"]["features"]["shape"]

    def field(name):
        return memory.read(store, start := state + fields[name]["offset"], start + 1)[0]

    memory.write(store, bytes(manifest["blank_state"]), state)
    key = wasm["branch"](store, wasm["branch"](store, 7, 0), 0)
    memory.write(store, struct.pack("<q", key), state + fields["rng"]["offset"])
    wasm["deal"](store, state)
    game = rally_env.new_game(name, 7)
    while field("status") == manifest["status"]["RUNNING"]:
        memory.write(store, bytes(8192), mask)
        wasm["mark_legal"](store, state, mask, actions)
        wasm["observe"](store, state, field("to_move"), numbers, size)
        seen = np.frombuffer(memory.read(store, numbers, numbers + 4 * size), "<f4")
        assert seen == pytest.approx(game.observation(), abs=1e-5)
        action = wasm["greedy"](store, numbers, size, mask, actions)
        wasm["play"](store, state, action)
        game.play(action)
    assert [wasm["reward"](store, state, seat) for seat in range(2)] == game.rewards != [0, 0]
