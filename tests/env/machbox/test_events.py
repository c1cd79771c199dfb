import pytest

import rally_env
from rally_env import Replay
from tests.env.machbox.tables import car, racer, table
from tests.eventful import eventful_games
from tests.helpers import set_up

POLICE = [{"lane": 3, "row": 9}]
RECOVERY = {"recovery": True}


def test_the_events_alone_keep_track_of_every_car_and_card():
    for game in eventful_games("machbox"):
        start, *positions = (now.position() for now in Replay.of(game).games())
        cars = {seat: (each["lane"], each["row"]) for seat, each in enumerate(start["racers"])}
        hands, used = [list(each["hand"]) for each in start["racers"]], set(cars)
        for outcome, position in zip(game.history("all"), positions, strict=True):
            for event in outcome.events:
                follow(event, cars, hands, used)
            listed = position["racers"] + position["police"] + position["traffic"]
            assert cars == {
                number: (each["lane"], each["row"]) for number, each in zip(outcome.ids, listed, strict=True)
            }
            assert list(map(sorted, hands)) == [sorted(each["hand"]) for each in position["racers"]]


def follow(event, cars, hands, used):
    match event["type"]:
        case "moved":
            assert cars[event["car"]] == (event["from_lane"], event["from_row"])
            cars[event["car"]] = event["lane"], event["row"]
        case "placed":
            assert event["car"] not in used
            used.add(event["car"])
            cars[event["car"]] = event["lane"], event["row"]
        case "removed":
            del cars[event["car"]]
        case "played" | "discarded":
            hands[event["seat"]].remove(event["card"])
        case "drew":
            hands[event["seat"]].append(event["card"])
        case "stolen":
            hands[event["victim"]].remove(event["card"])
            hands[event["seat"]].append(event["card"])


def test_only_the_thief_and_the_victim_learn_what_was_stolen():
    outcome = set_up(table(racer(0, 0, "steal"), racer(1, 0, "sand"), racer(2, 0))).play("play:steal:1")
    seen = [outcome, *map(outcome.seen_by, [2, 0, 1, "all"])]
    assert [each.events[-1]["card"] for each in seen] == [None, None, "sand", "sand", "sand"]
    assert [each.words.removeprefix("steals a card from seat 1") for each in seen] == [""] * 2 + [
        ": sand"
    ] * 3


def test_only_a_seat_itself_learns_what_it_drew():
    outcome = rally_env.new_game("machbox").play("end_turn")
    drawn = [[each["card"] for each in outcome.seen_by(seat).events[2:]] for seat in (0, 1)]
    assert drawn[0] == [None] * 5
    assert all(drawn[1])


def test_a_hit_names_both_cars():
    game = set_up(table(racer(0, 0, "nitro_3"), racer(3, 13), police=POLICE), "drive:0", "play:nitro_3")
    outcome = game.play("distance:2")
    assert outcome.words == "boosts police car A to lane 3, row 10 and hits seat 1"
    hit = {"type": "hit", "seat": 0, "car": 1, "kind": "racer", "by": 2, "was_stalled": False}
    assert [each["type"] for each in outcome.events] == ["boosted", "moved", "hit"]
    assert outcome.events[-1] == hit


def test_the_longest_move_fits_in_the_log():
    racers = [racer(lane, 0, stalled=True) for lane in range(8)]
    traffic = [car("oncoming", lane, 30) for lane in range(1, 12)] + [car("oncoming", 5, 40)]
    game = set_up(table(*racers, traffic=traffic, rules={"lanes": 12, **RECOVERY}))
    outcome = game.play("end_turn")
    assert 9 * 12 + 8 < len(outcome.events) <= game.variant.engine.events.most_events - 12
    assert outcome.words.startswith("ends the turn; seat 1 misses a turn; seat 2 misses a turn and is recov")


@pytest.mark.parametrize(
    ("position", "moves", "reason"),
    [
        (table(racer(0, 5)), ["play:sand"], "You hold no sand card."),
        (table(racer(0, 5)), ["forward", "forward"], "You have rolled forward already in this turn."),
        (table(racer(0, 5), racer(0, 8)), ["forward"], "Seat 1 is in the way."),
        (table(racer(0, 5, "turn")), ["play:turn:left"], "The road ends there."),
        (table(racer(0, 5, "turn"), racer(1, 5)), ["play:turn:right"], "can be hit only from behind."),
        (table(racer(2, 8, "turn"), police=POLICE), ["play:turn:right"], "A police car is in the way, and"),
        (
            table(racer(0, 5, "nitro_1"), racer(0, 8, recovering=True), rules=RECOVERY),
            ["play:nitro_1"],
            "Seat 1 is recovering",
        ),
        (
            table(racer(0, 5, "turn", "drift"), racer(4, 5, sand=2)),
            ["play:turn:right"],
            "cost 2 more steering cards, and you have 1.",
        ),
        (table(racer(0, 5, "nitro_1", boosted=True)), ["play:nitro_1"], "Your racer has had its one nitro"),
        (table(racer(0, 5, "nitro_2")), ["play:nitro_2", "distance:3"], "a run of at most 2 rows."),
        (table(racer(0, 49, "nitro_2")), ["play:nitro_2", "distance:2"], "The finish is only 1 row away."),
        (table(racer(0, 5, "nitro_2")), ["play:nitro_2", "end_turn"], "First choose the run's distance"),
        (table(racer(0, 2, "police")), ["play:police"], "who is too near the start."),
        (table(racer(0, 48, "oncoming")), ["play:oncoming"], "who is too near the finish."),
        (table(racer(0, 20, "police")), ["play:police", "lane:1", "distance:2"], "at least 3 rows"),
        (table(racer(0, 5, "steal")), ["play:steal:1"], "Seat 1 has no card to steal."),
        (table(racer(0, 5, "sand"), police=POLICE), ["drive:0"], "None of your cards can move police car A."),
        (table(racer(0, 5, "turn"), police=POLICE), ["drive:1"], "Police car B is not on the road."),
    ],
)
def test_why_not(position, moves, reason):
    assert reason in set_up(position, *moves[:-1]).why_not(moves[-1])
