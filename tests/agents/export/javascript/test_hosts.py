"""The package where its users run it: browsers, bundlers, TypeScript and other runtimes."""

import contextlib
import functools
import http.server
import json
import math
import re
import shutil
import struct
import subprocess
import threading

import numpy as np
import pytest
import wasmtime
from playwright.sync_api import expect

import rally_env
from rally_agents import load_bot
from rally_agents.export.onnx import export_onnx
from tests.agents.export.javascript.helpers import NEEDS_NODE, run
from tests.helpers import ROOT, free_port, random_walk, running

pytestmark = NEEDS_NODE

PLAY, WITH_ONNX = re.findall(r"```js\n(.*?)```", (ROOT / "docs/javascript.md").read_text("utf-8"), re.DOTALL)
TOOLS = ["vite@8", "typescript@5", "onnxruntime-web@1"]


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


@contextlib.contextmanager
def served(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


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


def test_the_example_page_plays_a_game(site, page):
    shutil.copy(ROOT / "examples/web/index.html", site)
    page.add_init_script(
        "Math.random = () => 0; const later = setTimeout; setTimeout = (call) => later(call)"
    )
    with served(site) as address:
        page.goto(address)
        while (button := page.locator("button").first).inner_text() != "Play again":
            button.click()
        expect(page.locator("#status")).to_have_text("The bot wins.")
        assert page.locator("svg g").count() >= 2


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


def test_the_types_fit_real_positions_and_catch_mistakes(project, exported):
    shutil.copytree(exported("rabbit"), project / "rabbit")
    lines = [
        PLAY.replace("./bot/index.js", "rally-machbox"),
        'import type { Position } from "./rabbit/index.js";',
    ]
    for game in random_walk(rally_env.new_game("machbox"), limit=60):
        lines.append(f"rally.analyse({json.dumps(game.position(game.to_move))}).winChance?.toFixed();")
    for game in random_walk(rally_env.new_game("rabbit", random_obstacles=3), limit=9):
        lines.append(f"({json.dumps([game.position(), game.position(0)])}) satisfies Position[];")
    lines += [
        "game.position().traffic.map((car) => car.kind);",
        "rally.newGame({ car_lengths: 2, seed: 1n });",
    ]
    lines += ["// @ts-expect-error", "rally.newGame({ lane: 3 });", "// @ts-expect-error", "game.toMove = 1;"]
    (project / "typed.ts").write_text("\n".join(lines))
    options = "--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"
    assert not run(project / "node_modules/.bin/tsc", *options, "typed.ts", cwd=project)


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
