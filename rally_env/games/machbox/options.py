"""The rule options."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import ConfigDict, Field, model_validator

from rally_env.support.schema import EachSeat, Model, Whole, require

MAX_PLAYERS = 8
MIN_LANES, MAX_LANES = 2, 12
MIN_LENGTH, MAX_LENGTH = 10, 100


class RoadOptions(Model):
    """The options that every version has."""

    players: Annotated[Whole, Field(ge=2, le=MAX_PLAYERS)] = 2
    lanes: Annotated[Whole, Field(ge=MIN_LANES, le=MAX_LANES)] = Field(
        default_factory=lambda options: max(6, options.get("players", 2) + 2)
    )
    length: Annotated[Whole, Field(ge=MIN_LENGTH, le=MAX_LENGTH)] = 50
    car_lengths: Annotated[tuple[Annotated[Whole, Field(ge=1, le=6)], ...], EachSeat] = Field(
        default_factory=lambda options: (3,) * options.get("players", 2)
    )
    crossing_min_gap: Annotated[Whole, Field(ge=1, le=10)] = 1
    max_rounds: Annotated[Whole, Field(ge=1, le=10_000)] = 200

    @model_validator(mode="after")
    def _check_room(self) -> Self:
        if self.lanes < self.players:
            raise ValueError(f"lanes: {self.players} players need {self.players} lanes, not {self.lanes}")
        return self


class Options(RoadOptions):
    """The options of `machbox_v0`."""

    model_config = ConfigDict(title="MachboxOptionsV0")  # each model in the OpenAPI schema needs its own

    police_hit_from_any_row: ClassVar[bool] = True
    recovery: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _do_without_recovery(cls, data: Any) -> Any:
        """The options of a later version are read too, unless they ask for what this one lacks."""
        if not isinstance(data, Mapping):
            return data
        require(data.get("recovery", False) is False, "recovery: machbox_v0 has none; use machbox_v1")
        return {key: value for key, value in data.items() if key != "recovery"}


class OptionsV1(RoadOptions):
    """The options of `machbox_v1`."""

    police_hit_from_any_row: ClassVar[bool] = False
    recovery: bool = False


AnyOptions = Options | OptionsV1
