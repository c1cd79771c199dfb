"""Actions in words. Only what the whole table sees is told."""

from rally_env.core.state import Position
from rally_env.games.machbox.render import POLICE_LETTERS

_CARS = {
    "oncoming": "an oncoming car",
    "crossing:left": "a car crossing to the left",
    "crossing:right": "a car crossing to the right",
    "police": "a police car",
}


def narrate(before: Position, action: str, after: Position) -> str:
    if action == "end_turn":
        return "ends the turn" + _missed_turns(before, after)
    outcome = ", and wins" if after["winner"] is not None else ""
    return _deed(before, action, after) + outcome


def _deed(before: Position, action: str, after: Position) -> str:
    verb, _, rest = action.partition(":")
    if verb == "forward":
        return f"rolls forward{_arrival(before, after)}"
    if verb == "discard":
        return f"discards {rest}" + " to pay for the sand" * ("sand_owed" in before)
    if verb == "drive":
        return f"takes the wheel of police car {POLICE_LETTERS[int(rest)]}"
    if verb == "lane":
        return f"chooses lane {rest} for it"
    if verb == "distance" and "nitro" in before:
        return f"boosts{_police_car(before)}{_arrival(before, after)}"
    if verb == "distance":
        placed = after["police" if before["placing"]["kind"] == "police" else "traffic"][-1]
        return f"puts it on row {placed['row']}"
    return _card(before, rest, after)


def _card(before: Position, card: str, after: Position) -> str:
    if card in _CARS:
        return f"brings on {_CARS[card]}"
    if card == "sand":
        return "spreads sand on the road"
    if card.startswith("nitro"):
        return f"plays {card}, for a run of up to {after['nitro']}"
    if card.startswith("steal"):
        victim = (before["to_move"] + int(card.removeprefix("steal:"))) % len(before["racers"])
        return f"steals a card from seat {victim}"
    move, side = card.replace("_", ":").split(":")
    return f"{move}s{_police_car(before)} {side}{_arrival(before, after)}"


def _police_car(position: Position) -> str:
    return f" police car {POLICE_LETTERS[position['driving']]}" if "driving" in position else ""


def _arrival(before: Position, after: Position) -> str:
    """Where the driven car got to, and what it hit."""
    group, index = ("police", before["driving"]) if "driving" in before else ("racers", before["to_move"])
    if len(after[group]) < len(before[group]):
        return " over the line and off the road"
    was, now = before[group][index], after[group][index]
    has_moved = (was["lane"], was["row"]) != (now["lane"], now["row"])
    victims = [
        f"seat {number}" if cars == "racers" else "a traffic car"
        for cars in ("racers", "traffic")
        for number, (old, new) in enumerate(zip(before[cars], after[cars], strict=True))
        if new["stalled"] and not old["stalled"]
    ]
    if not (has_moved or victims):
        return " and hits a car that is stalled already"
    where = f" to lane {now['lane']}, row {now['row']}" * has_moved
    return where + f" and hits {' and '.join(victims)}" * bool(victims)


def _missed_turns(before: Position, after: Position) -> str:
    players = len(before["racers"])
    missed = [(before["to_move"] + places) % players for places in range(1, after["turn"] - before["turn"])]
    return "".join(
        f"; seat {seat} misses a turn" + " and is recovering" * ("recovering" in after["racers"][seat])
        for seat in missed
    )
