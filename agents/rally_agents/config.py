"""A TOML recipe: a game, its rule options, and how to train on it."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from rally_agents.run_migrations import RUN
from rally_agents.values import is_mistyped, read_value
from rally_agents.zoo import load_engine
from rally_env import RallyError
from rally_env.support.checks import MAX_COUNT
from rally_env.support.files import has_keys, parse_json, read_text
from rally_env.support.outputs import note_inputs
from rally_env.support.schema import AnyCase, AsList, AsOne, Model, Number, OneOrList, Real, Whole, require

DEFAULT_MINUTES = 3.0
RUN_CONFIG, RUN_VERSIONS, RUN_TRAINER = "config.toml", "versions.json", "trainer.pt"
"""Some of the files in a run's folder."""
RUN_STAGES = "stages"
"""The folder in a run's that holds a run of each recipe that it names."""
BEGAN_IN = "working_directory"
"""A key in a run's file of versions."""
FREE_TO_CHANGE = {"minutes", "steps", "device", "threads", "ranks"}
"""The config keys that may be given new values when a run is resumed."""
_RUN_FILES = (
    RUN_CONFIG,
    RUN_VERSIONS,
    RUN_TRAINER,
    "curve.csv",
    "progress.csv",
    "bot.safetensors",
    "bot.onnx",
)
_RUN_SERIES = ("checkpoints/" + "[0-9]" * 12 + ".*", "tensorboard/events.out.tfevents.*")

_RECIPE = re.compile(r"((?:\w:)?[^:]+\.toml)(\s*,.*|)")
"""A recipe's path, and any options for its bot. A URL or a command has a colon after more than a drive."""

_HUGE = 1e30  # the largest number that a config may hold, which still fits a float32

Count = Annotated[Whole, Field(ge=1, le=MAX_COUNT)]
Positive = Annotated[Real, Field(gt=0, le=_HUGE)]
Amount = Annotated[Real, Field(ge=0, le=_HUGE)]
Fraction = Annotated[Real, Field(ge=0, le=1)]
Ramp = Annotated[
    tuple[Amount, Amount],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value] * 2),
]
"""A value at the start of the run and at its end, or one for both."""
Cost = Annotated[Annotated[Amount, AsOne] | Annotated[tuple[Amount, Amount], AsList], OneOrList]
"""As a `Ramp`, but one number stays one."""
End = Annotated[Annotated[Number, AsOne] | Annotated[tuple[Number, ...], AsList], OneOrList]
"""The least or the most of a range. For an option that is a list, it has a number for each place."""


def interpolate(ramp: float | tuple[float, float], fraction_done: float) -> float:
    """A setting's value once so much of the run's budget is spent."""
    return ramp[0] + (ramp[1] - ramp[0]) * fraction_done if isinstance(ramp, tuple) else ramp


def _importable(name: str) -> str:
    module, _, attribute = name.strip().rpartition(":")
    require(module and attribute.isidentifier(), f"should be written module:name, not {name!r:.60}")
    return name.strip()


def _game_name(game: object) -> object:
    return load_engine(game).id if callable(game) else game


def leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield each single value inside nested lists and TOML tables, with its dotted key."""
    if isinstance(value, dict) and all(isinstance(inner, str) for inner in value):
        for inner, each in value.items():
            yield from leaves(f"{key}.{inner}", each)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from leaves(key, each)
    else:
        yield key, value


def _check_options(options: dict[str, Any]) -> None:
    """A module's options reach it unconverted, and must come back the same from the run's config file."""
    for key, value in leaves("options", options):
        require(
            isinstance(value, str | int | float),
            f"{key}: should be only numbers, text, lists and tables, which TOML can store, not {value!r:.60}",
        )


Importable = Annotated[str, AfterValidator(_importable)]


class NetworkConfig(Model):
    hidden: Annotated[tuple[Annotated[Count, Field(le=4096)], ...], Field(min_length=1, max_length=8)] = (
        256,
        128,
    )
    activation: Annotated[Literal["relu", "tanh"], AnyCase] = "relu"
    memory: Annotated[Literal["gru", "lstm"], AnyCase] | None = None
    module: Importable | None = None
    options: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        is_mlp = self.model_dump(include={"hidden", "activation"}, exclude_defaults=True)
        require(self.module or not self.options, "options: are for a module, and there is none")
        require(not (self.module and is_mlp), "hidden and activation are not for a module: give it options")
        require(not (self.module and self.memory), "memory: is not for a module, which keeps its own state")
        _check_options(self.options)
        return self


class PPOConfig(Model):
    games: Annotated[Count, Field(le=65_536)] = 1024
    rollout: Annotated[Count, Field(le=4096)] = 32
    minibatch: Count = 2048
    epochs: Count = 1
    keep: Annotated[Real, Field(gt=0, le=1)] = 0.5
    optimizer: Annotated[Literal["soap", "adam"], AnyCase] = "soap"
    learning_rate: Ramp = (5e-3, 0.0)
    weight_decay: Fraction = 0.0
    entropy: Ramp = (0.04, 0.01)
    reward: Importable | None = None
    progress_reward: Amount = 1.0
    progress_until: Annotated[Real, Field(gt=0, le=1)] = 0.3
    standstill_cost: Cost = 0.02
    idle_cost: Amount = 0.0
    haste: Annotated[Real, Field(ge=0, lt=1)] = 0.01
    gamma: Fraction = 1.0
    gae_lambda: Fraction = 0.75
    clip: Positive = 0.2
    value_weight: Amount = 1.5
    outcome_weight: Amount = 0.25
    auxiliary_weight: Amount = 0.5
    max_grad_norm: Positive = 0.5

    def value_is_reward(self, fraction_done: float) -> bool:
        """Whether the bot's value is the game's own reward, once so much of the budget is spent."""
        is_shaped = self.progress_reward > 0 and fraction_done <= self.progress_until
        is_plain = self.reward is None and self.gamma == 1 and not (self.haste or self.idle_cost or is_shaped)
        return self.outcome_weight > 0 or (is_plain and self.value_weight > 0 and not self.auxiliary_weight)


class ImitationConfig(Model):
    teacher: str | None = None
    dataset: str | None = None
    magnet: Annotated[Real, Field(gt=0, le=1)] | None = None
    weight: Ramp | None = None
    until: Annotated[Real, Field(gt=0, le=1)] = 1.0
    alone: bool = False

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        require(self.teacher is None or self.dataset is None, "give a teacher or a dataset, not both")
        has_model = self.teacher is not None or self.dataset is not None
        require(not (self.magnet and has_model), "magnet: cannot be combined with a teacher or a dataset")
        require(not (self.magnet and self.alone), "alone: a magnet has nothing to teach without PPO")
        is_unused = not self.model_dump(exclude_defaults=True)
        require(self.is_on or is_unused, "needs a teacher or a dataset, or a magnet")
        return self

    @property
    def is_on(self) -> bool:
        return (self.teacher, self.dataset, self.magnet) != (None, None, None)

    def weight_at(self, fraction_done: float) -> float:
        """By default it fades from 1 to 0 beside PPO. It stays 1 alone, and for a magnet."""
        ramp = self.weight or (1.0, float(self.alone or self.magnet is not None))
        return interpolate(ramp, min(1, fraction_done / self.until)) if self.is_on else 0.0


class RuleSets(Model):
    """Rule options that are fixed, lie in a range, or take one of some values."""

    rules: dict[str, Any] = Field(default_factory=dict)
    ranges: dict[str, tuple[End, End]] = Field(default_factory=dict)
    choices: dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        names = [*self.rules, *self.ranges, *self.choices]
        for name in names:
            require(names.count(name) == 1, f"{name}: should be in only one of rules, ranges and choices")
        for name, (least, most) in self.ranges.items():
            is_range = np.shape(least) == np.shape(most) and np.less_equal(least, most).all()
            require(is_range, f"ranges.{name}: should be [least, most], not {json.dumps([least, most])}")
        return self


class TableConfig(RuleSets):
    share: Positive = 1.0
    pool_share: Fraction | None = None
    idle_cost: Amount | None = None
    draws: Annotated[Count, Field(le=256)] = 4

    def ppo_here(self, ppo: PPOConfig) -> PPOConfig:
        """The run's settings, with this table's own in their place."""
        return ppo if self.idle_cost is None else ppo.model_copy(update={"idle_cost": self.idle_cost})


class LeagueConfig(Model):
    share: Fraction = 0.2
    opponents: tuple[str, ...] = ()
    early: Annotated[Whole, Field(ge=0, le=8)] | None = None
    past: Annotated[Whole, Field(ge=0, le=64)] = 0
    every: Count = 50
    redraw: Count = 50
    tables: Annotated[tuple[TableConfig, ...], Field(max_length=256)] = ()


class ReportConfig(Model):
    seconds: Positive = 20.0
    steps: Count | None = None
    games: Count = 400
    final_games: Count = 2000
    panel: Annotated[tuple[str, ...], Field(min_length=1)] = ("greedy",)
    keep: Annotated[Literal["latest", "best"], AnyCase] = "latest"
    win_chances: tuple[RuleSets, ...] = ()


class Config(Model):
    """Everything that a training run depends on. docs/training.md explains each key."""

    model_config = ConfigDict(ser_json_inf_nan="constants")  # or an option of `inf` would be dumped as None

    game: Annotated[str | None, BeforeValidator(_game_name)] = None
    observation: Annotated[str, AnyCase] | None = None
    actions: Annotated[str, AnyCase] | None = None
    seed: Annotated[Whole, Field(ge=0, lt=2**32)] = 0
    minutes: Positive | None = None
    steps: Count | None = None
    device: str = "auto"
    precision: Annotated[Literal["auto", "bfloat16", "float32"], AnyCase] = "auto"
    threads: Annotated[Count, Field(le=256)] | None = None
    ranks: Annotated[Count, Field(le=256)] | None = None
    start_from: str | None = None
    temperature: Amount | None = None
    rules: dict[str, Any] = Field(default_factory=dict)
    network: NetworkConfig = Field(default_factory=NetworkConfig)
    ppo: PPOConfig = Field(default_factory=PPOConfig)
    imitation: ImitationConfig = Field(default_factory=ImitationConfig)
    league: LeagueConfig = Field(default_factory=LeagueConfig)
    report: ReportConfig = Field(default_factory=ReportConfig)

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        require(self.minutes is None or self.steps is None, "give minutes or steps, not both")
        return self

    @property
    def bots(self) -> list[str]:
        """The names of the bots that the run meets: its opponents, its panel and its teacher."""
        return [*self.league.opponents, *self.report.panel, *filter(None, [self.imitation.teacher])]

    def with_bots(self, rename: Callable[[str], str]) -> Self:
        """Return a copy in which each of `bots` is replaced by what `rename` makes of it."""
        teacher = self.imitation.teacher
        return self.overridden(
            league=self.league.model_copy(update={"opponents": tuple(map(rename, self.league.opponents))}),
            report=self.report.model_copy(update={"panel": tuple(map(rename, self.report.panel))}),
            imitation=self.imitation.model_copy(update={"teacher": teacher and rename(teacher)}),
        )

    @property
    def recipes(self) -> list[Path]:
        """The recipes that it names in place of runs."""
        names = self.start_from or "", *self.league.opponents
        return [Path(recipe[1]).expanduser() for recipe in map(_RECIPE.fullmatch, names) if recipe]

    def with_recipes(self, move: Callable[[Path], Path]) -> Self:
        """Return a copy in which each of `recipes` is replaced by what `move` makes of it."""

        def moved(name: str) -> str:
            recipe = _RECIPE.fullmatch(name)
            return f"{move(Path(recipe[1]).expanduser())}{recipe[2]}" if recipe else name

        if not self.recipes:
            return self
        league = self.league.model_copy(update={"opponents": tuple(map(moved, self.league.opponents))})
        return self.model_copy(
            update={"start_from": self.start_from and moved(self.start_from), "league": league}
        )

    def as_toml(self, with_defaults: bool = True) -> str:
        """Return it as a recipe."""
        import tomli_w  # which the package needs only with an extra

        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True, exclude_unset=not with_defaults))

    def overridden(self, rules: dict[str, Any] | None = None, **changes: Any) -> Self:
        """Return a checked copy with the changes that are not None. A new budget replaces the old one."""
        changes = {key: value for key, value in changes.items() if value is not None}
        no_budget = {"minutes": None, "steps": None} if changes.keys() & {"minutes", "steps"} else {}
        return self.read(
            {**self._as_data(), **no_budget, **changes, "rules": {**self.rules, **(rules or {})}}
        )

    def with_defaults(self, defaults: Mapping[str, Mapping[str, Any]]) -> Self:
        """Return a copy with other defaults, such as `{"ppo": {"games": 64}}`, for keys that were not set."""
        given = self.model_dump(exclude_unset=True)
        return self.read(given | {name: {**keys, **given.get(name, {})} for name, keys in defaults.items()})

    def with_settings(self, settings: Iterable[str]) -> Self:
        """Return a checked copy with each `key=value` applied, as `--set` does. A key may be dotted."""
        data, budgets = self._as_data("json"), dict[str, Any]()
        for setting in settings:
            key, equals, text = (part.strip() for part in setting.partition("="))
            if not (key and equals):
                raise RallyError(f"--set takes KEY=VALUE, not {setting!r}")
            if key.startswith("network.options.") and is_mistyped(text):  # other keys have types to check
                raise RallyError(
                    f"--set {key}: cannot tell what {text!r:.60} means. Write a value as in false, 0.5 or "
                    f"[64,64], and put text in quotes that the shell passes on: '{key}=\"text\"'"
                )
            value = read_value(text)
            is_budget = key in ("minutes", "steps") and value is not None
            _put(budgets if is_budget else data, key, value, self.model_dump(mode="json"))
        return self.read(data).overridden(**budgets)

    def _as_data(self, mode: str = "python") -> dict[str, Any]:
        """All keys but those of `network` and `ppo` that were never set, whose defaults depend on the run."""
        sections = {"network": self.network, "ppo": self.ppo}
        unset = {name: vars(each).keys() - each.model_fields_set for name, each in sections.items()}
        return self.model_dump(mode=mode, exclude=unset)


def _put(data: Any, key: str, value: Any, defaults: Any) -> None:
    """Set a dotted key. `defaults` supplies any list on the way that `data` lacks."""
    *steps, last = key.split(".")
    try:
        for step in steps:
            defaults = defaults.get(step, {}) if isinstance(defaults, dict) else {}
            missing = {} if isinstance(defaults, dict) else defaults
            data = data[int(step)] if isinstance(data, list) else data.setdefault(step, missing)
        data[int(last) if isinstance(data, list) else last] = value
    except (TypeError, AttributeError, IndexError, ValueError):
        raise RallyError(f"--set: the config has no {key}") from None


def as_config(config: Config | Mapping[str, Any] | str | os.PathLike[str]) -> Config:
    if isinstance(config, str | os.PathLike):
        return read_config(Path(config))
    return config if isinstance(config, Config) else Config.read(config)


def read_config(path: Path) -> Config:
    """Read a user's recipe, or the config of a run.

    Args:
        path: A TOML file.

    Returns:
        The config, with its keys checked. The recipes that it names have absolute paths.

    Raises:
        RallyError: The file cannot be read, or has a fault, which is named.
    """
    note_inputs(path := Path(path))
    if path.name == RUN_CONFIG and path.with_name(RUN_VERSIONS).exists():
        return read_run_config(path.parent)
    return _read_toml(path, lambda recipe: recipe).with_recipes(lambda named: (path.parent / named).resolve())


def run_files(folder: Path) -> list[Path]:
    """Return the files that a training run has written in a folder; none if the folder holds no run."""
    patterns = (*_RUN_FILES, *_RUN_SERIES) if (folder / RUN_VERSIONS).is_file() else ()
    return [file for pattern in patterns for file in folder.glob(pattern)]


def folder_of_start(run: Path) -> Path | None:
    """The working directory that the paths in a run's config are relative to, if that is recorded."""
    is_ours = has_keys(file := run / RUN_VERSIONS, "format_version", "rally-env")
    began_in = parse_json(read_text(file)).get(BEGAN_IN) if is_ours else None
    return Path(began_in) if isinstance(began_in, str) else None


def note_input_or_run(file: Path) -> None:
    """Keep the command from writing over a file that it reads or, if that is part of a run, over the run."""
    file = Path(os.path.realpath(file))
    run = run_files(file.parent.parent if file.parent.name == "checkpoints" else file.parent)
    note_inputs(*(run if file in run else [file]))


def read_run_config(folder: Path) -> Config:
    """Read the config of a run, whichever version of the format it has."""
    file = folder / RUN_VERSIONS

    def upgraded(config: dict[str, Any]) -> Any:
        versions = parse_json(read_text(file)) if file.exists() else {RUN.version_key: 1}
        return RUN.upgraded(versions | {"config": config} if isinstance(versions, dict) else versions)[
            "config"
        ]

    return _read_toml(folder / RUN_CONFIG, upgraded)


def _read_toml(path: Path, upgraded: Callable[[dict[str, Any]], Any]) -> Config:
    text = read_text(path)
    try:
        return Config.read(upgraded(tomllib.loads(text)))
    except (ValueError, RecursionError) as error:
        hint = "; the file holds a no-break space, which TOML does not take for a space" * ("\xa0" in text)
        raise RallyError(f"{path}: {error}{hint}") from None
