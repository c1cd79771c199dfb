"""The form of a position and of a view, and all the checks that need no state."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from rally_env.games.rabbit.actions import HEADINGS
from rally_env.games.rabbit.options import (
    MAX_OBSTACLES,
    MAX_PLAYERS,
    PLANKS,
    Coordinate,
    Obstacle,
    Options,
)
from rally_env.games.rabbit.rules import LOOK_BITS
from rally_env.support.schema import AnyCase, Model, PositionModel, Real, Whole, require, require_within

Spot = tuple[Coordinate, Coordinate]
Length = Annotated[Real, Field(ge=0, le=1e6)]
Degrees = Annotated[Real, Field(ge=-360, le=360)]
Plank = Annotated[Whole, Field(ge=0, lt=PLANKS)]
At = Annotated[
    Annotated[Literal["start", "carrots"], AnyCase, Tag("<island>")] | Annotated[Spot, Tag("<stone>")],
    Discriminator(lambda at: "<island>" if isinstance(at, str) else "<stone>"),
]


class Rabbit(Model):
    at: At | None = None
    place: Whole | None = None


class Bridge(Model):
    seat: Whole
    plank: Plank
    span: tuple[Spot, Spot]
    stone: Spot | None = None
    held: bool


class SeenObstacle(Model):
    bearing: Degrees
    distance: Length
    size: tuple[Length, Length]
    shape: Annotated[Literal["circle", "box"], AnyCase] = "circle"
    tilt: Degrees = 0


class Seen(Model):
    island: Length
    rivals: list[Length | None]
    ways: Annotated[list[Length | None], Field(min_length=len(HEADINGS), max_length=len(HEADINGS))]
    side: Length
    obstacles: Annotated[list[SeenObstacle], Field(max_length=MAX_OBSTACLES)] = Field(default_factory=list)
    ashore: bool = False


class RabbitPosition(PositionModel):
    rules: Options = Field(default_factory=Options)
    rabbits: Annotated[list[Rabbit], Field(min_length=2, max_length=MAX_PLAYERS)]
    plank: Plank | None = None
    heading: Whole | None = None
    # Only in a whole position:
    generated: list[Obstacle] | None = None
    looks: list[Annotated[Whole, Field(ge=0, lt=2**LOOK_BITS)]] | None = None
    last_bridge: Bridge | None = None
    # Only in a view:
    seen: Seen | None = None

    @model_validator(mode="before")
    @classmethod
    def _count_players(cls, data: Any) -> Any:
        return cls.with_players_from("rabbits", data) if isinstance(data, Mapping) else data

    @property
    def places(self) -> list[int]:
        """Each seat's place; 0 while it is out."""
        return [rabbit.place or 0 for rabbit in self.rabbits]

    @property
    def is_over(self) -> bool:
        return self.places.count(0) == 1 or self.turn == self.rules.max_rounds * self.rules.players

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_seats(self.rules, "rabbits", len(self.rabbits))
        self._check_turn()
        if self.seen is None:
            self._check_table()
        else:
            require(self.seat is not None, "seat: is required in a view")
            rivals = len(self.rabbits) - 1
            require(
                len(self.seen.rivals) == rivals, f"seen.rivals: should have one entry for each of {rivals}"
            )
        return self

    def _check_turn(self) -> None:
        taken = sorted(rabbit.place for rabbit in self.rabbits if rabbit.place is not None)
        require(taken == list(range(1, len(taken) + 1)), f"rabbits: places should run from 1, not {taken}")
        require(len(taken) < len(self.rabbits), "rabbits: there is no carrot for the last rabbit")
        require(self.is_over or not self.places[self.to_move], f"to_move: seat {self.to_move} has arrived")
        require(self.plank is None or not self.rules.risk, "plank: should be null in the risk game")
        if self.heading is not None:
            require(self.heading in HEADINGS.tolist(), f"heading: should be one of {HEADINGS.tolist()}")
            require(not self.is_over, "heading: the game is over")

    def _check_table(self) -> None:
        for seat, rabbit in enumerate(self.rabbits):
            require(rabbit.at is not None, f"rabbits[{seat}].at: is required")
            has_arrived, has_place = rabbit.at == "carrots", rabbit.place is not None
            require(has_arrived == has_place, f"rabbits[{seat}]: a place goes with being at the carrots")
        require(self.seat is None, "seen: is required in a view, which is what `seat` marks")
        most = self.rules.random_obstacles
        require(len(self.generated or ()) <= most, f"generated: random_obstacles allows at most {most}")
        require(
            self.looks is None or len(self.looks) == len(self.rabbits), "looks: should be one for each seat"
        )
        if self.last_bridge:
            require_within("last_bridge.seat", self.last_bridge.seat, 0, len(self.rabbits) - 1)
