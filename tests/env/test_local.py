"""The `local` observation, against the position that it is made from."""

from statistics import NormalDist

import numpy as np
import pytest

import rally_env
from rally_env.games.machbox import local as machbox
from rally_env.games.rabbit import local as rabbit
from rally_env.games.rabbit.actions import AIMS
from tests.env.machbox.tables import car, racer, table
from tests.env.machbox.test_properties import crowded_walk
from tests.env.rabbit.tables import lake
from tests.helpers import set_up


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("game", "rules"),
    [
        ("rabbit", {"players": 3, "random_obstacles": 5, "eye": [0, 0.1, 0.5], "max_rounds": 8}),
        ("rabbit", {"risk": True, "planks": [1, 1, 2, 50, 3, 1], "distance": 20, "max_rounds": 8}),
        (
            "machbox",
            {"players": 5, "lanes": 5, "length": 20, "car_lengths": [1, 6, 2, 3, 3], "max_rounds": 6},
        ),
    ],
)
def test_it_keeps_its_bounds_leaks_nothing_and_begins_as_relative(game, rules):
    rally_env.check_game(game, games=2, observation="local", **rules)
    one = rally_env.new_game(game, **rules)
    relative = one.observation(1, "relative")
    assert np.array_equal(one.observation(1, "local")[: len(relative)], relative)


def fields_of(position):
    """Each car's fields, by its kind or its seat."""
    shapes = [
        (seat, each, 1, position["rules"]["car_lengths"][seat])
        for seat, each in enumerate(position["racers"])
    ]
    shapes += [("police", each, 1, 3) for each in position["police"]]
    shapes += [
        (each["kind"], each, *((1, 3) if each["kind"] == "oncoming" else (2, 2)))
        for each in position["traffic"]
    ]
    return [
        (kind, each["lane"] + across, each["row"] - back)
        for kind, each, lanes, rows in shapes
        for across in range(lanes)
        for back in range(rows)
    ]


@pytest.mark.parametrize("rules", [{}, {"players": 6, "lanes": 7, "length": 25, "car_lengths": 2}])
def test_machboxs_windows_hold_the_cars_of_the_position(rules):
    game = rally_env.new_game("machbox", **rules)
    for number, _ in enumerate(crowded_walk(game, 0, 300)):
        position, numbers = game.position(), game.observation(seat := number % game.players, "local")[None]
        racers, side = position["racers"], 1 - 2 * int(numbers[0, 3])
        leader = max(
            ((seat + k) % game.players for k in range(1, game.players)), key=lambda s: racers[s]["row"]
        )
        own, leaders = (
            machbox.OWN.read(numbers, machbox.OWN_START),
            machbox.LEADERS.read(numbers, machbox.LEADERS_START),
        )

        def window(of, rows, worth, racers=racers, side=side, position=position):
            held = {(lane, row): worth(kind) for kind, lane, row in fields_of(position)}
            lanes = (racers[of]["lane"] + side * across for across in range(-2, 3))
            return [held.get((lane, racers[of]["row"] + row), 0) for lane in lanes for row in rows]

        headings = {"crossing_left": -side, "crossing_right": side}
        for block, of, rows in ((own, seat, range(-3, 9)), (leaders, leader, range(-7, 5))):
            assert block["cars"][0].tolist() == window(of, rows, lambda kind, of=of: kind != of)
            assert block["crossing"][0].tolist() == window(
                of, range(-1, 5), lambda k, h=headings: h.get(k, 0)
            )
            to_go = position["rules"]["length"] - racers[of]["row"]
            assert block["to_finish"][0].tolist() == [to_go == rows for rows in range(1, 16)]
        rivals = set(range(game.players)) - {seat}
        assert own["racers"][0].tolist() == window(seat, range(-3, 9), rivals.__contains__)
        assert leaders["lead"][0].argmax() - 12 == np.clip(
            racers[leader]["row"] - racers[seat]["row"], -12, 12
        )
        race, row = machbox.RACE.read(numbers, machbox.RACE_START)[0], racers[seat]["row"]
        others = [racers[rival] for rival in rivals]
        assert 4 * race["ahead"] == sum(each["row"] > row for each in others)
        assert 4 * race["chasing"] == sum(
            0 < row - each["row"] < 10 and not each["stalled"] for each in others
        )
        assert 4 * race["closing"] == sum(position["rules"]["length"] - each["row"] <= 15 for each in others)


@pytest.mark.parametrize(
    ("row", "hand", "sand", "past", "needs_drifts"),
    [
        (44, ["nitro_3", "drift", "drift_left", "turn"], 0, 0, True),
        (44, ["nitro_3", "drift", "drift_left", "turn"], 1, -1, False),
        (46, ["nitro_3", "drift_right"], 0, 1, False),
        (20, ["nitro_3", "nitro_3", "nitro_2", "nitro_2"], 0, 3, False),
        (46, ["turn"], 0, None, False),
    ],
)
def test_machbox_shows_where_a_dash_would_end(row, hand, sand, past, needs_drifts):
    numbers = set_up(table(racer(2, row, *hand), racer(4, 9, sand=sand))).observation(0, "local")[None]
    race = machbox.RACE.read(numbers, machbox.RACE_START)[0]
    assert race["dash"].tolist() == [past == rows for rows in range(-2, 4)]
    assert race["needs_drifts"] == needs_drifts


@pytest.mark.parametrize(("row", "lanes"), [(43, [0, 1, 0, 1, 1]), (42, [0] * 5)])
def test_machbox_shows_the_lanes_in_which_it_can_finish(row, lanes):
    position = table(racer(1, row, "nitro_3", "nitro_2"), racer(4, 9), traffic=[car("oncoming", 1, 49)])
    numbers = set_up(position).observation(0, "local")[None]
    assert machbox.OWN.read(numbers, machbox.OWN_START)["finishes"][0].tolist() == lanes


@pytest.mark.parametrize("risk", [False, True])
@pytest.mark.parametrize("eye", [0.03, 0.08, 0.3])
def test_rabbit_shows_what_each_aim_gains(eye, risk):
    game = rally_env.new_game("rabbit", eye=eye, risk=risk)
    view = game.position(0)
    planks = view["rules"]["planks"] if risk else [view["rules"]["planks"][view["plank"]]]
    gaps = AIMS / 100 * max(planks)
    gains = np.array(
        [(gap + 4) * sum(NormalDist(0, eye).cdf(np.log(p / gap)) for p in planks) for gap in gaps]
    )
    seen = rabbit.MOVES.read(game.observation(0, "local")[None], rabbit.MOVES_START)
    assert seen["aims"][0] == pytest.approx((1 - 8 * (1 - gains / gains.max())).clip(0), abs=0.08)


def test_the_same_lead_counts_for_less_on_a_longer_lake():
    def race(distance):
        numbers = set_up(lake((40, 0), (20, 10), eye=0, distance=distance)).observation(0, "local")[None]
        return rabbit.RACE.read(numbers, rabbit.RACE_START)[0]

    near, far = race(80), race(900)
    assert near["lead"] == pytest.approx(far["lead"], abs=0.02)
    assert near["margin"] < 2 * far["margin"] < 0
