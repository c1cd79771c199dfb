import numpy as np
import pygame
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import render_test

import rally_env
from tests.env.machbox import tables as machbox
from tests.env.rabbit import tables as rabbit
from tests.helpers import pettingzoo_env, played, python, set_up


def test_pettingzoos_render_test(name):
    render_test(lambda render_mode: pettingzoo_env(name, render_mode=render_mode))


def test_the_state_is_every_seats_observation(name):
    env = pettingzoo_env(name, players=3)
    env.reset(seed=0)
    assert env.state() in env.state_space
    assert np.array_equal(env.state().reshape(3, -1)[2], env.observe("player_2")["observation"])


def test_the_window_shows_the_picture(name):
    env = pettingzoo_env(name, render_mode="human")
    env.reset(seed=0)
    assert np.array_equal(
        pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), env.game.picture()
    )
    env.close()
    assert not pygame.display.get_init()


@pytest.mark.slow
@settings(max_examples=20)
@given(st.tuples(st.just("machbox"), machbox.any_rules()) | st.tuples(st.just("rabbit"), rabbit.any_rules()))
def test_every_frame_of_a_game_has_one_shape(case):
    game = rally_env.new_game(**{"game": case[0]} | case[1])
    first, later = game.picture(), played(game, limit=120).picture()
    assert (first.shape, first.dtype) == (later.shape, np.uint8)
    assert not np.array_equal(first, later)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (machbox.table(machbox.racer(0, 9)), machbox.table(machbox.racer(0, 9, sand=1))),
        (machbox.table(machbox.racer(0, 9, "turn")), machbox.table(machbox.racer(0, 9, "drift"))),
        tuple(
            machbox.table(machbox.racer(0, 9), traffic=[machbox.car(kind, 2, 20)])
            for kind in ("crossing_left", "crossing_right")
        ),
        tuple(
            rabbit.lake() | {"last_bridge": {"seat": 1, "plank": 2, "span": [[7, 0], [16, 0]], "held": held}}
            for held in (True, False)
        ),
    ],
)
def test_what_matters_shows(one, other):
    assert not np.array_equal(set_up(one).picture(), set_up(other).picture())


@pytest.mark.slow_after_first
def test_a_picture_needs_no_screen_and_a_game_needs_no_pygame(name):
    code = f"import sys, rally_env; game = rally_env.new_game({name!r})\n"
    code += "print('pygame' in sys.modules, game.picture().ndim)"
    assert python(code, SDL_VIDEODRIVER="none such", PYGAME_HIDE_SUPPORT_PROMPT=1) == "False 3"
