"""Files as each format version stored them. They are never rewritten: every release must read them."""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.arena import Ladder, as_csv, as_html, replay_from_log, run_arena
from rally_agents.config import read_config
from rally_agents.training import resume
from rally_env import Replay
from tests.env.machbox.tables import car, racer, table
from tests.helpers import DATA, played

FORMATS = DATA / "formats"


def stored(file):
    return json.loads((FORMATS / file).read_text(encoding="utf-8"))


def test_positions_and_views(version):
    kept = stored(f"{version}_positions.json")
    game = rally_env.from_position(kept["whole"])
    assert (game.position(), game.legal_actions()) == (kept["whole"], kept["legal"])
    for form in ("whole", "view"):
        assert rally_env.observe(kept[form])[0].tolist() == pytest.approx(kept["observation"], abs=1e-5)


def test_a_replay(name):
    assert (
        Replay.load(FORMATS / f"{name}_replay_1.json").game().rewards
        == stored("expected.json")[f"{name}_rewards"]
    )


def test_a_replay_under_recovery():
    replay = Replay.load(FORMATS / "machbox_v1_replay_1.json")
    assert any(racer.get("recovering") for game in replay.games() for racer in game.position()["racers"])
    assert replay.game().is_over


def check_pickled_games(name):
    """Each game and batch of a pickle goes on as it did in the release that wrote it."""
    kept, expected = pickle.loads((FORMATS / f"{name}.pkl").read_bytes()), stored(f"{name}.json")
    assert [game.moves for game in kept["games"]] == expected["moves"]
    for game, position in zip(kept["games"], expected["games"], strict=True):
        for _ in range(20):
            if not game.is_over:
                game.play(game.legal_actions()[-1])
        assert game.position() == position
        assert all(outcome.words for outcome in game.history())
        assert Replay.of(game).game().position() == position
    for batch, positions in zip(kept["batches"], expected["batches"], strict=True):
        assert batch.final_observations.shape[:2] == batch.progress(final=True).shape
        for _ in range(20):
            batch.step(batch.random_actions())
        for twin in (batch, pickle.loads(pickle.dumps(batch))):
            assert [twin.game(slot).position() for slot in range(len(twin))] == positions


@pytest.mark.parametrize("release", ["0_1", "0_2", "0_3"])
def test_pickled_games_and_batches(release):
    check_pickled_games(f"games_and_batches_{release}")


class Stub:
    """Stands in for a part of an environment or a bot, whose pickles are no stored format."""

    def __init__(self, *arguments):
        pass

    @property
    def unwrapped(self):
        return self


class GamesOnly(pickle.Unpickler):
    def find_class(self, module, name):
        is_adapter = module in ("rally_env.aec", "rally_env.spaces", "rally_env.display") or name == "raw_env"
        return Stub if is_adapter or module.startswith("rally_agents") else super().find_class(module, name)


def games_in(file):
    return GamesOnly(io.BytesIO((FORMATS / file).read_bytes())).load()


def test_the_games_among_the_pickles_of_the_first_release():
    kept = games_in("pickles_0_1.pkl")
    for game in (kept["game"], kept["batch"].game(0), kept["aec"].game, kept["gymnasium"].unwrapped.game):
        assert game.variant.engine.id == "machbox_v0"
    assert played(kept["game"]).position() == kept["end"]
    kept["batch"].step(kept["batch"].random_actions())
    assert kept["batch"].observations.tolist() == kept["observations"]


def test_the_games_among_the_pickles_of_the_second_release():
    kept = games_in("pickles_0_2.pkl")
    assert kept["replay"].game().position() == kept["game"].position()
    assert kept["view"].legal_actions() == kept["game"].legal_actions()
    assert np.array_equal(kept["batch"].observations, kept["batch"].observe())
    kept["batch"].step(kept["batch"].random_actions())
    for game in (kept["game"], kept["rabbit"], kept["aec"].game, kept["batch"].game(0)):
        assert Replay.of(played(game)).game().position() == game.position()


def test_a_pickle_of_a_later_format_is_refused():
    game = rally_env.new_game("machbox")
    with pytest.raises(rally_env.RallyError, match="a pickled game of format version 99"):
        game.__setstate__(game.__getstate__() | {"format_version": 99})


def test_a_bot_file():
    bot, kept = load_bot(FORMATS / "run_1/bot.safetensors"), stored("rabbit_v0_positions.json")
    observation, mask = rally_env.observe(kept["view"])
    assert bot.probabilities(observation[None], mask[None])[0] == pytest.approx(
        stored("expected.json")["probabilities"], abs=1e-5
    )


def test_a_run_on_the_relative_encoding(tmp_path):
    """Its bot's answers also pin the encoding itself, on which such files depend."""
    run, kept = shutil.copytree(FORMATS / "relative_run_1", tmp_path / "run"), stored("relative_run_1.json")
    for view, chances in zip(kept["views"], kept["probabilities"], strict=True):
        assert load_bot(run).analyse(view).probabilities == pytest.approx(chances, abs=1e-5)
    assert resume(run, steps=3000, quiet=True).config.actions == "relative"


def test_a_run_with_memory_and_a_teacher(tmp_path):
    run, kept = shutil.copytree(FORMATS / "memory_run_1", tmp_path / "run"), stored("memory_run_1.json")
    game, bot = rally_env.new_game("rabbit", seed=kept["seed"]), load_bot(run)
    for move in kept["moves"]:
        game.play(move)
    assert bot.state_after(game).tolist() == pytest.approx(kept["state"], abs=1e-5)
    chances = bot.given(kept["state"]).analyse(game.position()).probabilities
    assert chances == pytest.approx(kept["probabilities"], abs=1e-5)
    assert resume(run, steps=1000, quiet=True).config.network.memory == "lstm"


def test_a_run(tmp_path):
    run = shutil.copytree(FORMATS / "run_1", tmp_path / "run")
    model = resume(run, steps=read_config(run / "config.toml").steps + 100, quiet=True)
    assert (model.updates, len(model.league.pool.past)) == (stored("expected.json")["updates"] + 1, 1)


def test_a_run_that_names_no_version_goes_on_as_the_first(rally):
    run = shutil.copytree(FORMATS / "machbox_run_1", "run")
    assert 'game = "machbox"' in Path(run, "config.toml").read_text()
    assert rally("train", "machbox_v1", "--out", run, "--resume", "--steps", 9000)[0] == 2
    assert rally("train", "machbox", "--out", run, "--resume", "--steps", 9000)[0] == 0
    assert load_bot(run).game == read_config(Path(run, "config.toml")).game == "machbox_v0"


def test_a_position_as_a_person_writes_it_is_the_clean_one():
    hand = "nitro_3", "nitro_2", "police", "turn_left", "sand"
    clean = table(racer(0, 9, *hand), traffic=[car("oncoming", 2, 20)], rules={"max_rounds": 5000})
    typed = table(
        racer(0, 9.0, "A", "10", "Joker", " Turn_Left", 5), traffic=[car("Oncoming", "2", 20)], game="MACHBOX"
    )
    for count in (5e3, "5e3", "5_000", "5,000"):
        assert (
            rally_env.from_position(typed | {"rules": {"max_rounds": count}}).position()
            == rally_env.from_position(clean).position()
        )


@pytest.mark.parametrize("file", ["raw_bot_1.onnx", "raw_bot_1.safetensors"])
def test_a_bot_file_with_another_observation(file):
    analysis = load_bot(FORMATS / file).analyse(stored("rabbit_v0_positions.json")["view"])
    assert analysis.probabilities == pytest.approx(stored("raw_bot_1.json"), abs=1e-5)


def test_a_run_resumes_under_the_recipe_that_began_it_though_defaults_have_changed(rally):
    run = shutil.copytree(FORMATS / "machbox_run_1", "run")
    Path("c.toml").write_text(
        f"steps = 9000\n[ppo]\ngames = {read_config(Path(run, 'config.toml')).ppo.games}"
    )
    assert rally("train", "machbox", "--out", run, "--resume", "--config", "c.toml")[0] == 0


def test_a_replay_with_a_forfeit():
    assert Replay.load(FORMATS / "forfeit_replay_1.json").rewards() == [1, -1]


def test_a_report_of_the_first_release_is_still_drawn():
    report = stored("arena_report_1.json")
    assert all(bot["name"] in as_html(report) and bot["name"] in as_csv(report) for bot in report["bots"])


def test_a_log(tmp_path):
    log = shutil.copy(FORMATS / "log_1.jsonl", tmp_path)
    assert replay_from_log(log, 3).game().is_over
    assert run_arena("machbox_v1", ["greedy", "random"], 6, log=log, resume=True)["games"] == 6
    assert Path(log).read_text().startswith((FORMATS / "log_1.jsonl").read_text())
    assert Path(log).read_text().count("\n") == 6


def test_a_log_whose_lines_name_their_match(tmp_path):
    log = shutil.copy(FORMATS / "log_1_with_match_id.jsonl", tmp_path)
    assert run_arena("rabbit_v0", ["greedy", "random"], 4, log=log, resume=True)["games"] == 4
    ids = [json.loads(line)["match_id"] for line in Path(log).read_text().splitlines()]
    assert ids == ids[:1] * 4


def test_a_ladder(tmp_path):
    shutil.copytree(FORMATS / "run_1", tmp_path / "run_1")
    ladder = Ladder(shutil.copy(FORMATS / "ladder_1.json", tmp_path))
    assert [(round(bot["rating"]), bot["changed"]) for bot in ladder.report()["bots"]] == [
        (0, False),
        (-650, False),
        (-1170, False),
    ]
    assert ladder.add(["solver"]) == 60
