import pytest

import rally_env
from rally_env import InvalidGame
from rally_env.authoring import Model, record
from rally_env.core.kernels import Rules
from rally_env.games.machbox.options import Options
from rally_env.games.machbox.state import STATE


@pytest.mark.slow_after_first
def test_the_built_in_games_keep_the_shared_invariants(version):
    rally_env.check_game(version, games=2, players=3, max_rounds=6)


@pytest.mark.parametrize(
    ("parts", "complaint"),
    [
        ({"name": "My Game"}, "name: should be lower-case"),
        ({"name": "mine_v1"}, "with no version"),
        ({"name": "machbox"}, "machbox_v0 is built in"),
        ({"version": -1}, "version"),
        ({"state": record([("row", "i1")])}, "state_record"),
        ({"options": Model}, "players"),
    ],
)
def test_a_malformed_game_is_refused(parts, complaint):
    machbox = rally_env.variant("machbox")
    sound = {
        "name": "mine",
        "state": STATE,
        "options": Options,
        "action_names": ["go"],
        "layout": machbox.layout,
    }
    with pytest.raises(InvalidGame, match=complaint):
        rally_env.register_game(**sound | Rules._asdict(machbox.engine.kernels.rules) | parts)
    assert "mine" not in rally_env.GAMES
