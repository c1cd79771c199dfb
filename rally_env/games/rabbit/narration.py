"""Moves and refusals in words. No true length is told. `rally_env.core.wording` explains the templates."""

import math

from rally_env.core.events import Event, EventFormat
from rally_env.core.state import Position
from rally_env.core.wording import Phrase, Wording
from rally_env.games.rabbit import events, reasons
from rally_env.games.rabbit.actions import AIMS
from rally_env.games.rabbit.state import TITLES
from rally_env.games.rabbit.unnumbered import why_not_unnumbered

PHRASES = (
    # What the mover did.
    Phrase({"type": "looked"}, "looks {side|direction}"),
    Phrase({"type": "called"}, "calls for a carrot"),
    Phrase({"type": "aimed"}, "places a stone{at_once|if_at_once}, aiming at {percent}% of a plank"),
    Phrase({"type": "stone_placed"}, "places a stone", unless=[{"type": "aimed"}]),
    # What came of it.
    Phrase({"type": "no_room"}, ": there is no room for it, and the turn is lost"),
    Phrase({"type": "bridge_held"}, ": the {length} cm plank holds"),
    Phrase({"type": "bridge_fell", "cause": "short"}, ": the {length} cm plank falls short"),
    Phrase({"type": "bridge_fell", "cause": "blocked"}, ": the {length} cm plank is blocked"),
    Phrase({"type": "arrived"}, "; {place|title}!"),
)

REASONS = {
    "aim_is_due": "A heading is chosen, so an aim must follow.",
    "heading_is_due": "First choose a heading.",
    "out_of_range": f"Headings run from -180 to 180, and aims from {AIMS[0]} to {AIMS[-1]}.",
    "off_table": "The stone would hang off the table.",
    "on_stone": "The stone would overlap the stone of seat {seat}.",
    "on_obstacle": "The stone would overlap an obstacle.",
    "on_island": "The stone would overlap an island.",
}

TERMS = {
    "direction": {"ahead": "straight ahead", "*": "{degrees} degrees {side}"},
    "if_at_once": {"true": " {side|direction}"},
    "title": {str(place): title for place, title in enumerate(TITLES, 1)},
}

EVENTS = EventFormat(
    event=events.EVENT,
    types=events.TYPES,
    most_events=events.MOST_EVENTS,
    values=events.VALUES,
    why_not=reasons.why_not,
    why_not_unnumbered=why_not_unnumbered,
    facts=reasons.FACTS,
    reasons=reasons.Reason,
    wording=Wording(PHRASES, REASONS, TERMS),
)


def last_bridge_in_words(position: Position) -> str:
    return EVENTS.wording.sentence([_last_bridge(position)]).removeprefix(": ")


def _last_bridge(position: Position) -> Event:
    if not (bridge := position["last_bridge"]):
        return {"type": "no_room"}
    length = position["rules"]["planks"][bridge["plank"]]
    cause = "short" if math.dist(*bridge["span"]) > length else "blocked"
    return {"type": "bridge_held" if bridge["held"] else "bridge_fell", "length": length, "cause": cause}
