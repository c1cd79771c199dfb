"""The form of a position, and all the checks that need no state."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from rally_env.games.machbox.cards import nitro_runs
from rally_env.games.machbox.options import MAX_HAND, MAX_PACK, MAX_PLAYERS, Options, OptionsV1
from rally_env.games.machbox.state import MAX_POLICE, MAX_TRAFFIC, Card
from rally_env.support.errors import did_you_mean
from rally_env.support.schema import (
    AnyCase,
    AsList,
    AsOne,
    Model,
    OneOrList,
    PositionModel,
    Whole,
    require,
    require_within,
)

CARDS = {card.name.lower(): card for card in Card}
FACES = dict(
    zip(["joker", "a", "10", "9", "8", "7", "6", "k", "q", "j", "5", "4", "3", "2"], Card, strict=True)
)


def _card(name: object) -> Card:
    """A card by its name or its face in an ordinary pack, in any letter case."""
    key = str(name).strip().lower() if isinstance(name, str | int) else None
    if key not in CARDS and key not in FACES:
        raise ValueError(f"there is no card {name!r}{did_you_mean(name, CARDS)}")
    return CARDS[key] if key in CARDS else FACES[key]


Cards = list[Annotated[Card, BeforeValidator(_card), WithJsonSchema({"enum": list(CARDS)})]]
Hand = Annotated[
    Annotated[Cards, Field(max_length=MAX_HAND), AsList] | Annotated[Whole, Field(ge=0, le=MAX_HAND), AsOne],
    OneOrList,
]


class Placed(Model):
    lane: Whole
    row: Whole


class Racer(Placed):
    hand: Hand = Field(default_factory=list)
    stalled: bool = False
    recovering: bool = False
    sand: Annotated[Whole, Field(ge=0, le=MAX_HAND)] = 0
    boosted: bool = False


class Police(Placed):
    boosted: bool = False


class Traffic(Placed):
    kind: Annotated[Literal["oncoming", "crossing_left", "crossing_right"], AnyCase]
    stalled: bool = False


class Placing(Model):
    kind: Annotated[Literal["oncoming", "crossing_left", "crossing_right", "police"], AnyCase]
    lane: Whole | None = None


class MachboxPosition(PositionModel):
    rules: Options = Field(default_factory=Options)
    racers: Annotated[list[Racer], Field(min_length=2, max_length=MAX_PLAYERS)]
    police: Annotated[list[Police], Field(max_length=MAX_POLICE)] = Field(default_factory=list)
    traffic: Annotated[list[Traffic], Field(max_length=MAX_TRAFFIC)] = Field(default_factory=list)
    discards: Annotated[Cards, Field(max_length=MAX_PACK)] = Field(default_factory=list)
    deck: Annotated[Cards, Field(max_length=MAX_PACK)] | None = None
    forward_used: bool = False
    winner: Whole | None = None
    # An open sequence:
    driving: Whole | None = None
    nitro: Whole = 0
    placing: Placing | None = None
    sand_owed: Annotated[Whole, Field(ge=0, le=MAX_HAND - 1)] = 0
    discarding: bool = False

    @model_validator(mode="before")
    @classmethod
    def _count_players(cls, data: Any) -> Any:
        return cls.with_players_from("racers", data) if isinstance(data, Mapping) else data

    @property
    def finishers(self) -> list[int]:
        return [seat for seat, racer in enumerate(self.racers) if racer.row == self.rules.length]

    @property
    def open_sequences(self) -> list[str]:
        is_open = {
            "driving": self.driving is not None and not self.nitro,
            "nitro": self.nitro,
            "placing": self.placing,
            "sand_owed": self.sand_owed,
            "discarding": self.discarding,
        }
        return [name for name, value in is_open.items() if value]

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_seats(self.rules, "racers", len(self.racers))
        self._check_cars()
        self._check_cards()
        self._check_recovery()
        self._check_finish()
        self._check_sequence()
        return self

    def _check_cars(self) -> None:
        last_lane, length = self.rules.lanes - 1, self.rules.length
        for group in ("racers", "police", "traffic"):
            for index, car in enumerate(getattr(self, group)):
                half_off = isinstance(car, Traffic) and car.kind != "oncoming"
                require_within(f"{group}[{index}].lane", car.lane, -half_off, last_lane)
                require_within(f"{group}[{index}].row", car.row, 0, length - (group != "racers"))
        for seat, racer in enumerate(self.racers):
            require(seat == self.to_move or not racer.boosted, f"racers[{seat}].boosted: it is not the mover")

    def _check_cards(self) -> None:
        most = self.rules.hand_size
        for seat, racer in enumerate(self.racers):
            held = racer.hand if isinstance(racer.hand, int) else len(racer.hand)
            require(held <= most, f"racers[{seat}].hand: should have at most {most} cards, not {held}")
            require_within(f"racers[{seat}].sand", racer.sand, 0, min(most, self.rules.pack.sand))
        require_within("sand_owed", self.sand_owed, 0, most - 1)

    def _check_recovery(self) -> None:
        is_cut_off = self.turn == self.rules.max_rounds * self.rules.players
        for seat in (seat for seat, racer in enumerate(self.racers) if racer.recovering):
            field = f"racers[{seat}].recovering"
            require(self.rules.recovery, f"{field}: needs the rule option `recovery`")
            require(not self.racers[seat].stalled, f"{field}: such a racer cannot have been hit")
            require(seat != self.to_move or is_cut_off, f"{field}: that ends as the racer's turn begins")

    def _check_finish(self) -> None:
        require(len(self.finishers) <= 1, f"racers: seats {self.finishers} cannot all have won")
        if self.winner is not None:
            require([self.winner] == self.finishers, f"winner: seat {self.winner} is not at the finish")

    def _check_sequence(self) -> None:
        sequences = " and ".join(self.open_sequences)
        require(len(self.open_sequences) <= 1, f"{sequences}: only one sequence can be open")
        require(not (sequences and self.finishers), f"{sequences}: the game is over")
        sand = sum(racer.sand for racer in self.racers)
        require(self.sand_owed <= sand, f"sand_owed: is {self.sand_owed}, but {sand} sands lie on the road")
        if self.driving is not None:
            require(0 <= self.driving < len(self.police), f"driving: there is no police car {self.driving}")
        if self.nitro:
            require(
                self.nitro in nitro_runs(self.rules), f"nitro: no cards {self.rules.nitro} to {self.nitro}"
            )
            car = self.racers[self.to_move] if self.driving is None else self.police[self.driving]
            require(not car.boosted, "nitro: that car has had its run in this turn")
        if self.placing and self.placing.lane is not None:
            require_within("placing.lane", self.placing.lane, 0, self.rules.lanes - 1)


class MachboxPositionV1(MachboxPosition):
    rules: OptionsV1 = Field(default_factory=OptionsV1)  # type: ignore[assignment]
