"""Checked against brute force: points sampled on grids, along slides and over planks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import rally_env
from rally_env import InvalidRules
from tests.env.rabbit.tables import any_rules, box, circle
from tests.helpers import through_json

HEADINGS = [0, 10, -10, 20, -20, 30, -30, 45, -45, 60, -60, 90, -90, 135, -135, 180]
seeds = st.integers(0, 2**32)


def clearance(points, shapes):
    """From each point, a complex number, to the nearest shape."""
    least = np.full(np.shape(points), np.inf)
    for shape in shapes:
        x0, y0, x1, y1, radius = (
            (*shape["box"], 0) if "box" in shape else (*shape["circle"][:2], *shape["circle"])
        )
        nearest = np.clip(points.real, x0, x1) + 1j * np.clip(points.imag, y0, y1)
        least = np.minimum(least, np.abs(points - nearest) - radius)
    return least


def obstacles(position):
    return position["rules"]["obstacles"] + position["generated"]


def hazards(position, seat):
    spots = [rabbit["at"] for other, rabbit in enumerate(position["rabbits"]) if other != seat]
    return obstacles(position) + [circle(*spot, 2) for spot in spots if isinstance(spot, list)]


def islands(rules):
    return [circle(0, 0, 7), circle(rules["distance"] + 14, 0, 7)]


def can_slide_across(rules, shapes, radius):
    xs = np.arange(-18, rules["distance"] + 32, 0.2)
    points = xs[:, None] + 1j * np.arange(radius - rules["width"] / 2, rules["width"] / 2 - radius, 0.2)
    regions, _ = ndimage.label(clearance(points, shapes) >= radius)
    start, end = (regions.flat[np.abs(points - x).argmin()] for x in (0, rules["distance"] + 14))
    return start == end != 0


def onward_walk(game, seed, limit):
    """Random play that leans toward the carrots."""
    rng = np.random.default_rng(seed)
    for _ in range(limit):
        if game.is_over:
            return
        yield game.position()
        legal = game.legal_actions()
        game.play(rng.choice(legal[:6] if "call" in legal and rng.random() < 0.8 else legal))


@settings(max_examples=60)
@given(any_rules(), seeds)
def test_stones_fit_and_bridges_that_hold_are_short_and_clear(rules, seed):
    for position in onward_walk(rally_env.new_game("rabbit", seed, **rules), seed, 120):
        if not (bridge := position["last_bridge"]):
            continue
        others, (start, end) = hazards(position, bridge["seat"]), (complex(*spot) for spot in bridge["span"])
        if bridge["stone"]:
            x, y = bridge["stone"]
            assert clearance(np.array(x + 1j * y), others + islands(rules)) > 2 - 1e-3
            assert abs(y) < rules["width"] / 2 - 2 + 1e-3
            assert -18.001 < x < rules["distance"] + 32.001
        fits = abs(end - start) <= rules["planks"][bridge["plank"]] + 1e-6
        if abs(end - start) > 1e-6:
            across = 1j * (end - start) / abs(end - start) * np.linspace(-1.25, 1.25, 11)
            room = clearance(np.linspace(start, end, 200)[:, None] + across, others).min()
            assert (fits and room > 0) if bridge["held"] else (not fits or room < 0.2)


@pytest.mark.slow
@settings(max_examples=25)
@given(st.integers(2, 4), st.integers(0, 8), seeds)
def test_a_way_is_how_far_a_stone_slides(players, count, seed):
    game, steps = rally_env.new_game("rabbit", seed, players=players, random_obstacles=count, eye=0), 0.05
    for position in onward_walk(game, seed, 30):
        at = position["rabbits"][game.to_move]["at"]
        home, radius = (0, 7) if at == "start" else (complex(*at), 2)
        directions = np.exp(1j * (np.angle(95.28 - home) + np.radians(HEADINGS)))
        tracks = home + directions[:, None] * (radius + 2 + np.arange(0, 130, steps))
        room = clearance(tracks, hazards(position, game.to_move))
        for way, track in zip(game.position(game.to_move)["seen"]["ways"], room, strict=True):
            assert (track if way is None else track[: int(way / steps)]).min(initial=2) > 2 - 1e-3
            assert way is None or track[round(way / steps)] < 2 + steps


@settings(max_examples=40)
@given(any_rules(), seeds)
def test_positions_and_views_survive_json(rules, seed):
    game = rally_env.new_game("rabbit", seed, **rules)
    low, high = game.variant.layout.low, game.variant.layout.high
    for number, position in enumerate(onward_walk(game, seed, 40)):
        seat, twin = number % game.players, rally_env.from_position(through_json(position))
        observation, mask = rally_env.observe(through_json(game.position(seat)))
        assert twin.position() == position
        assert np.array_equal(twin.observation(seat), game.observation(seat))
        assert np.allclose(observation, game.observation(seat), rtol=2e-7, atol=1e-9)  # float32's last bit
        assert np.array_equal(mask, game.action_mask() * (seat == game.to_move))
        assert np.all((low <= observation) & (observation <= high))
    assert rally_env.from_position(through_json(game.position())).rewards == game.rewards
    assert sum(game.rewards) == pytest.approx(0)


@settings(max_examples=60)
@given(st.floats(20, 100), st.floats(30, 50), seeds)
def test_generated_fields_are_playable_and_in_range(distance, width, seed):
    position = rally_env.new_game(
        "rabbit", seed, distance=distance, width=width, random_obstacles=8
    ).position()
    rules, shapes = position["rules"], position["generated"]
    assert len(shapes) == 8
    assert clearance(np.array([0, distance + 14 + 0j]), shapes).min() > 7
    assert can_slide_across(rules, shapes, radius=1.7)
    for shape in shapes:
        x, y = shape["circle"][:2] if "circle" in shape else np.reshape(shape["box"], (2, 2)).mean(axis=0)
        assert 7 <= x <= 7 + distance
        assert abs(y) <= 20
        sizes = (
            np.diff(np.reshape(shape["box"], (2, 2)), axis=0)
            if "box" in shape
            else np.array(shape["circle"][2])
        )
        assert np.all((sizes >= 3) & (sizes <= (25 if "box" in shape else 8)))


@pytest.mark.slow
def test_a_field_is_refused_just_when_no_stone_can_slide_across():
    rng, rules, refusals = np.random.default_rng(0), {"distance": 50, "width": 40}, 0
    for _ in range(120):
        spots = rng.uniform([-15, -22, 1, 1], [80, 22, 9, 9], (16, 4)).tolist()
        shapes = [circle(x, y, a) if b < 5 else box(x - a, y - b, x + a, y + b) for x, y, a, b in spots]
        shapes = [shape for shape in shapes if clearance(np.array([0, 64 + 0j]), [shape]).min() > 7]
        try:
            rally_env.variant("rabbit", obstacles=shapes, **rules)
        except InvalidRules:
            refusals += 1
            assert not can_slide_across(rules, shapes, radius=2.2)
        else:
            assert can_slide_across(rules, shapes, radius=1.7)
    assert 20 < refusals < 100
