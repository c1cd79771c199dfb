import json

import pytest
from PIL import Image

import rally_env
from rally_env import InvalidReplay, Replay
from tests.env.machbox.tables import racer, table
from tests.env.rabbit.tables import lake
from tests.helpers import played, set_up

RULES = {
    "machbox": {"players": 3, "length": 20},
    "rabbit": {"players": 3, "risk": True, "random_obstacles": 4},
}


@pytest.fixture
def recorded(tmp_path):
    Replay.of(played(rally_env.new_game("machbox", length=12)), ["a", "b"]).save(tmp_path / "r.json")
    return tmp_path / "r.json"


@pytest.mark.parametrize("seed", range(3))
def test_a_game_replays_exactly_and_every_move_has_words(name, seed, tmp_path):
    game = played(rally_env.new_game(name, seed, **RULES[name]), seed)
    Replay.of(game).save(tmp_path / "r.json")
    replay = Replay.load(tmp_path / "r.json")
    assert replay.game().position() == game.position()
    assert sum(line.startswith("  ") for line in replay.narrate()) == len(game.moves)


def test_so_does_one_from_a_position_a_batch_or_freehand_moves():
    batch = rally_env.Batch("machbox", 3)
    for _ in range(30):
        batch.step(batch.random_actions())
    for game in (
        batch.game(2),
        set_up(table(racer(0, 3, "steal"))),
        set_up(lake(eye=0.1), "stone:15:2", "place:7:66.6"),
    ):
        played(game, limit=80)
        assert Replay.of(game).game().position() == game.position()


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda data: data.update(version=2), "version 2; this release reads 1"),
        (lambda data: data.pop("format"), "not a replay"),
        (lambda data: data.update(mvoes=data.pop("moves")), "did you mean 'moves'"),
        (lambda data: data["moves"].insert(4, "fly"), "move 5: there is no action 'fly'"),
        (lambda data: data["moves"].insert(2, "lane:0"), "move 3: 'lane:0' is not legal"),
        (lambda data: data["moves"].insert(0, "end_turn"), "move 1: .* not what was recorded"),
        (lambda data: data.update(moves=data["moves"][:7]), "move 8: is missing"),
        (lambda data: data["start"]["racers"][0].update(lane=9), r"start: racers\[0\].lane"),
    ],
)
def test_a_damaged_replay_is_refused_with_the_cause(recorded, damage, complaint):
    damage(data := json.loads(recorded.read_text()))
    recorded.write_text(json.dumps(data))
    with pytest.raises(InvalidReplay, match=complaint):
        Replay.load(recorded)


def test_a_truncated_or_oversized_one_is_refused(recorded):
    recorded.write_text(recorded.read_text()[:-40])
    with pytest.raises(InvalidReplay, match="damaged JSON"):
        Replay.load(recorded)
    recorded.write_text(" " * 2**24)
    with pytest.raises(rally_env.RallyError, match="larger than the limit"):
        Replay.load(recorded)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_reads_as_an_editor_saves_it(recorded, tmp_path, encoding):
    data = json.loads(recorded.read_text())
    data["moves"], data["start"]["game"] = [move.upper() for move in data["moves"]], "Machbox_v1"
    (tmp_path / "é r.json").write_text(json.dumps(data, indent=1), encoding=encoding, newline="\r\n")
    assert Replay.load(tmp_path / "é r.json").game().position() == Replay.load(recorded).game().position()


def test_the_command_narrates_or_draws(rally, tmp_path):
    game = set_up(
        table(racer(0, 46, "nitro_3", "turn"), racer(1, 47)),
        "play:turn:right",
        "forward",
        "play:nitro_3",
        "distance:3",
    )
    Replay.of(game, ["me", "you"]).save("r.json")
    words = rally("replay", "r.json")[1]
    assert "turns right and hits seat 1" in words
    assert "boosts to lane 0, row 50, and wins" in words
    assert rally("replay", "r.json", "--gif", "out/r.gif")[0] == 0
    with Image.open(tmp_path / "out/r.gif") as gif:
        assert gif.n_frames == 5
