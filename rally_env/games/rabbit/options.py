"""The rule options, and the sizes that we assume. Lengths are in centimetres."""

import math
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from rally_env.support.schema import EachSeat, Model, Real, Whole, require

MAX_PLAYERS = 4
MAX_GIVEN_OBSTACLES = 16
MAX_RANDOM_OBSTACLES = 8
MAX_OBSTACLES = MAX_GIVEN_OBSTACLES + MAX_RANDOM_OBSTACLES
PLANKS = 6
USUAL_DISTANCE = 81.28

ISLAND_RADIUS = 7.0
STONE_RADIUS = 2.0
PLANK_WIDTH = 2.5
TABLE_END = 20.0  # past each island's centre

Coordinate = Annotated[Real, Field(ge=-2000, le=2000)]


class Obstacle(Model):
    circle: tuple[Coordinate, Coordinate, Coordinate] | None = None
    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        require((self.circle is None) != (self.box is None), "should have either a circle or a box")
        if self.circle:
            require(self.circle[2] > 0, f"a circle's radius should be more than 0 (got {self.circle[2]})")
        if self.box:
            x0, y0, x1, y1 = self.box
            require(x0 < x1 and y0 < y1, f"a box needs x0 < x1 and y0 < y1 (got {list(self.box)})")
        return self

    @property
    def shape(self) -> tuple[float, ...]:
        """The fields of a SHAPE record."""
        if self.circle:
            x, y, radius = self.circle
            return x, y, x, y, radius
        return *(self.box or ()), 0


def _enough_rounds(options: dict[str, Any]) -> int:
    return math.ceil(100 * max(1, options.get("distance", 0) / USUAL_DISTANCE))


class Options(Model):
    model_config = ConfigDict(title="RabbitOptions")  # each model in the OpenAPI schema needs its own

    players: Annotated[Whole, Field(ge=2, le=MAX_PLAYERS)] = 2
    risk: bool = False
    eye: Annotated[tuple[Annotated[Real, Field(ge=0, le=0.5)], ...], EachSeat] = Field(
        default_factory=lambda options: (0.08,) * options.get("players", 2)
    )
    distance: Annotated[Real, Field(ge=20, le=1000)] = USUAL_DISTANCE
    planks: Annotated[
        tuple[Annotated[Real, Field(ge=1, le=50)], ...], Field(min_length=PLANKS, max_length=PLANKS)
    ] = (5.0, 7.5, 10.0, 12.5, 15.0, 17.5)
    width: Annotated[Real, Field(ge=30, le=1000)] = 80.0
    obstacles: Annotated[tuple[Obstacle, ...], Field(max_length=MAX_GIVEN_OBSTACLES)] = ()
    random_obstacles: Annotated[Whole, Field(ge=0, le=MAX_RANDOM_OBSTACLES)] = 0
    max_rounds: Annotated[Whole, Field(ge=1, le=10_000)] = Field(default_factory=_enough_rounds)
