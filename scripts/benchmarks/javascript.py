"""The exported package in Node, against Python."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import rally_env
from benchmarks.timing import rate
from rally_agents import load_bot
from rally_agents.export.javascript import export_js
from rally_env import GAMES
from rally_env.core.state import Position

ROUNDS, SECONDS = 5, 0.5
_TIMED = """
import { readFileSync } from "node:fs";
const [views, started] = [JSON.parse(readFileSync(0)), performance.now()];
const rally = await (await import(process.argv[1])).load();
const loading = performance.now() - started;
function rate(milliseconds) {
  let [moves, since] = [0, performance.now()];
  while (performance.now() - since < milliseconds) moves += views.map((view) => rally.choose(view)).length;
  return (1000 * moves) / (performance.now() - since);
}
rate(1000 * process.argv[2]);
console.log(loading, rate(1000 * process.argv[2]));
"""


def _views(game: str) -> list[Position]:
    table, bot, views = rally_env.new_game(game), load_bot("ppo", game), []
    while not table.is_over:
        views.append(table.position(table.to_move))
        table.play(bot.choose(views[-1]))
    return views


def _round(game: str, module: Path, views: list[Position]) -> tuple[float, float, float, float]:
    """Milliseconds to load, each side's moves a second, and their ratio."""
    command = ["node", "--input-type=module", "-e", _TIMED, module.as_uri(), str(SECONDS)]
    loading, theirs = map(float, subprocess.check_output(command, input=json.dumps(views), text=True).split())
    bot = load_bot("ppo", game)
    ours = rate(lambda: len([bot.choose(view) for view in views]), SECONDS)
    return loading, theirs, ours, ours / theirs


def package() -> Iterator[str]:
    for game in GAMES:
        with tempfile.TemporaryDirectory() as folder:
            module, views = export_js("ppo", rally_env.variant(game), folder), _views(game)
            size = sum(file.stat().st_size for file in Path(folder).rglob("*.*"))
            rounds = [_round(game, module, views) for _ in range(ROUNDS)]
        loading, theirs, ours, cost = map(statistics.median, zip(*rounds, strict=True))
        yield (
            f"{game} with ppo: {size / 1e6:.2f} MB, loaded in {loading:.0f} ms; a move from a view takes "
            f"{1e6 / theirs:.0f} µs in Node and {1e6 / ours:.0f} µs in Python, {cost:.2f}×"
        )
