"""The road as text. Cars race to the right, so lane 0, on the driver's left, is at the top."""

from typing import Any

from rally_env.core.engine import Variant
from rally_env.core.state import Position, State, is_cut_off
from rally_env.games.machbox.options import AnyOptions
from rally_env.games.machbox.position import write_position
from rally_env.games.machbox.state import Kind

POLICE_LETTERS = "AB"
_TRAFFIC = {Kind.ONCOMING: "<", Kind.CROSSING_LEFT: "^", Kind.CROSSING_RIGHT: "v"}
_LEGEND = "==0 racer   ##A police (A is drive:0)   <<< oncoming   ^^ vv crossing   x was hit"


def render_text(state: State, variant: Variant, seat: int | None) -> str:
    position, options = write_position(state, variant, seat), variant.options
    racers = [_racer(owner, racer) for owner, racer in enumerate(position["racers"])]
    cards = f"deck {state.deck_size}; last discards: {', '.join(position['discards'][-5:]) or 'none'}"
    legend = _LEGEND + "   + recovering" * options.recovery
    return "\n".join([headline(position), *_road(state, options), *racers, cards, legend])


def _road(state: State, options: AnyOptions) -> list[str]:
    run_up = max(3, *options.car_lengths) - 1
    lanes = [[" "] * run_up + ["."] * options.length + ["|"] for _ in range(options.lanes)]
    for index, car in enumerate(state.cars[: state.car_count]):
        for lane in range(max(car.lane, 0), min(car.last_lane + 1, options.lanes)):
            lanes[lane][run_up + int(car.tail) : run_up + int(car.row) + 1] = _shape(car, index, options)
    ruler = "".join(f"{row:<10}" for row in range(0, options.length + 1, 10)).rstrip()
    return [
        " " * (3 + run_up) + ruler,
        *(f"{lane:>2} {''.join(fields)}" for lane, fields in enumerate(lanes)),
    ]


def _shape(car: Any, index: int, options: AnyOptions) -> str:
    if car.kind == Kind.RACER:
        body, nose = "=", str(index)
    elif car.kind == Kind.POLICE:
        body, nose = "#", POLICE_LETTERS[index - options.players]
    else:
        body = nose = _TRAFFIC[car.kind]
    return ("x" if car.stalled else "+" if car.recovering else body) * int(car.row - car.tail) + nose


def _racer(seat: int, racer: dict[str, Any]) -> str:
    hand = racer["hand"]
    notes = [f"seat {seat}: lane {racer['lane']}, row {racer['row']}"]
    notes += ["misses its next turn"] * racer["stalled"] + [f"{racer['sand']} sand"] * bool(racer["sand"])
    notes += ["is recovering, and cannot be hit"] * ("recovering" in racer)
    notes.append(f"{hand} cards" if isinstance(hand, int) else f"holds {', '.join(hand) or 'nothing'}")
    return "; ".join(notes)


def other_cars(position: Position) -> list[str]:
    """The police and traffic cars in words, for a reader that cannot count the road's characters."""
    police = zip(POLICE_LETTERS, position["police"], strict=False)
    cars = [(f"police car {letter}", car) for letter, car in police]
    cars += [(f"a car {car['kind'].replace('_', ' to the ')}", car) for car in position["traffic"]]
    return [
        f"{name}: lane {car['lane']}, row {car['row']}" + "; was hit" * car.get("stalled", False)
        for name, car in cars
    ]


def headline(position: Position) -> str:
    start = f"Machbox Rally, round {position['turn'] // len(position['racers']) + 1}: "
    if position["winner"] is not None:
        return f"{start}seat {position['winner']} wins"
    if is_cut_off(position):
        return f"{start}cut off, with no winner"
    return f"{start}seat {position['to_move']} {_task(position)}"


def _task(position: Position) -> str:
    car = f"police car {POLICE_LETTERS[position['driving']]}" if "driving" in position else "its racer"
    if "nitro" in position:
        return f"has nitro for up to {position['nitro']} rows on {car}"
    if "driving" in position:
        return f"is driving {car}"
    if placing := position.get("placing"):
        return f"is placing {placing['kind']}" + (f" in lane {placing['lane']}" if "lane" in placing else "")
    if "sand_owed" in position:
        return f"must discard {position['sand_owed']} steering for the sand"
    if "discarding" in position:
        return "is discarding"
    return "to move" + (" (free move used)" if position["forward_used"] else "")
