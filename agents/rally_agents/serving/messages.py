"""The requests and answers, the same over HTTP and as JSON lines."""

import functools
import json
import operator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, model_validator

from rally_env import Replay
from rally_env.core.registry import find_engine, game_ids
from rally_env.core.replay import Forfeit
from rally_env.support.schema import Model, Whole, require

MAX_BODY_BYTES = 2**18
MAX_NODES = 100_000
MAX_ACTIONS = 32
MAX_REVIEWED = 50

if TYPE_CHECKING:
    AnyPosition = dict[str, Any]
else:
    # Typed for the OpenAPI docs only: each game's own reader gives better errors than a union would.
    AnyPosition = SkipValidation[
        functools.reduce(operator.or_, (find_engine(g).positions.model for g in game_ids()))
    ]

EXAMPLES = [
    {
        "game": "machbox_v1",
        "racers": [
            {"lane": 2, "row": 17, "hand": ["nitro_3", "turn", "sand"]},
            {"lane": 3, "row": 19, "hand": 2},
        ],
    },
    {"game": "rabbit_v0", "to_move": 1, "plank": 4, "rabbits": [{"at": "start"}, {"at": [41.5, -3.0]}]},
]
EXAMPLE_REPLAY = {"start": EXAMPLES[0], "chance": "0123456789abcdef", "moves": ["forward", "end_turn"]}
GivenPosition = Annotated[AnyPosition, Field(examples=EXAMPLES)]
MoveCount = Annotated[Whole, Field(ge=0)]
Name = Annotated[str, Field(max_length=200)]
Actions = Annotated[list[Name], Field(max_length=MAX_ACTIONS)]
AT = "The table's `moves` when this was decided. With it, a request that is repeated plays only once."
UNDOS = "The table's `undos` at that time. With it, a request from before a later undo gets 409."
_FOR_OTHERS = "The arena sends this to any URL. Our bots work it out from the position."
_SAVED = "The whole game, its luck included. Send the last answer's back with the next action."
Events = Annotated[list[dict[str, Any]], Field(description="What happened, in order. Each has a `type`.")]
Ids = Annotated[list[int], Field(description="The ids that events give the position's pieces, in its order.")]
_STATE = "For a bot with memory: its last answer's for this seat, or null at the seat's first move."
_DECISION = "How many the seat has made. At 0, a bot with memory begins afresh, wherever the game stands."
Seed = Annotated[Whole, Field(ge=0, lt=2**64)] | None


def _with_example(**request: Any) -> ConfigDict:
    """A whole request, which /docs fills in."""
    return ConfigDict(defer_build=False, json_schema_extra={"examples": [request]})


class Request(Model):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns about deferred models

    @model_validator(mode="before")
    @classmethod
    def _refuse_half_characters(cls, data: object) -> object:
        """JSON can spell them, but no answer could quote them."""
        try:
            json.dumps(data, ensure_ascii=False, default=str).encode()
        except UnicodeEncodeError as error:
            raise ValueError(f"{error.object[error.start]!a} is half of a surrogate pair, not text") from None
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        return data


class ReplayRequest(Replay, Request):
    model_config = _with_example(**EXAMPLE_REPLAY)


class BotChoice(Request):
    model_config = _with_example(bot="ppo")

    bot: Annotated[Name, Field(description="A name from /v1/bots; by default ppo.")] | None = None
    seed: Annotated[Seed, Field(description="Fixes all chance, which is otherwise drawn afresh.")] = None
    nodes: Annotated[Whole, Field(ge=1, le=MAX_NODES, description="The budget of `search`.")] | None = None


class BotRequest(BotChoice):
    by_hand: bool = Field(False, description="Rabbit: for a person who sees the table, with no error of eye.")


class ReviewRequest(Request):
    model_config = _with_example(replay=EXAMPLE_REPLAY)

    replay: ReplayRequest
    bot: Annotated[Name, Field(description="The judge: search, or a network.")] = "search"
    after: Annotated[MoveCount, Field(description="The moves to pass over.")] = 0
    count: Annotated[Whole, Field(ge=1, le=MAX_REVIEWED, description="The moves to judge.")] = MAX_REVIEWED


class Verdict(BaseModel):
    move: int = Field(description="Its number, from 1.")
    turn: int
    seat: int
    action: str
    words: str
    value: float = Field(description="The mover's expected reward before the move.")
    win_chance: float | None
    best: str
    cost: float | None


class Review(BaseModel):
    moves: list[Verdict] = Field(description="Those that had an alternative.")


class MoveRequest(BotChoice):
    model_config = _with_example(bot="ppo", position=EXAMPLES[0])

    position: GivenPosition
    legal: Annotated[list[str], Field(description=_FOR_OTHERS)] | None = None
    text: Annotated[str, Field(description=_FOR_OTHERS)] | None = None
    history: list[str] | None = Field(default=None, description="The public moves, for an outside bot.")
    state: Annotated[list[Any] | None, Field(description=_STATE)] = None
    seat_seed: Annotated[Seed, Field(description="In place of `seed`: the seat's, for a whole game.")] = None
    decision: Annotated[MoveCount, Field(lt=2**32, description=_DECISION)] | None = None


class Advice(BaseModel):
    action: str
    turn: list[str] = Field(description="From `action` to the end of the turn or game, or through a steal.")
    probabilities: dict[str, float] | None = Field(description="Of each legal action, by a network's policy.")
    win_chance: float | None = Field(description="The mover's; null where the bot's value does not tell it.")
    value: float | None = Field(None, description="The mover's expected reward, by a network.")
    stone: list[float] | None = Field(None, description="Rabbit, from a whole position: the stone's place.")
    bridge: dict[str, Any] | None = Field(None, description="The same turn's `last_bridge`.")
    state: list[Any] | None = Field(None, description="A bot with memory: its state after `action`.")
    turn_state: list[Any] | None = Field(None, description="Its state after all of `turn`.")


class NewRequest(Request):
    model_config = _with_example(game="machbox", rules={"recovery": True}, seed=1)

    game: Name
    rules: dict[str, Any] = Field(default_factory=dict)
    seed: Seed = None


class LegalRequest(Request):
    model_config = _with_example(position=EXAMPLES[0], after=["play:nitro_3"])

    position: GivenPosition
    after: Actions = Field(default_factory=list, description="Actions of this turn to suppose played first.")


class Legal(BaseModel):
    legal: list[str]


class WhyNotRequest(LegalRequest):
    model_config = _with_example(position=EXAMPLES[0], action="play:police")

    action: Name


class WhyNot(BaseModel):
    why_not: str | None = Field(description="A sentence, or null if the action is legal.")


class ApplyRequest(Request):
    model_config = _with_example(position=EXAMPLES[0], action="forward")

    saved: Annotated[ReplayRequest | None, Field(description=_SAVED)] = None
    position: GivenPosition | None = None
    action: Name
    seed: Annotated[Seed, Field(description="With `position`: its luck, and what it does not name.")] = None
    viewer: Annotated[
        Whole | Literal["spectator", "all"], Field(description="Whose secrets `events` and `words` may hold.")
    ] = "spectator"

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        require((self.saved is None) != (self.position is None), "give either `saved` or `position`")
        require(self.saved is None or self.seed is None, "seed: a saved game has its own luck")
        return self


class Moment(BaseModel):
    position: dict[str, Any]
    ids: Ids
    legal: list[str]
    why_not: dict[str, str] = Field(description="For the mover, why each other numbered action is illegal.")
    is_over: bool
    rewards: list[float]
    words: str | None = Field(default=None, description="What just happened.")


class Standing(Moment):
    events: Events
    saved: Replay = Field(description=_SAVED)


class TableRequest(NewRequest):
    model_config = _with_example(game="machbox", seats=[None, "ppo"])

    seats: list[Name | None] = Field(min_length=2, max_length=8, description="Bots, and null for a person.")


class PlayRequest(Request):
    model_config = _with_example(actions=["forward", "end_turn"])

    actions: Annotated[Actions, Field(min_length=1, description="All are played, or none.")]
    at: Annotated[MoveCount, Field(description=AT)] | None = None
    undos: Annotated[MoveCount, Field(description=UNDOS)] | None = None


class Thought(BaseModel):
    by: str = Field(description="The bot that thinks: the mover if it can tell, or another in its place.")
    probabilities: dict[str, float] = Field(description="Of its likeliest actions, in order.")
    win_chance: float | None
    is_search: bool = Field(
        False, description="If so, its scores give the probabilities, and its guide the chance."
    )


class Step(BaseModel):
    seat: int
    action: str | None = Field(description="null if it is another seat's secret move.")
    words: str
    events: Events
    position: dict[str, Any]
    ids: Ids
    thought: Thought | None = Field(default=None, description="Before the move. Never while a person plays.")


class TableState(Moment):
    id: str
    seats: list[str | None]
    moves: int = Field(description="How many have been played.")
    undos: int = Field(description="When this changes, steps that were given earlier may be void.")
    can_undo: bool
    steps: list[Step] = Field(description="The actions that this request played, or asked about.")
    before: dict[str, Any] = Field(description="The position before `steps`.")
    ids_before: Ids


class Frames(BaseModel):
    players: list[str]
    start: dict[str, Any]
    start_ids: Ids
    steps: list[Step]
    rewards: list[float]
    is_over: bool
    forfeit: Forfeit | None = None


class Problem(BaseModel):
    error: str
