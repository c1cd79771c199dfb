"""The `rally` command."""

import contextlib
import io
import signal
import sys
import warnings
from typing import Annotated

import typer

from rally_agents.cli import arena, collect, compare, exploit, ladder, play, playtest, replay, serve, train
from rally_agents.imports import import_users
from rally_agents.zoo import load_engine
from rally_agents.zoo.errors import GameCrash
from rally_env import RallyError, __version__
from rally_env.support.errors import MissingExtra
from rally_env.support.ids import names_callable
from rally_env.support.outputs import sparing_inputs
from rally_env.support.text import printable

app = typer.Typer(
    help="Train, compare and play against bots for Machbox Rally and Rabbit Rally.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    train.train,
    arena.arena,
    compare.compare,
    ladder.ladder,
    exploit.exploit,
    playtest.playtest,
    collect.collect,
    play.play,
    replay.replay,
    replay.review,
    serve.serve,
    serve.bot,
    serve.export,
):
    app.command()(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"rally-env {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    modules: Annotated[
        list[str] | None,
        typer.Option(
            "--import", metavar="MODULE", help="A module or .py file that registers a game; repeatable."
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    for module in modules or ():
        if names_callable(module) and not module.endswith(".py"):
            load_engine(module)
            continue
        try:
            with contextlib.redirect_stdout(sys.stderr):  # standard output may be for a report alone
                import_users(module)
        except Exception as error:
            raise RallyError(f"cannot import {module}: {type(error).__name__}: {error}") from error


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake is reported in one line, with exit status 2."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as for Ctrl-C, worker processes end too
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a console that lacks a character
    with warnings.catch_warnings(), sparing_inputs():
        warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
        try:
            app(arguments, prog_name="rally")
        except (RallyError, MissingExtra, OSError, MemoryError) as error:
            if isinstance(error, GameCrash):
                print(*map(printable, error.traceback.splitlines()), sep="\n", file=sys.stderr)
            _say(f"out of memory. {error}" if isinstance(error, MemoryError) else error)
            sys.exit(2)


def _say(message: object) -> None:
    print(f"rally: {printable(message)}", file=sys.stderr)
