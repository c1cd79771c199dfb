"""`rally train`."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rally_agents.cli.options import (
    ConfigFile,
    GameName,
    Players,
    Rules,
    common_game,
    count_option,
    gather_config,
    variant_in,
)
from rally_agents.config import RUN_CONFIG, Config, read_run_config
from rally_env import RallyError, variant

if TYPE_CHECKING:
    from rally_agents.training.ppo import SelfPlayPPO

FINAL_SEED = 2**41
"""The deals of the closing match, which a run is neither trained nor watched on."""

Minutes = Annotated[float | None, typer.Option(help="How long, compiling aside; 3 by default.")]
Steps = Annotated[int | None, count_option("Or how many decisions, such as 5e6.")]
Seed = Annotated[int | None, typer.Option(help="0 by default.")]
Out = Annotated[Path | None, typer.Option(help="The run's folder; by default a new one in runs/.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the run in --out.")]
StartFrom = Annotated[str | None, typer.Option(metavar="BOT", help="Begin with this network's weights.")]
Device = Annotated[str | None, typer.Option(help="auto, the default; cpu; cuda …")]
Threads = Annotated[int | None, typer.Option(help="Torch's threads; by default, one a core.")]


def train(
    game: GameName,
    config: ConfigFile = None,
    players: Players = None,
    rule: Rules = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: Seed = None,
    out: Out = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, or the latest.")
    ] = False,
    overwrite: Overwrite = False,
    start_from: StartFrom = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Train a bot by self-play, save it, and play it against greedy."""
    recipe = gather_config(game, config, players, rule).overridden(
        minutes=minutes, steps=steps, seed=seed, start_from=start_from, device=device, threads=threads
    )
    if resume and overwrite:
        raise RallyError("give --resume or --overwrite, not both")
    out = out or numbered_folder(variant_in(recipe).engine.name, latest=resume)

    from rally_agents import training  # only now: torch is slow to import

    if resume:
        _check_same_run(recipe, out)
        close_run(training.resume(out, minutes=minutes, steps=steps), out)
    else:
        close_run(training.train(recipe, out, overwrite=overwrite), out)


def numbered_folder(name: str, latest: bool = False) -> Path:
    number = next(number for number in count(1) if not Path(f"runs/{name}-{number}").exists())
    return Path(f"runs/{name}-{max(1, number - latest)}")


def close_run(model: "SelfPlayPPO", out: Path) -> bool:
    """Load the saved bot back, and play it against the first of its panel. False if there was no match."""
    from rally_agents.arena import run_arena

    if not model.ranks.leads:
        return False
    table, report = model.league.variant, model.config.report
    print(f"Saved {out} after {model.num_timesteps:,} decisions.")
    if model.fraction_done < 1:
        print(f"Stopped early. To go on: rally train {table.engine.id} --out {out} --resume")
        return False
    bots = [out, *[report.panel[0]] * (table.players - 1)]
    match = run_arena(table, bots, report.final_games, FINAL_SEED)
    bot = match["bots"][0]
    print(
        f"Win rate against {report.panel[0]}: {bot['win_rate']:.1%} "
        f"(95% interval {bot['low']:.1%} to {bot['high']:.1%}; {match['games']:,} games, seats rotated)"
    )
    return True


def _check_same_run(asked: Config, out: Path) -> None:
    """A resumed run keeps its own config: what was asked for may repeat it, but not differ."""
    if not (out / RUN_CONFIG).exists():
        return  # rank 0 says so; the others may be on hosts without the folder
    own = read_run_config(out)
    wishes = asked.model_dump(exclude_defaults=True, exclude={"game", "minutes", "steps", "rules"})
    changed = ["game"] * (common_game(str(asked.game), str(own.game)) is None)
    changed += [key for key in wishes if getattr(asked, key) != getattr(own, key)]
    if not changed:
        have = variant(str(own.game), **own.rules).rules
        want = variant(str(own.game), **{"players": have["players"], **asked.rules}).rules
        changed = [f"rules.{key}" for key in asked.rules if want.get(key) != have.get(key)]
    if changed:
        raise RallyError(
            f"--resume keeps the run's own config, but {out} has another {' and '.join(changed)}"
        )
