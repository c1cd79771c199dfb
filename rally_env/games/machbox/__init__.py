"""Machbox Rally, by Marcin Dudek: a card-driven car race with hidden hands."""

from rally_env.engine import Engine
from rally_env.games.machbox.actions import action_names
from rally_env.games.machbox.kernels import KERNELS
from rally_env.games.machbox.layout import layout
from rally_env.games.machbox.narration import narrate
from rally_env.games.machbox.options import Options
from rally_env.games.machbox.position import write_position
from rally_env.games.machbox.reading import read_position
from rally_env.games.machbox.render import render_text
from rally_env.games.machbox.schema import MachboxPosition
from rally_env.games.machbox.state import blank
from rally_env.games.machbox.view import MachboxView

ENGINE = Engine(
    name="machbox",
    version=0,
    options=Options,
    action_names=action_names,
    layout=layout,
    blank=blank,
    kernels=KERNELS,
    worst_reward=lambda players: -1 / (players - 1),
    read_position=read_position,
    write_position=write_position,
    view=MachboxView,
    position_model=MachboxPosition,
    render_text=render_text,
    narrate=narrate,
)
