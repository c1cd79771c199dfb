"""The `Engine` of a PettingZoo game, whose rule options are the keywords of the callable that makes it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any, NoReturn, cast

import cloudpickle
import numpy as np

from rally_agents.zoo.batch import ZooBatch
from rally_agents.zoo.envs import Stock
from rally_agents.zoo.errors import running
from rally_agents.zoo.game import ZooGame
from rally_agents.zoo.spaces import Spaces
from rally_agents.zoo.survey import Survey, survey
from rally_agents.zoo.view import ZooView, refuse
from rally_env import InvalidRules, RallyError, Variant
from rally_env.core.defaults import RecordPosition
from rally_env.core.engine import FEATURES, Encoding, Engine, PositionFormat
from rally_env.core.registry import add_unlisted, unlisted
from rally_env.core.state import state_record
from rally_env.support.ids import names_callable
from rally_env.support.schema import Model

Make = Callable[..., Any]


@dataclass(frozen=True)
class Keywords:
    """A variant's options, with what is known of the environment that they make."""

    text: str
    """As JSON, so that they can be compared and hashed."""
    survey: Survey = field(compare=False)
    engine: "ZooEngine" = field(compare=False)

    @property
    def players(self) -> int:
        return self.survey.spaces.players

    @cached_property
    def stock(self) -> Stock:
        return Stock(self.engine.id, self.engine.maker(self.text), self.survey)

    def in_full(self) -> dict[str, Any]:
        return json.loads(self.text)

    def model_dump(self, **_: Any) -> dict[str, Any]:
        return self.in_full()

    def omissible(self) -> list[str]:
        return []


class _NoKernels:
    def __init__(self, game: str) -> None:
        self._game = game

    def __getattr__(self, name: str) -> NoReturn:
        refuse(self._game, "this")


class ZooEngine(Engine):
    """Without `make` it only describes a game, as a bot file does, and cannot play it."""

    batch_class, game_class = ZooBatch, ZooGame
    slowness, knows_rewards = 16, False

    def __init__(self, name: str, make: Make | None) -> None:
        def lacks(feature: str) -> Any:
            return lambda *_: refuse(name, feature)

        no_position = lacks("a whole position or a replay")
        seen = Encoding(
            lambda options: options.survey.spaces.layout,
            lacks("this"),
            scales=lambda options: options.survey.scales,
        )
        super().__init__(
            name=name,
            version=0,
            options=Model,
            action_names=lambda options: options.survey.spaces.action_names,
            observations={FEATURES: seen},
            blank_state=lambda options: np.zeros(1, state_record([])),
            kernels=cast(Any, _NoKernels(name)),
            reward_range=lambda options: options.survey.reward_range,
            positions=PositionFormat(RecordPosition, no_position, no_position, ZooView),
            render_text=lacks("putting a position into words"),
            narrate=lacks("putting a move into words"),
            draw=None,
            play_unnumbered=None,
            continuous=None,
            is_open_table=False,
            turn_outcome=None,
            house_rules={},
            averages={},
            explain=lacks("putting the rules into words"),
            warm_up=lambda: None,
        )
        self.make, self._options = make, dict[str, Keywords]()

    @property
    def id(self) -> str:
        return self.name

    @property
    def short_name(self) -> str:
        module = self.name.rpartition(":")[0]
        return PurePath(module.removesuffix(".py")).name.rpartition(".")[2].strip("_") or "game"

    def is_version_of(self, game: object) -> bool:
        """One environment can be imported in many ways, so a network knows it by its layout instead."""
        return names_callable(game)

    def variant(self, rules: Any, observation: str = FEATURES) -> Variant:
        if (text := _as_text(rules)) not in self._options:
            with running(self.id):
                self._options[text] = Keywords(text, survey(self.maker(text)), self)
        return Variant(self, self._options[text]).observing(observation)

    def maker(self, keywords: str) -> Callable[[], Any]:
        if self.make is None:
            raise RallyError(f"a bot file only describes {self.id}: name that game, to play it")
        return partial(self.make, **json.loads(keywords))

    def described(self, variant: Variant) -> dict[str, Any]:
        return variant.options.survey.spaces.model_dump(mode="json")

    def check_compiled(self, feature: str) -> None:
        refuse(self.id, feature)

    def check_repeats(self, variant: Variant, feature: str) -> None:
        if not variant.options.survey.repeats:
            raise RallyError(
                f"{feature} needs games that can be played again, but the same seed and moves give {self.id} "
                "different ones: draw all of its chance from the seed that reset is given"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """With its surveys, so that every process plays by the same."""
        surveys = {text: options.survey for text, options in self._options.items()}
        return _unpickled, (self.id, cloudpickle.dumps(self.make), surveys)


def engine_for(name: str, make: Make) -> ZooEngine:
    """The engine that plays what `make` makes. From now on, `find_engine` gives it for this name."""
    known = unlisted(name)
    return (
        known if isinstance(known, ZooEngine) and known.make is make else add_unlisted(ZooEngine(name, make))
    )


def described_variant(name: str, rules: Mapping[str, Any], spaces: Spaces) -> Variant:
    """A game by its spaces alone. No code of it is run."""
    return _with_surveys(ZooEngine(name, None), {_as_text(rules): Survey(spaces)}).variant(rules)


def _unpickled(name: str, packed: bytes, surveys: dict[str, Survey]) -> ZooEngine:
    make = cloudpickle.loads(packed)
    return _with_surveys(ZooEngine(name, None) if make is None else engine_for(name, make), surveys)


def _with_surveys(engine: ZooEngine, surveys: dict[str, Survey]) -> ZooEngine:
    for text, each in surveys.items():
        engine._options.setdefault(text, Keywords(text, each, engine))
    return engine


def _as_text(rules: Any) -> str:
    def refuse_value(value: object) -> NoReturn:
        raise InvalidRules(
            f"a keyword should be a number, text, a list or a table, which a run can record, not "
            f"{value!r:.60}: pass that one in a function of your own"
        )

    def plain(value: object) -> object:
        return value.item() if isinstance(value, np.generic) else refuse_value(value)

    if None in dict(rules).values():
        refuse_value(None)
    return json.dumps(dict(rules), sort_keys=True, default=plain)
