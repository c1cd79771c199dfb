"""A study from start to end."""

import contextlib
import json
import math
import os
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import Any

import loky

from rally_agents.arena.matches.dispatch import play_elsewhere
from rally_agents.arena.reporting.runs import checkpoints_of
from rally_agents.arena.scoring.tally import Report
from rally_agents.bots.credentials import redacted
from rally_agents.bots.identity import fingerprint
from rally_agents.bots.naming import as_text, name_of
from rally_agents.config import Config, as_config
from rally_agents.playtest.folder import Folder
from rally_agents.playtest.learning import recipe_from
from rally_agents.playtest.page import as_html
from rally_agents.playtest.planning import Request, plan_study
from rally_agents.playtest.report import report_of
from rally_agents.playtest.study import Part, Played, Study
from rally_agents.zoo import load_engine
from rally_env import RallyError, Variant
from rally_env.compiler import fingerprint as code
from rally_env.core.chance import checked_seed
from rally_env.core.registry import AnyGame
from rally_env.support.checks import checked_count, memory_limit
from rally_env.support.extras import require_extra
from rally_env.support.outputs import sparing_inputs

RUNS, GAMES, MOST_HOURS = 4, 4000, 2.0
_LEAST_GAMES_A_RUN = 4
_BYTES_A_WORKER = 2**30


@sparing_inputs()
def run_playtest(
    game: AnyGame,
    out: str | os.PathLike[str],
    vary: Mapping[str, Sequence[Any]] | None = None,
    *,
    bot: Any = None,
    config: Config | Mapping[str, Any] | str | Path | None = None,
    runs: int = RUNS,
    games: int = GAMES,
    seed: int = 0,
    actions: Sequence[str] = (),
    workers: int | None = None,
    cluster: str | None = None,
    max_hours: float = MOST_HOURS,
    resume: bool = False,
    overwrite: bool = False,
    on_progress: Callable[[int, int, float], None] | None = None,
    **rules: Any,
) -> Report:
    """Study a game under each combination of some options, and write `report.json` and `index.html`.

    Args:
        game: A name, an id or a `Variant`.
        out: The study's folder. If it holds parts of the same study, only the others are played.
        vary: The values to try of each option, such as `{"hand_size": [5, 7], "pack.police": [2, 0]}`.
            The other variants are compared with the first.
        bot: Plays all variants, in place of bots that are trained for each.
        config: How to train each bot, as for `train`. By default for 0.6 minutes.
        runs: How many bots to train for each variant. Their spread is the noise of training.
        games: A variant's games of self-play. Each rival and each kind of action gets a third as many.
        seed: Decides the deals, which all variants share, and the seeds of training.
        actions: The kinds of action to measure, named as for `without=`. By default up to 24.
        workers: How many processes work; by default one a core. With a cluster, how many to reckon on.
        cluster: The address of a Dask scheduler.
        max_hours: A study that would take longer is refused.
        resume: Refuse to begin a new study.
        overwrite: Replace any study that is in `out`.
        on_progress: Gets the parts that are done, how many there are, and an estimate of the seconds left.
        **rules: The options that all variants share.

    Returns:
        The report.

    Raises:
        RallyError: An argument or the folder will not do, or the study is too long; or a bot failed.
    """
    folder, recipe = Folder(Path(out)), as_config(config or {})
    if resume and overwrite:
        raise RallyError("give --resume or --overwrite, not both")
    if bot is not None and (recipe.minutes or recipe.steps):
        raise RallyError("give a bot, or --minutes or --steps to train some, not both")
    if not max_hours > 0:
        raise RallyError(f"--max-hours must be above 0, not {max_hours}")
    (engine := load_engine(game)).check_compiled("a playtest")
    rules = (game.rules if isinstance(game, Variant) else {}) | recipe.rules | rules
    asked = Request(
        engine,
        rules,
        _checked_grid(vary or {}),
        _selves(bot, game),
        recipe_from(recipe),
        checked_count("runs", runs),
        checked_count("games", games),
        checked_seed(seed),
        [actions] if isinstance(actions, str) else actions,
    )
    if bot is None and runs < 2:
        raise RallyError("runs: at least 2 are needed, to tell a rule's effect from the luck of training")
    if games < (least := _LEAST_GAMES_A_RUN * (runs if bot is None else 1)):
        raise RallyError(f"games: at least {least} are needed for intervals")
    workers = checked_count("workers", _all_cores() if workers is None else workers)
    study, seconds = plan_study(asked, workers, max_hours)
    if not all(subject.given for subject in study.subjects):
        require_extra("train", "torch")
    folder.claim(_description(study), overwrite, resume)
    results = {part: folder.results_of(part) for part in study.parts()}
    todo = [part for part in results if results[part] is None]
    workers, started = min(workers, len(todo)) or 1, time.monotonic()

    def tell(done: int) -> None:
        left = len(todo) - done
        pace = (time.monotonic() - started) / math.ceil(done / workers) if done else seconds / len(results)
        if on_progress:
            on_progress(len(results) - left, len(results), pace * math.ceil(left / workers))

    tell(0)
    with contextlib.closing(_played(study, todo, workers, cluster)) as outcomes:
        for done, (part, played) in enumerate(zip(todo, outcomes, strict=True), start=1):
            folder.keep(part, played)
            tell(done)
    stored = {part: results[part] or folder.results_of(part) or {} for part in results}
    report = report_of(study, stored, None if bot is None else name_of(bot))
    folder.publish(report, as_html(report))
    return report


def _all_cores() -> int:
    return max(1, min(loky.cpu_count(), memory_limit() // _BYTES_A_WORKER))


def _checked_grid(vary: Mapping[str, Sequence[Any]]) -> dict[str, Sequence[Any]]:
    for name, values in vary.items():
        if not isinstance(values, list | tuple | range) or not values:
            raise RallyError(f"vary: {name} needs a list of values, not {values!r:.60}")
    try:
        return {name: json.loads(json.dumps(list(values), allow_nan=False)) for name, values in vary.items()}
    except (TypeError, ValueError) as error:
        raise RallyError(f"vary: the values must be plain numbers, text, lists or tables: {error}") from None


def _selves(bot: Any, game: AnyGame) -> list[Any]:
    """The bot and, if it is a run's folder, its checkpoint from about a quarter of the way."""
    if not isinstance(bot, str | os.PathLike):
        return [] if bot is None else [bot]
    checkpoints = checkpoints_of(as_text(bot), 4, game)
    return [bot, *checkpoints[:-1][:1]]


def _description(study: Study) -> dict[str, Any]:
    """All that the results depend on, which must stay the same if a study is to go on."""
    engine = study.subjects[0].variant.engine
    return {
        "game": engine.id,
        "code_of_the_game": [code.fingerprint(rule).digest[:16] for rule in engine.kernels.rules],
        "variants": [subject.variant.rules for subject in study.subjects],
        "bots": [fingerprint(player.bot, player.variant) for player in study.bots],
        "training": study.recipe.with_bots(redacted).model_dump(mode="json", exclude_defaults=True),
        "runs": study.runs,
        "games": study.games,
        "seed": str(study.seed),
        "actions": study.kinds,
    }


def _played(
    study: Study, parts: list[Part], workers: int, cluster: str | None
) -> Generator[Played, None, None]:
    if parts and (workers > 1 or cluster is not None):
        yield from play_elsewhere(study, [(part,) for part in parts], workers, cluster)
    else:
        yield from map(study.play, parts)
