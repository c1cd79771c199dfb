"""A run's stages: the recipes that it names in place of runs, which are trained first."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from rally_agents.config import RUN_STAGES, Config, read_config
from rally_agents.training.model import SelfPlayPPO
from rally_agents.training.run import Run
from rally_env import RallyError

_INHERITED = {"game", "device", "threads"}
"""What a stage takes from the run, unless its own recipe says."""


def stages_of(config: Config) -> dict[Path, Config]:
    """Read all the recipes that a config leads to. Each comes once, and after those that it names."""
    stages, inherited = dict[Path, Config](), config.model_dump(include=_INHERITED)

    def add(recipe: Path, named_by: tuple[Path, ...]) -> None:
        if recipe in named_by:
            circle = " > ".join(each.name for each in (*named_by[named_by.index(recipe) :], recipe))
            raise RallyError(f"these recipes name each other, so none can be trained first: {circle}")
        if recipe in stages:
            return
        if "=" in recipe.name and not recipe.exists():
            raise RallyError(f"there is no recipe {recipe}. If that name holds a label, leave the label out")
        stage = read_config(recipe)
        for earlier in stage.recipes:
            add(earlier.resolve(), (*named_by, recipe))
        if twin := next((other for other in stages if other.stem.lower() == recipe.stem.lower()), None):
            raise RallyError(f"{twin} and {recipe} would be trained into one folder: rename one")
        stages[recipe] = stage.overridden(
            **{key: inherited[key] for key in _INHERITED - stage.model_fields_set}
        )

    for recipe in config.recipes:
        add(recipe.resolve(), ())
    return stages


def stage_folder(folder: Path, recipe: Path) -> Path:
    """Where the run in `folder` keeps the run of one of its stages."""
    return folder / RUN_STAGES / recipe.resolve().stem


def with_runs(config: Config, folder: Path) -> Config:
    """Return a config that names, in place of each recipe, its run among the stages of `folder`."""
    return config.with_recipes(lambda recipe: stage_folder(folder, recipe))


def as_written(planned: Config, written: Config) -> Config:
    """Undo `with_runs`. A run stores the recipes' names, so that its folder can be moved."""
    league = planned.league.model_copy(update={"opponents": written.league.opponents})
    return planned.overridden(start_from=written.start_from, league=league)


def check_stages(config: Config, build: Callable[[Config], SelfPlayPPO]) -> None:
    """Set up each stage and then the run, on untrained networks, so that none is refused hours later."""
    with tempfile.TemporaryDirectory() as scratch:

        def built(each: Config, prefix: str = "") -> SelfPlayPPO:
            try:
                return build(with_runs(each, Path(scratch)))
            except RallyError as error:
                raise RallyError(
                    prefix + str(error).replace(str(Path(scratch, RUN_STAGES)), RUN_STAGES)
                ) from None

        for recipe, stage in stages_of(config).items():
            model, run = built(stage, f"{recipe}: "), Run(stage_folder(Path(scratch), recipe))
            run.describe(model.config, Path.cwd())
            run.save(model, model.bot_file())
        built(config)
