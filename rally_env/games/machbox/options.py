"""The rule options."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from rally_env.support.schema import AnyCase, EachSeat, Model, Whole, omitted_at, require

MAX_PLAYERS = 8
MIN_LANES, MAX_LANES = 2, 12
MIN_LENGTH, MAX_LENGTH = 10, 100
USUAL_HAND, MAX_HAND = 5, 7
MAX_COPIES, MAX_PACK = 8, 80

Copies = Annotated[Whole, Field(ge=0, le=MAX_COPIES)]


class Pack(Model):
    """How many there are of each card, in card order."""

    police: Copies = omitted_at(2)
    nitro_3: Copies = omitted_at(4)
    nitro_2: Copies = omitted_at(4)
    nitro_1: Copies = omitted_at(4)
    crossing: Copies = omitted_at(4)
    oncoming: Copies = omitted_at(4)
    steal: Copies = omitted_at(4)
    turn_right: Copies = omitted_at(4)
    turn_left: Copies = omitted_at(4)
    turn: Copies = omitted_at(4)
    sand: Copies = omitted_at(4)
    drift_right: Copies = omitted_at(4)
    drift_left: Copies = omitted_at(4)
    drift: Copies = omitted_at(4)

    @property
    def counts(self) -> list[int]:
        return [count for _, count in self]

    @property
    def size(self) -> int:
        return sum(self.counts)


USUAL_PACK = Pack()
HOUSE_RULES = ("recovery", "hand_size", "pack", "nitro")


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
    hand_size: ClassVar[int] = USUAL_HAND
    pack: ClassVar[Pack] = USUAL_PACK
    nitro: ClassVar[str] = "multiply"

    @model_validator(mode="before")
    @classmethod
    def _do_without_house_rules(cls, data: Any) -> Any:
        """The options of a later version are read too, unless they ask for what this one lacks."""
        if not isinstance(data, Mapping):
            return data
        if asked := {key: value for key, value in data.items() if key in HOUSE_RULES}:
            later = OptionsV1.read(asked)
            for key in asked:
                require(
                    getattr(later, key) == getattr(cls, key), f"{key}: machbox_v0 has none; use machbox_v1"
                )
        return {key: value for key, value in data.items() if key not in HOUSE_RULES}


class OptionsV1(RoadOptions):
    """The options of `machbox_v1`."""

    police_hit_from_any_row: ClassVar[bool] = False
    recovery: bool = False
    hand_size: Annotated[Whole, Field(ge=3, le=MAX_HAND)] = omitted_at(USUAL_HAND)
    pack: Pack = omitted_at(USUAL_PACK)
    nitro: Annotated[Literal["multiply", "add"], AnyCase] = omitted_at("multiply")

    @model_validator(mode="after")
    def _check_pack(self) -> Self:
        size, needed = self.pack.size, self.players * self.hand_size
        require(size <= MAX_PACK, f"pack: has {size} cards, and may have at most {MAX_PACK}")
        require(
            size >= needed,
            f"pack: has {size} cards, but {self.players} hands of {self.hand_size} need {needed}",
        )
        return self


AnyOptions = Options | OptionsV1
