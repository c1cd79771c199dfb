"""`rally train`."""

from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from rally_agents.cli.options import ConfigFile, GameName, Players, Rules, gather_config
from rally_agents.config import Config, read_config
from rally_env import RallyError, variant
from rally_env.games import find_engine

FINAL_SEED = 2**41
"""The deals of the closing match, which a run is neither trained nor watched on."""


def train(
    game: GameName,
    config: ConfigFile = None,
    players: Players = None,
    rule: Rules = None,
    minutes: Annotated[float | None, typer.Option(help="How long, compiling aside; 3 by default.")] = None,
    steps: Annotated[
        float | None, typer.Option(metavar="N", help="Or how many decisions, such as 5e6.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="0 by default.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder; by default a new one in runs/.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, or the latest.")
    ] = False,
    device: Annotated[str | None, typer.Option(help="auto, the default; cpu; cuda …")] = None,
    threads: Annotated[int | None, typer.Option(help="Torch's threads; by default, one a core.")] = None,
) -> None:
    """Train a bot by self-play, save it, and play it against greedy."""
    name = find_engine(game).name
    changes = {"minutes": minutes, "steps": steps, "seed": seed, "device": device, "threads": threads}
    recipe = gather_config(game, config, players, rule).overridden(**changes)
    out = out or _default_folder(name, resume)

    from rally_agents import training  # only now: torch is slow to import

    if resume:
        _check_same_run(recipe, out)
        model = training.resume(out, minutes=minutes, steps=recipe.steps if steps else None)
    else:
        model = training.train(recipe, out)
    print(f"Saved {out} after {model.num_timesteps:,} decisions.")
    if model.fraction_done < 1:
        print(f"Stopped early. To go on: rally train {name} --out {out} --resume")
    else:
        _play_greedy(model.config, out)


def _default_folder(game: str, resume: bool) -> Path:
    number = next(number for number in count(1) if not Path(f"runs/{game}-{number}").exists())
    return Path(f"runs/{game}-{max(1, number - resume)}")


def _check_same_run(asked: Config, out: Path) -> None:
    """A resumed run keeps its own config: what was asked for may repeat it, but not differ."""
    if not (out / "config.toml").exists():
        raise RallyError(f"there is no run to resume in {out}")
    own = read_config(out / "config.toml")
    wishes = asked.model_dump(exclude_defaults=True, exclude={"minutes", "steps", "rules"})
    changed = [key for key in wishes if getattr(asked, key) != getattr(own, key)]
    if not changed:
        rules = variant(str(own.game), **{"players": own.rules["players"], **asked.rules}).rules
        changed = [f"rules.{key}" for key in asked.rules if rules.get(key) != own.rules.get(key)]
    if changed:
        raise RallyError(
            f"--resume keeps the run's own config, but {out} has another {' and '.join(changed)}"
        )


def _play_greedy(config: Config, out: Path) -> None:
    from rally_agents.arena import run_arena

    bots = [out, *["greedy"] * (config.rules["players"] - 1)]
    match = run_arena(str(config.game), bots, config.report.final_games, FINAL_SEED, **config.rules)
    bot = match["bots"][0]
    print(
        f"Win rate against greedy: {bot['win_rate']:.1%} "
        f"(95% interval {bot['low']:.1%} to {bot['high']:.1%}; {match['games']:,} games, seats rotated)"
    )
