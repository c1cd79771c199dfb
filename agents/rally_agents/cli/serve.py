"""`rally serve`, `rally bot` and `rally export`."""

import enum
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from rally_agents.bots.roster import built_in_bots
from rally_agents.cli.options import (
    ConfigFile,
    GameName,
    Players,
    Rules,
    count_option,
    gather_config,
    variant_in,
)
from rally_agents.cli.output import progress_bar
from rally_env import GAMES, RallyError
from rally_env.support.extras import require_extra
from rally_env.support.files import check_writable

ExtraBots = Annotated[
    list[str] | None,
    typer.Option("--bot", metavar="NAME=BOT", help="Offer one more bot, such as mine=runs/a; repeatable."),
]


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    bots: ExtraBots = None,
    token: Annotated[
        str | None, typer.Option(help="Require this bearer token; by default RALLY_TOKEN.")
    ] = None,
    public: Annotated[bool, typer.Option("--public", help="Make up no token for a --host.")] = False,
    cors: Annotated[
        list[str] | None, typer.Option(metavar="ORIGIN", help="A site whose pages may call; repeatable.")
    ] = None,
    search_workers: Annotated[int, typer.Option(min=1, max=64, help="Processes for the search bots.")] = 1,
) -> None:
    """Serve the bots over HTTP, and a page to play on."""
    require_extra("serve", "fastapi", "fastapi_offline", "uvicorn")
    from rally_agents.serving import app
    from rally_agents.serving.service import Service

    app.serve(
        Service(_named(bots)), host, port, token, public, origins=cors or (), search_workers=search_workers
    )


def bot(
    default: Annotated[str, typer.Argument(metavar="BOT", help="For requests that name none.")] = "ppo",
    bots: ExtraBots = None,
) -> None:
    """Answer the server's requests as JSON lines, on standard input and output."""
    from rally_agents.serving.lines import answer_lines
    from rally_agents.serving.service import Service

    extra = _named(bots)
    if default not in extra and not any(default.lower() in built_in_bots(game) for game in GAMES):
        extra["default"], default = default, "default"
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as answers:
        os.dup2(2, 1)  # whatever a bot prints, or a library or a process of its own, is no answer
        answer_lines(Service(extra, default), sys.stdin.buffer, answers)


class Format(enum.StrEnum):
    ONNX = "onnx"
    JS = "js"
    WEB = "web"
    HUB = "hub"


_EXTRAS = dict.fromkeys(Format, ("js", "ziglang")) | {
    Format.ONNX: ("export", "onnx"),
    Format.HUB: ("hub", "huggingface_hub"),
}


def export(
    game: GameName,
    bot: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[BOT]...",
            help="ppo (the default), a bot file, a run's folder or an SB3 .zip. "
            "A package or a page takes several, and a page has the levels by default.",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="By default GAME.onnx, or a folder GAME-FORMAT.")] = None,
    config: ConfigFile = None,
    players: Players = None,
    rule: Rules = None,
    kind: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="What to write.")
    ] = Format.ONNX,
    games: Annotated[int | None, count_option("For the Hub's card, in each trial; 2,000 by default.")] = None,
) -> None:
    """Write a network for ONNX or the Hugging Face Hub, or the rules and bots for JavaScript or the web."""
    require_extra(*_EXTRAS[kind])
    variant = variant_in(given := gather_config(game, config, players, rule))
    if kind in (Format.ONNX, Format.HUB) and len(bot or ()) > 1:
        raise RallyError(f"--format {kind} holds one bot; several go together with --format js")
    if kind == Format.HUB:
        from rally_agents.arena.suite import card_of
        from rally_agents.export.hub import export_hub

        out = out or Path(f"{variant.engine.short_name}-hub")
        with progress_bar() as on_progress:
            export_hub(
                (bot or ["ppo"])[0], variant, out, lambda each: card_of(variant, each, games, on_progress)
            )
        print(f"Wrote {out}. To share it: hf upload USER/REPO {out}")
        return
    if kind == Format.WEB:
        from rally_agents.export.web import export_web

        index = export_web(variant.engine, out or f"{variant.engine.name}-web", bot or (), given.rules)
        print(f"Wrote {index}, and the files that it loads. Serve the folder from any static host.")
        return
    if kind == Format.JS:
        from rally_agents.export.javascript import export_js

        index = export_js(
            bot or ("ppo" if "ppo" in built_in_bots(variant) else "random"),
            variant,
            out or f"{variant.engine.name}-js",
        )
        print(f"Wrote {index}, and the files that it loads.")
        return
    from rally_agents.export.onnx import export_onnx, is_exported

    if out is None:
        check_writable(out := Path(f"{variant.engine.short_name}.onnx"), is_ours=is_exported)
    print(f"Wrote {out} and {export_onnx((bot or ['ppo'])[0], variant, out)}.")


def _named(given: list[str] | None) -> dict[str, str]:
    bots = {}
    for text in given or ():
        name, equals, bot = text.partition("=")
        if not (equals and name.replace("-", "_").isidentifier()) or name in bots:
            raise RallyError(f"--bot takes NAME=BOT, each with a name of its own, not {text!r}")
        bots[name] = bot
    return bots
