"""From a state to a position. `reading` goes the other way."""

from typing import Any

from rally_env.core.engine import Variant
from rally_env.core.state import Position, State
from rally_env.games.machbox.options import USUAL_HAND
from rally_env.games.machbox.state import CAR, Card, Kind, Step

CARD_NAMES = [card.name.lower() for card in Card]
KIND_NAMES = [kind.name.lower() for kind in Kind]


def write_position(state: State, variant: Variant, seat: int | None) -> Position:
    options = variant.options
    players, first_traffic = options.players, int(state.first_traffic)
    cars = [dict(zip(CAR.names or (), car, strict=True)) for car in state.cars[: state.car_count].tolist()]
    hands = [_hand(state, owner, seat) for owner in range(players)]
    position = {
        "game": variant.engine.id,
        "rules": variant.rules,
        **({} if seat is None else {"seat": seat}),
        "to_move": int(state.to_move),
        "turn": int(state.turn),
        "forward_used": bool(state.forward_used),
        "racers": [
            _car(car, hand=hand, stalled=car["stalled"], sand=car["sand"])
            for car, hand in zip(cars, hands, strict=False)
        ],
        "police": [_car(car) for car in cars[players:first_traffic]],
        "traffic": [
            {"kind": KIND_NAMES[car["kind"]], **_car(car, stalled=car["stalled"])}
            for car in cars[first_traffic:]
        ],
        "discards": [CARD_NAMES[card] for card in state.discards[: state.discards_size].tolist()],
        **_open_sequence(state),
        "winner": next((owner for owner in range(players) if cars[owner]["row"] == options.length), None),
    }
    if seat is None:
        position["deck"] = [CARD_NAMES[card] for card in state.deck[: state.deck_size][::-1].tolist()]
    return position


def for_spectators(position: Position) -> Position:
    """A whole position with the hands counted, and without the deck."""
    racers = [{**racer, "hand": len(racer["hand"])} for racer in position["racers"]]
    return {key: value for key, value in position.items() if key != "deck"} | {"racers": racers}


def hand_size_in(position: Position) -> int:
    return position["rules"].get("hand_size", USUAL_HAND)


def is_mid_turn(view: Position) -> bool:
    """A turn begins with a full hand. A steal leaves it full, and so shows only in the game's first turn."""
    is_short = len(view["racers"][view["to_move"]]["hand"]) < hand_size_in(view)
    return (
        is_short or view["forward_used"] or "driving" in view or bool(view["discards"] and not view["turn"])
    )


def _car(car: dict[str, Any], **details: Any) -> dict[str, Any]:
    return {
        "lane": car["lane"],
        "row": car["row"],
        **details,
        **{mark: True for mark in ("boosted", "recovering") if car[mark]},
    }


def _hand(state: State, owner: int, seat: int | None) -> list[str] | int:
    if seat not in (None, owner):
        return int(state.hand_sizes[owner])
    counts = state.hands[owner].tolist()
    return [name for name, count in zip(CARD_NAMES, counts, strict=True) for _ in range(count)]


def _open_sequence(state: State) -> dict[str, Any]:
    police = int(state.driven - state.players)
    driving = {"driving": police} if police >= 0 else {}
    match Step(state.step):
        case Step.NITRO:
            return {**driving, "nitro": int(state.nitro)}
        case Step.LANE:
            return {"placing": {"kind": KIND_NAMES[state.placing]}}
        case Step.GAP:
            return {"placing": {"kind": KIND_NAMES[state.placing], "lane": int(state.placing_lane)}}
        case Step.SAND:
            return {"sand_owed": int(state.sand_owed)}
        case Step.DISCARD:
            return {"discarding": True}
    return driving
