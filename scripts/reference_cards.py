"""Play a game's reference cards, write them into the package, and rewrite their table in the manual.

python scripts/reference_cards.py GAME [BOT...]

Each card is made by the very command that it records. With no game, only the table is rewritten.
"""

import argparse
import contextlib
import json
import re
import runpy
import shlex
import tempfile
import time
from pathlib import Path

from rally_agents import cli
from rally_agents.arena import as_json, reference_cards, references
from rally_env import variant
from rally_env.core.registry import BUILT_IN
from rally_env.support.files import write_atomically

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/arena.md"
TABLE = re.compile(r"\| reference \|.*?\n\n", re.DOTALL)
BOTS = "random", "greedy", "easy", "medium", "ppo", "search", "default run", "MaskablePPO"
SEARCH_GAMES = {"machbox": 20, "rabbit": 200}
"""In each trial. `search` is too slow for the standard number."""
RUN_STEPS, STOCK_STEPS = "7e6", "2e6"
"""What each learner makes of two or three minutes on one core. Unlike minutes, steps repeat."""


def command_for(game: str, bot: str, games: int | None = None, steps: str | None = None) -> str:
    training, name = "", bot
    if bot == "default run":
        name, training = "run", f"rally train {game} --steps {steps or RUN_STEPS} --threads 1 --out run"
    if bot == "MaskablePPO":
        name, training = "stock", f"python examples/stock_maskable_ppo.py {game} {steps or STOCK_STEPS}"
    games = games or (SEARCH_GAMES[game] if bot == "search" else None)
    playing = f"rally arena {game} {name} --suite" + f" --games {games}" * bool(games)
    return f"{training} && {playing}" if training else playing


def play(command: str) -> dict:
    """Run a command in an empty folder, and return the card that it makes."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for program, *words in map(shlex.split, f"{command} --json card.json".split(" && ")):
            if program == "python":
                runpy.run_path(str(ROOT / words[0]))["main"](*words[1:])
            else:
                _rally(words)
        return json.loads(Path("card.json").read_bytes())


def _rally(words: list[str]) -> None:
    try:
        cli.main(words)
    except SystemExit as end:
        if end.code:
            raise


def table() -> str:
    """A row for each bot. In its command, GAME is the game and N the number that its cell gives."""
    cards = {game: {card["bot"]: card for card in reference_cards(game)} for game in BUILT_IN}
    rows = [["reference", *(f"{game.capitalize()}, %" for game in cards), "command"]]
    for bot in BOTS:
        own = {game: each[bot] for game, each in cards.items() if bot in each}
        commands = (re.sub(rf"(?<= ){game}(?= )", "GAME", card["command"]) for game, card in own.items())
        alike = dict.fromkeys(re.sub(r"--games \d+", "--games N", command) for command in commands)
        cells = (_cell(own[game]) if game in own else "" for game in cards)
        rows.append([bot, *cells, "; ".join(f"`{command}`" for command in alike)])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]]) + "\n\n"


def _cell(card: dict) -> str:
    score, low, high = (f"{100 * card[key]:.1f}" for key in ("score", "score_low", "score_high"))
    return f"{score} ({low}–{high})" + f", N={card['games']}" * (not card["standard"])


def with_table(page: str) -> str:
    return TABLE.sub(lambda _: table(), page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("game", nargs="?", choices=BUILT_IN)
    parser.add_argument("bots", nargs="*", metavar="BOT", help=f"by default all: {', '.join(BOTS)}")
    parser.add_argument("--games", type=int, help="in each trial, in place of the usual number")
    parser.add_argument("--steps", help="of each training, in place of the usual number")
    given = parser.parse_args()
    for bot in set(given.bots) - set(BOTS):
        parser.error(f"{bot} is none of {', '.join(BOTS)}")
    for bot in (given.bots or BOTS) if given.game else ():
        command, started = command_for(given.game, bot, given.games, given.steps), time.process_time()
        card = play(command) | {"bot": bot, "command": command}
        file = references.FOLDER / variant(given.game).engine.id / f"{bot.lower().replace(' ', '_')}.json"
        write_atomically(file, as_json(card))
        print(f"Wrote {file}, in {time.process_time() - started:.0f} CPU seconds.", flush=True)
    write_atomically(PAGE, with_table(PAGE.read_text(encoding="utf-8")))


if __name__ == "__main__":
    main()
