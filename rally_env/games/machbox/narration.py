"""Moves and refusals in words. `rally_env.core.wording` explains the templates."""

from rally_env.core.events import EventFormat
from rally_env.core.wording import Phrase, Wording
from rally_env.games.machbox import events, reasons
from rally_env.games.machbox.render import POLICE_LETTERS
from rally_env.games.machbox.state import STATE

_LEFT_ROAD = {"type": "removed", "cause": "finish"}
_FRESH_HIT = {"type": "hit", "was_stalled": False}

PHRASES = (
    # What the mover did.
    Phrase({"type": "moved", "cause": "forward"}, "rolls forward"),
    Phrase({"type": "steered"}, "{manoeuvre}s{police|if_police} {side}"),
    Phrase({"type": "nitro"}, "plays {card}, for a run of up to {product}"),
    Phrase({"type": "boosted"}, "boosts{police|if_police}"),
    Phrase({"type": "driving"}, "takes the wheel of {police|driven}"),
    Phrase({"type": "placing"}, "brings on {kind|car}"),
    Phrase({"type": "lane_chosen"}, "chooses lane {lane} for it"),
    Phrase({"type": "placed"}, "puts it on row {row}"),
    Phrase({"type": "sand_spread"}, "spreads sand on the road"),
    Phrase({"type": "stolen"}, "steals a card from seat {victim}{card|if_known}"),
    Phrase({"type": "discarded"}, "discards {card}"),
    Phrase({"type": "discarded", "for_sand": True}, " to pay for the sand"),
    Phrase({"type": "turn_ended"}, "ends the turn"),
    # What came of it.
    *(
        Phrase({"type": "moved", "cause": cause}, " to lane {lane}, row {row}", unless=[_LEFT_ROAD])
        for cause in ("forward", "steering", "nitro")
    ),
    Phrase(_LEFT_ROAD, " over the line and off the road"),
    Phrase(_FRESH_HIT, " and hits {kind|victim}", again=" and {kind|victim}"),
    Phrase(
        {"type": "hit"},
        " and hits a car that is stalled already",
        again="",
        unless=[{"type": "moved"}, _FRESH_HIT],
    ),
    Phrase({"type": "turn_missed"}, "; seat {seat} misses a turn{recovering|if_recovering}"),
    Phrase({"type": "won"}, ", and wins"),
)

REASONS = {
    "wrong_step": "{step|next_step}",
    "not_held": "You hold no {card} card.",
    "has_rolled": "You have rolled forward already in this turn.",
    "blocked": "{kind|car} is in the way.",
    "road_ends": "The road ends there.",
    "police_in_way": "A police car is in the way, and cannot be hit.",
    "recovering": "Seat {seat} is recovering, and cannot be hit.",
    "not_behind": "Seat {seat} is in the way, and can be hit only from behind.",
    "sand_unpaid": "The sand makes it cost {count|more_cards}, and you have {spare|or_none}.",
    "has_run": "{police|driven} has had its one nitro run in this turn.",
    "too_little_nitro": "The nitro gives a run of at most {count|rows}.",
    "past_finish": "The finish is only {count|rows} away.",
    "run_blocked": "{kind|car} is in the way, so the run can be at most {count|rows}.",
    "no_road_left": "{kind|goes_where}, who is too near {kind|road_end}.",
    "no_site": "{kind|no_site}",
    "no_site_in_lane": "There is no room for the car in that lane.",
    "too_near": "It must be at least {count|rows} from the leader.",
    "off_road": "That is beyond {kind|road_end}.",
    "taken": "Another car is there.",
    "head_on": "It would meet another crossing car head-on.",
    "shuts_in": "It would leave a racer with no route to the finish.",
    "no_such_rival": "There are not so many rivals.",
    "empty_hand": "Seat {seat} has no card to steal.",
    "no_such_police": "{police|driven} is not on the road.",
    "cannot_drive": "None of your cards can move {police|driven}.",
}

TERMS = {
    "car": {
        "oncoming": "an oncoming car",
        "crossing_left": "a car crossing to the left",
        "crossing_right": "a car crossing to the right",
        "police": "a police car",
        "racer": "seat {seat}",
    },
    "victim": {"racer": "seat {car}", "*": "a traffic car"},
    "driven": {
        "null": "your racer",
        **{str(index): f"police car {letter}" for index, letter in enumerate(POLICE_LETTERS)},
    },
    "if_police": {"null": "", "*": " {police|driven}"},
    "if_known": {"null": "", "*": ": {card}"},
    "if_recovering": {"true": " and is recovering"},
    "next_step": {
        "open": "A lane or a distance is chosen only after a card that needs one.",
        "drive": "First play a steering or nitro card to move {police|driven}.",
        "nitro": "First choose the run's distance, or add more nitro.",
        "lane": "First choose a lane for the new car.",
        "gap": "First choose the new car's distance from the leader.",
        "sand": "First discard {count|more_cards} to pay for the sand.",
        "discard": "After a discard, you can only discard more or end the turn.",
    },
    "more_cards": {"1": "1 more steering card", "*": "{count} more steering cards"},
    "or_none": {"0": "none", "*": "{spare}"},
    "rows": {"1": "1 row", "*": "{count} rows"},
    "goes_where": {"police": "It goes behind the leader", "*": "It goes ahead of the leader"},
    "road_end": {"police": "the start", "*": "the finish"},
    "no_site": {
        "police": "There is no room behind the leader.",
        "*": "Every place ahead is taken, or would shut a racer in.",
    },
}

EVENTS = EventFormat(
    event=events.EVENT,
    types=events.TYPES,
    most_events=events.MOST_EVENTS,
    values=events.VALUES,
    why_not=reasons.why_not,
    facts=reasons.FACTS,
    reasons=reasons.Reason,
    wording=Wording(PHRASES, REASONS, TERMS),
    piece_count="car_count",
    most_pieces=STATE["cars"].shape[0],
)
