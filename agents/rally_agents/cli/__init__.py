"""The `rally` command."""

import signal
import sys
from typing import Annotated

import typer

from rally_agents.cli import arena, exploit, play, serve, train
from rally_agents.imports import import_users
from rally_env import RallyError
from rally_env.errors import MissingExtra

app = typer.Typer(
    help="Train, compare and play against bots for Machbox Rally and Rabbit Rally.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    train.train,
    arena.arena,
    exploit.exploit,
    play.play,
    play.replay,
    serve.serve,
    serve.bot,
    serve.export,
):
    app.command()(command)


@app.callback()
def _before_any_command(
    modules: Annotated[
        list[str] | None,
        typer.Option(
            "--import", metavar="MODULE", help="A module or .py file that registers a game; repeatable."
        ),
    ] = None,
) -> None:
    for module in modules or ():
        try:
            import_users(module)
        except Exception as error:
            raise RallyError(f"cannot import {module}: {type(error).__name__}: {error}") from error


def main(arguments: list[str] | None = None) -> None:
    """Run a command; a user's mistake is one line and exit status 2."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as for Ctrl-C, worker processes end too
    try:
        app(arguments, prog_name="rally")
    except (RallyError, MissingExtra, OSError) as error:
        print(f"rally: {error}", file=sys.stderr)
        sys.exit(2)
