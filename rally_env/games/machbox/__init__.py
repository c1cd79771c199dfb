"""Machbox Rally, by Marcin Dudek: a card-driven car race with hidden hands."""

from functools import partial

from rally_env.core.engine import Encoding, PositionFormat
from rally_env.core.parts import Encodings, Presentation, Serving
from rally_env.core.registration import register_game
from rally_env.core.relative import LOCAL, RELATIVE, Relative
from rally_env.games.machbox import local, relative, relative_layout
from rally_env.games.machbox.actions import action_names
from rally_env.games.machbox.explanation import explain
from rally_env.games.machbox.layout import layout, widened
from rally_env.games.machbox.legal import mark_legal
from rally_env.games.machbox.narration import EVENTS
from rally_env.games.machbox.observation import observe
from rally_env.games.machbox.options import Options, OptionsV1
from rally_env.games.machbox.position import for_spectators, is_mid_turn, write_position
from rally_env.games.machbox.raw import observe_planes, observe_raw, planes_layout, raw_layout
from rally_env.games.machbox.reading import read_position
from rally_env.games.machbox.render import render_text
from rally_env.games.machbox.resampling import resample
from rally_env.games.machbox.rules import deal, longest_turn, play, progress, reward
from rally_env.games.machbox.schema import MachboxPosition, MachboxPositionV1
from rally_env.games.machbox.state import STATE, set_options
from rally_env.games.machbox.view import MachboxView
from rally_env.rendering.display import drawn_by

_register = partial(
    register_game,
    "machbox",
    state=STATE,
    action_names=action_names,
    layout=layout,
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    progress=progress,
    resample=resample,
    set_options=set_options,
    reward_range=lambda options: (-1 / (options.players - 1), 1),
    is_zero_sum=True,
    pays_by_place=True,
    max_turn_length=longest_turn,
    encodings=Encodings(
        observations={
            LOCAL: Encoding(partial(widened, local.LAYOUT), local.observe, RELATIVE),
            "raw": Encoding(raw_layout, observe_raw),
            "planes": Encoding(planes_layout, observe_planes),
            RELATIVE: Encoding(partial(widened, relative_layout.LAYOUT), relative.observe, RELATIVE),
        },
        relative=Relative(relative_layout.LAYOUT, relative_layout.NAMES, relative.observe, relative.renumber),
    ),
    presentation=Presentation(
        title="Machbox Rally",
        explain=explain,
        render_text=render_text,
        events=EVENTS,
        draw=drawn_by(f"{__name__}.picture"),
        averages={"cards_held": ("cards_held", "turns_ended")},
    ),
)
_positions = partial(
    PositionFormat, read=read_position, write=write_position, view=MachboxView, for_spectators=for_spectators
)
_serving = partial(Serving, is_mid_turn=is_mid_turn)

ENGINE = _register(0, options=Options, serving=_serving(positions=_positions(MachboxPosition)))
ENGINE_V1 = _register(
    1,
    options=OptionsV1,
    serving=_serving(positions=_positions(MachboxPositionV1), house_rules={"recovery": True}),
)
