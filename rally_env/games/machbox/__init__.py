"""Machbox Rally, by Marcin Dudek: a card-driven car race with hidden hands."""

from rally_env.engine import Engine
from rally_env.games.machbox.actions import action_names
from rally_env.games.machbox.kernels import KERNELS
from rally_env.games.machbox.layout import layout
from rally_env.games.machbox.options import Options
from rally_env.games.machbox.position import write_position
from rally_env.games.machbox.reading import observe_position, read_position
from rally_env.games.machbox.render import render_text
from rally_env.games.machbox.state import blank

ENGINE = Engine(
    name="machbox",
    version=0,
    options=Options,
    action_names=action_names,
    layout=layout,
    blank=blank,
    kernels=KERNELS,
    read_position=read_position,
    write_position=write_position,
    observe_position=observe_position,
    render_text=render_text,
)
