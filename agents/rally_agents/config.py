"""A TOML recipe: a game, its rule options, and how to train on it."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rally_env import RallyError
from rally_env.support.checks import MAX_COUNT
from rally_env.support.files import read_text
from rally_env.support.ids import game_id, split_id
from rally_env.support.schema import AnyCase, Model, Real, Whole, require

DEFAULT_MINUTES = 3.0
RUN_CONFIG, RUN_VERSIONS, RUN_TRAINER = "config.toml", "versions.json", "trainer.pt"
"""Some of the files in a run's folder."""

_HUGE = 1e30  # and still a float32

Count = Annotated[Whole, Field(ge=1, le=MAX_COUNT)]
Positive = Annotated[Real, Field(gt=0, le=_HUGE)]
Amount = Annotated[Real, Field(ge=0, le=_HUGE)]
Fraction = Annotated[Real, Field(ge=0, le=1)]
Ramp = Annotated[
    tuple[Amount, Amount],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value] * 2),
]
"""A value at the start of the run and at its end, or one for both."""


def _importable(name: str) -> str:
    module, _, attribute = name.strip().rpartition(":")
    require(module and attribute.isidentifier(), f"should be written module:name, not {name!r:.60}")
    return name.strip()


def _is_toml(value: Any) -> bool:
    """Whether a run's config can hold it."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_toml(each) for key, each in value.items())
    return (
        all(map(_is_toml, value)) if isinstance(value, list | tuple) else isinstance(value, str | int | float)
    )


Importable = Annotated[str, AfterValidator(_importable)]


class NetworkConfig(Model):
    hidden: Annotated[tuple[Annotated[Count, Field(le=4096)], ...], Field(min_length=1, max_length=8)] = (
        256,
        128,
    )
    activation: Annotated[Literal["relu", "tanh"], AnyCase] = "relu"
    module: Importable | None = None
    options: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        is_mlp = self.model_dump(include={"hidden", "activation"}, exclude_defaults=True)
        require(self.module or not self.options, "options: are for a module, and there is none")
        require(not (self.module and is_mlp), "hidden and activation are not for a module: give it options")
        require(_is_toml(self.options), "options: should be only numbers, text, lists and tables")
        return self


class PPOConfig(Model):
    games: Annotated[Count, Field(le=65_536)] = 1024
    rollout: Annotated[Count, Field(le=4096)] = 32
    minibatch: Count = 2048
    epochs: Count = 1
    keep: Annotated[Real, Field(gt=0, le=1)] = 0.5
    optimizer: Annotated[Literal["soap", "adam"], AnyCase] = "soap"
    learning_rate: Ramp = (5e-3, 0.0)
    entropy: Ramp = (0.04, 0.01)
    reward: Importable | None = None
    progress_reward: Amount = 1.0
    progress_until: Annotated[Real, Field(gt=0, le=1)] = 0.3
    standstill_cost: Amount = 0.02
    gamma: Fraction = 1.0
    gae_lambda: Fraction = 0.9
    clip: Positive = 0.2
    value_weight: Amount = 1.5
    max_grad_norm: Positive = 0.5


class TableConfig(Model):
    share: Positive = 1.0
    pool_share: Fraction | None = None
    rules: dict[str, Any] = Field(default_factory=dict)


class LeagueConfig(Model):
    share: Fraction = 0.2
    opponents: tuple[str, ...] = ()
    past: Annotated[Whole, Field(ge=0, le=64)] = 0
    every: Count = 50
    tables: Annotated[tuple[TableConfig, ...], Field(max_length=256)] = ()


class ReportConfig(Model):
    seconds: Positive = 20.0
    steps: Count | None = None
    games: Count = 400
    final_games: Count = 2000
    panel: Annotated[tuple[str, ...], Field(min_length=1)] = ("greedy",)
    keep: Annotated[Literal["latest", "best"], AnyCase] = "latest"


class Config(Model):
    """docs/training.md explains each key."""

    game: str | None = None
    observation: Annotated[str, AnyCase] | None = None
    seed: Annotated[Whole, Field(ge=0, lt=2**32)] = 0
    minutes: Positive | None = None
    steps: Count | None = None
    device: str = "auto"
    precision: Annotated[Literal["auto", "bfloat16", "float32"], AnyCase] = "auto"
    threads: Annotated[Count, Field(le=256)] | None = None
    start_from: str | None = None
    symmetric: bool = False
    rules: dict[str, Any] = Field(default_factory=dict)
    network: NetworkConfig = Field(default_factory=NetworkConfig)
    ppo: PPOConfig = Field(default_factory=PPOConfig)
    league: LeagueConfig = Field(default_factory=LeagueConfig)
    report: ReportConfig = Field(default_factory=ReportConfig)

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        require(self.minutes is None or self.steps is None, "give minutes or steps, not both")
        return self

    def overridden(self, rules: dict[str, Any] | None = None, **changes: Any) -> Self:
        """A checked copy with the changes that are not None. A new budget replaces the old."""
        changes = {key: value for key, value in changes.items() if value is not None}
        no_budget = {"minutes": None, "steps": None} if changes.keys() & {"minutes", "steps"} else {}
        return self.read(
            {**self.model_dump(), **no_budget, **changes, "rules": {**self.rules, **(rules or {})}}
        )

    def with_defaults(self, defaults: Mapping[str, Mapping[str, Any]]) -> Self:
        """A copy with other values for the keys that were not given, by the name of their table."""
        given = self.model_dump(exclude_unset=True)
        return self.read(given | {name: {**keys, **given.get(name, {})} for name, keys in defaults.items()})

    def with_settings(self, settings: Iterable[str]) -> Self:
        """A checked copy with each `key=value` applied. Keys may be dotted; values are TOML or bare text."""
        data, budgets = self.model_dump(mode="json"), dict[str, Any]()
        for setting in settings:
            key, equals, text = (part.strip() for part in setting.partition("="))
            if not (key and equals):
                raise RallyError(f"--set takes KEY=VALUE, not {setting!r}")
            _put(budgets if key in ("minutes", "steps") else data, key, _toml_value(text))
        return self.read(data).overridden(**budgets)


def _toml_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text


def _put(data: Any, key: str, value: Any) -> None:
    *tables, last = key.split(".")
    try:
        for step in tables:
            data = data[int(step)] if isinstance(data, list) else data.setdefault(step, {})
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
        The config, with its keys checked.

    Raises:
        RallyError: The file cannot be read, or has a fault, which is named.
    """
    path = Path(path)
    is_runs = path.name == RUN_CONFIG and path.with_name(RUN_VERSIONS).exists()
    return read_run_config(path.parent) if is_runs else _read_toml(path)


def read_run_config(folder: Path) -> Config:
    """A run that names no version of its game, or no standstill cost, dates from when there was no other."""
    config = _read_toml(folder / RUN_CONFIG)
    if "standstill_cost" not in config.ppo.model_fields_set:
        config = config.with_settings(["ppo.standstill_cost=0"])
    name, version = split_id(config.game)
    return config.overridden(game=game_id(name, version or 0)) if config.game else config


def _read_toml(path: Path) -> Config:
    text = read_text(path)
    try:
        return Config.read(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        hint = "; the file holds a no-break space, which TOML does not take for a space" * ("\xa0" in text)
        raise RallyError(f"{path}: {error}{hint}") from None
