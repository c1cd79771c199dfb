"""Rabbit Rally, by Sylvain Ménager: bridging a lake by judging lengths by eye."""

from rally_env.core.engine import Continuous, Encoding, Engine, PositionFormat
from rally_env.core.game import Game
from rally_env.core.parts import Encodings, Presentation, Serving
from rally_env.core.registration import register_game
from rally_env.core.relative import LOCAL, RELATIVE, Relative
from rally_env.games.rabbit import local, relative
from rally_env.games.rabbit.actions import NAMES, action_names, continuous_move, continuous_numbers
from rally_env.games.rabbit.checks import set_checked_options
from rally_env.games.rabbit.explanation import explain
from rally_env.games.rabbit.layout import layout
from rally_env.games.rabbit.narration import EVENTS
from rally_env.games.rabbit.observation import observe
from rally_env.games.rabbit.options import Options
from rally_env.games.rabbit.position import for_spectators, turn_outcome, write_position
from rally_env.games.rabbit.raw import observe_raw, raw_layout
from rally_env.games.rabbit.reading import read_position
from rally_env.games.rabbit.render import render_text
from rally_env.games.rabbit.rules import deal, mark_legal, play, progress, reward
from rally_env.games.rabbit.schema import RabbitPosition
from rally_env.games.rabbit.state import STATE
from rally_env.games.rabbit.unnumbered import play_unnumbered
from rally_env.games.rabbit.view import RabbitView
from rally_env.rendering.display import drawn_by

_OBSTACLES = {"obstacles": [{"circle": [40, 30, 2]}], "random_obstacles": 1}


def _warm_up() -> None:
    game = Game.read(ENGINE, {"game": ENGINE.id, "rules": _OBSTACLES, "rabbits": [{"at": "start"}] * 2}, 0)
    for move in ("stone:-12:0", "place:0:50"):
        game.why_not(move)
        _ = game.play(move).events


ENGINE: Engine = register_game(
    "rabbit",
    0,
    state=STATE,
    options=Options,
    action_names=action_names,
    layout=layout,
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    progress=progress,
    set_options=set_checked_options,
    reward_range=(-1, 1),
    is_zero_sum=True,
    pays_by_place=True,
    max_turn_length=2,
    encodings=Encodings(
        observations={
            LOCAL: Encoding(lambda options: local.LAYOUT, local.observe, RELATIVE),
            "raw": Encoding(raw_layout, observe_raw),
        },
        relative=Relative(relative.LAYOUT, NAMES, relative.observe, relative.renumber),
        continuous=Continuous(3, continuous_move, continuous_numbers),
        play_unnumbered=play_unnumbered,
    ),
    presentation=Presentation(
        title="Rabbit Rally",
        explain=explain,
        render_text=render_text,
        events=EVENTS,
        draw=drawn_by(f"{__name__}.picture"),
        averages={"mean_aim": ("aim_total", "aims")},
    ),
    serving=Serving(
        positions=PositionFormat(RabbitPosition, read_position, write_position, RabbitView, for_spectators),
        is_open_table=True,
        turn_outcome=turn_outcome,
        is_mid_turn=lambda view: "heading" in view,
        warm_up=_warm_up,
    ),
)
