"""What each number of an observation means.

*Nearness* is 4 / (4 + free rows): 1 at a bumper or alongside, and 0 on an open road. The *leader*
is the rival furthest ahead. `reach` is what the observer's nitro, in hand and in an open run, allows.
"""

from dataclasses import replace

from rally_env.core.layout import Block, Feature, Layout
from rally_env.games.machbox.options import USUAL_HAND, USUAL_PACK, AnyOptions
from rally_env.games.machbox.state import CARD_KINDS, MAX_POLICE, Step

MIN_RIVALS = 3
"""Games of two to four players share one layout."""

NEARNESS_ROWS = 4
LANE_UNIT = 4
DECK_UNIT = USUAL_PACK.size

_RACER = (
    Feature("row", "row / length"),
    Feature("finish", "nearness of the finish"),
    Feature("lane", "lane / 4", high=2.75),
    Feature("rows", "the car's length / 6"),
    Feature("stalled", "will miss its next turn"),
    Feature("sand", "its sands on the road", high=4),
)
RECOVERING = Feature("stalled", "will miss its next turn; -1 if it is recovering", low=-1)

OWN = Block(
    "own",
    *_RACER,
    Feature("to_move", "the observer is the mover"),
    Feature("step", "one of: " + ", ".join(step.name.lower() for step in Step), len(Step)),
    Feature("forward_used", "the mover has made its free move"),
    Feature("boosted", "the mover's racer has had its run"),
    Feature("nitro", "the open run's product / 9, capped", high=3),
    Feature("placing", "one of: oncoming, crossing left, crossing right, police", 4),
    Feature("sand_owed", "steering cards still to pay", high=4),
    Feature("road_sand", "all sands on the road, capped", high=4),
    Feature("clock", "turns so far / the turn of the cut-off"),
    Feature("hand", "how many of each card, in card order", CARD_KINDS, high=4),
    Feature("reach", "reach / 9, capped", high=3),
    Feature("can_finish", "the free move and reach are enough to finish, on an open road"),
    Feature("steers", "steering moves that the hand can pay for / 2", high=2.5),
    Feature("discards", "how many of each card / 4", CARD_KINDS),
    Feature("deck", "cards in the deck / 54"),
    Feature("near", "nearness of the next car, from two lanes left to two right; 1 off the road", 5),
    Feature("run", "rows that reach would gain in those lanes / 9, capped", 5, high=3),
)

POLICE = Block(
    "police",
    Feature("present", "on the road; the older comes first"),
    Feature("driven", "the mover is driving it"),
    Feature("boosted", "has had its run"),
    Feature("near", "nearness of the next car in its lane"),
    Feature("can_ram", "reach would hit the leader with it"),
    Feature("can_swipe", "steering it left, right would hit the leader", 2),
    Feature("leader_side", "lanes to the leader / 2, clipped", low=-1),
    Feature("leader_near", "nearness of the leader ahead of it, in any lane"),
    Feature("own_side", "lanes to the observer / 2, clipped", low=-1),
    Feature("own_near", "nearness of the observer ahead of it, in any lane"),
    Feature("lead", "rows ahead of the observer / 20, clipped", low=-1),
)

RIVAL = Block(
    "rival",
    Feature("present", "the seat is taken; rivals come in turn order"),
    *_RACER,
    Feature("cards", "cards in hand / 5"),
    Feature("near", "nearness of the next car in its lane"),
    Feature("lead", "rows ahead of the observer / 20, clipped", low=-1),
    Feature("close_lead", "the same / 4, clipped", low=-1),
    Feature("side", "its lane, one of: further left, next left, the same, next right, further right", 5),
    Feature("ahead", "its nearness, if the observer is behind it"),
    Feature("behind", "the observer's nearness, if it is behind the observer"),
    Feature("in_reach", "the observer is behind it, and within reach and the free move"),
    Feature("can_swipe", "a turn or drift of the observer's would hit it"),
    Feature("threatens", "a turn or drift of its own would hit the observer"),
)

LANE = Block(
    "lane",
    Feature("own", "the observer is in it; lanes come from the left"),
    Feature("leader", "the leader is in it"),
    Feature("chosen", "the new car is going into it"),
    Feature("near", "nearness of its next car to the observer"),
    Feature("leader_near", "nearness of its next car to the leader"),
    Feature(
        "traffic", "nearness of its next oncoming, crossing-left, crossing-right car, by leftmost lane", 3
    ),
    Feature("stalled", "nearness of its next stalled traffic car"),
)


def layout(options: AnyOptions) -> Layout:
    rivals = max(MIN_RIVALS, options.players - 1)
    own, rival = (
        (OWN.replacing(RECOVERING), RIVAL.replacing(RECOVERING)) if options.recovery else (OWN, RIVAL)
    )
    return widened(Layout(((own, 1), (POLICE, MAX_POLICE), (rival, rivals), (LANE, options.lanes))), options)


def widened(usual: Layout, options: AnyOptions, **highs: float) -> Layout:
    """A layout whose bounds allow for a larger hand or pack. Units stay, so a number keeps its meaning."""
    hand, pack = options.hand_size, options.pack
    highs |= {
        "hand": min(hand, max(pack.counts)),
        "sand": min(hand, pack.sand),
        "sand_owed": hand - 1,
        "steers": hand / 2,
        "cards": hand / USUAL_HAND,
        "discards": max(pack.counts) / 4,
        "deck": pack.size / DECK_UNIT,
    }

    def wider(block: Block) -> Block:
        features = (replace(each, high=max(each.high, highs.get(each.name, 0))) for each in block.features)
        return Block(block.name, *features)

    return replace(usual, blocks=tuple((wider(block), count) for block, count in usual.blocks))
