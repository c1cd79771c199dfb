"""Rabbit Rally, by Sylvain Ménager: bridging a lake by judging lengths by eye."""

from rally_env.engine import Continuous, Engine
from rally_env.games.rabbit.actions import action_names, continuous_move
from rally_env.games.rabbit.checks import blank
from rally_env.games.rabbit.freehand import play_freehand
from rally_env.games.rabbit.kernels import KERNELS
from rally_env.games.rabbit.layout import layout
from rally_env.games.rabbit.narration import narrate
from rally_env.games.rabbit.options import Options
from rally_env.games.rabbit.position import handiwork, write_position
from rally_env.games.rabbit.reading import read_position
from rally_env.games.rabbit.render import render_text
from rally_env.games.rabbit.schema import RabbitPosition
from rally_env.games.rabbit.view import RabbitView

ENGINE = Engine(
    name="rabbit",
    version=0,
    options=Options,
    action_names=action_names,
    layout=layout,
    blank=blank,
    kernels=KERNELS,
    worst_reward=lambda players: -1,
    read_position=read_position,
    write_position=write_position,
    view=RabbitView,
    position_model=RabbitPosition,
    render_text=render_text,
    narrate=narrate,
    play_freehand=play_freehand,
    continuous=Continuous(3, continuous_move),
    is_open_table=True,
    handiwork=handiwork,
)
