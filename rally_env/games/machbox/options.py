"""The rule options."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from rally_env.schema import EachSeat, Model, Whole

MAX_PLAYERS = 8
MAX_LANES = 12
MAX_LENGTH = 100


class Options(Model):
    players: Annotated[Whole, Field(ge=2, le=MAX_PLAYERS)] = 2
    lanes: Annotated[Whole, Field(ge=2, le=MAX_LANES)] = Field(
        default_factory=lambda options: max(6, options.get("players", 2) + 2)
    )
    length: Annotated[Whole, Field(ge=10, le=MAX_LENGTH)] = 50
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
