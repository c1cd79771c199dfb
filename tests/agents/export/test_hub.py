"""Sharing a bot on the Hugging Face Hub, against a mock of it on loopback."""

import hashlib
import http.server
import json
import shutil
import threading
from pathlib import Path

import pytest
from huggingface_hub import ModelCard, constants

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import Ladder, as_html, run_arena, run_suite
from rally_agents.bots import hub as hub_module
from rally_agents.bots.identity import fingerprint
from rally_agents.bots.networks.shipped import shipped_files
from rally_agents.config import Config
from tests.agents.training import test_stages
from tests.helpers import DATA

FIRST, SECOND = "a1" * 20, "b2" * 20
RUN = DATA / "formats/run_2"


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves `ann/racer`, whose commits are the folders of those names in the working directory."""

    def do_HEAD(self):
        _, user, repo, _, revision, file = (*self.path.split("/"), *[""] * 6)[:6]
        commit = self.server.branches.get(revision, revision)
        self.server.asked.append(file)
        found = {"Repo": (user, repo) == ("ann", "racer"), "Revision": Path(commit).is_dir()}
        found["Entry"] = Path(commit, file).is_file()
        missing = next((what for what, is_there in found.items() if not is_there), None)
        content = b"" if missing else Path(commit, file).read_bytes()
        self.send_response(404 if missing else 200)
        headers = {"X-Error-Code": f"{missing}NotFound"} if missing else {"X-Repo-Commit": commit}
        for key, value in (headers | {"ETag": hashlib.sha1(content).hexdigest()}).items():
            self.send_header(key, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.branches, server.asked, url = {"main": FIRST}, [], f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        for commit in (FIRST, SECOND):
            Path(commit).mkdir()
        shutil.copy(RUN / "bot.safetensors", FIRST)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
    hub_module.downloaded.cache_clear()


def test_a_bot_is_fetched_alone_and_then_plays_offline(hub, monkeypatch):
    bot = load_bot("hf://ann/racer")
    assert fingerprint(bot, bot.trained_for) == fingerprint(load_bot(RUN), bot.trained_for)
    assert {file for file in hub.asked if file} == {"bot.safetensors"}
    hub_module.downloaded.cache_clear()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert load_bot("hf://ann/racer,temperature=1").temperature == 1
    with pytest.raises(BotError, match="cannot be reached, and this bot is not in its cache"):
        load_bot("hf://ann/other")


def test_it_is_recorded_with_its_commit(hub):
    from rally_agents.training.planning import plan_run

    variant, name = load_bot(RUN).trained_for, f"hf://ann/racer@{FIRST}"
    report = run_arena(variant, ["mine=hf://ann/racer@main,temperature=1", "hf://ann/racer"], 2)
    assert report["sources"] == [f"{name},temperature=1", name]
    config = {"game": variant.engine.id, "rules": variant.rules, "start_from": "hf://ann/racer"}
    planned = plan_run(
        Config.read(config | {"league": {"opponents": ["x=hf://ann/racer,temperature=1"]}})
    ).config
    assert (planned.start_from, planned.league.opponents) == (name, (f"x={name},temperature=1",))

    Ladder("ladder.json", games=2).add(["hf://ann/racer", "random"])
    hub.branches["main"] = SECOND
    hub_module.downloaded.cache_clear()
    assert Ladder("ladder.json").add(["greedy"]) == 4


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hf://racer", "should be written hf://user/repo"),
        ("hf://ann/other", "there is no such repository"),
        ("hf://ann/racer@v9", "there is no revision v9"),
        (f"hf://ann/racer@{SECOND}", "it holds no bot.safetensors or bot.onnx"),
    ],
)
def test_a_wrong_name_is_explained(hub, name, cause):
    with pytest.raises(BotError, match=cause):
        load_bot(name)


def test_a_card_records_the_commit_behind_a_label(hub):
    shutil.copy(shipped_files()["rabbit_ppo_obstacles"], Path(FIRST, "bot.safetensors"))
    card = run_suite("rabbit", "mine=hf://ann/racer", 2)
    assert (card["bot"], card["source"]) == ("mine", f"hf://ann/racer@{FIRST}")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "arena rabbit search,guide=BOT,nodes=128 greedy --games 2 --json out",
        "ladder out add BOT greedy --games 2",
        "collect rabbit BOT --games 2 --out data",
        "export rabbit BOT --format hub --games 2 --out again",
    ],
)
def test_the_commands_take_one_and_record_its_commit(hub, rally, command):
    shutil.copy(shipped_files()["rabbit_ppo_obstacles"], Path(FIRST, "bot.safetensors"))
    status, _, err = rally(*command.replace("BOT", "hf://ann/racer").split())
    assert status == 0, err
    record = next(filter(Path.exists, map(Path, ("out", "data/data/metadata.json"))), None)
    assert f"hf://ann/racer@{FIRST}" in record.read_text() if record else Path("again/README.md").exists()


def test_a_pickle_under_a_bot_files_name_is_not_opened(hub):
    shutil.copy(RUN / "trainer.pt", Path(SECOND, "bot.safetensors"))  # torch writes a .zip, as SB3 does
    with pytest.raises(BotError, match="is not a bot file"):
        load_bot(f"hf://ann/racer@{SECOND}")


def test_a_request_to_the_server_cannot_name_one(hub):
    from rally_agents.serving.service import Service

    with pytest.raises(BotError, match="there is no 'hf://ann/racer'"):
        Service().player(rally_env.variant("machbox"), "hf://ann/racer")
    assert not hub.asked


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "files"),
    [
        (["rabbit", "easy"], []),
        (
            ["tests.zoo.games:Nim", DATA / "formats/pettingzoo_bot_2.safetensors", "--rule", "space=nested"],
            [],
        ),
        (["machbox", RUN, "--config", RUN / "config.toml"], ["recipe.toml"]),
    ],
    ids=["shipped", "pettingzoo", "run"],
)
def test_an_export_is_a_repository_that_loads(hub, rally, words, files):
    for _ in range(2):
        status, _, err = rally("export", *words, "--format", "hub", "--out", SECOND, "--games", 8)
        assert status == 0, err
    assert sorted(file.name for file in Path(SECOND).iterdir()) == [
        "README.md",
        "bot.safetensors",
        "card.json",
        *files,
    ]
    bot, own = load_bot(f"hf://ann/racer@{SECOND}"), load_bot(words[1], words[0])
    assert fingerprint(bot, own.trained_for) == fingerprint(own, own.trained_for)
    data, card = (
        ModelCard.load(Path(SECOND, "README.md")).data,
        json.loads(Path(SECOND, "card.json").read_text()),
    )
    assert (data.library_name, data.pipeline_tag) == ("rally-env", "reinforcement-learning")
    first, (score, result, *_) = card["trials"][0], data.eval_results
    assert result.metric_value == pytest.approx(first[result.metric_type], abs=1e-4)
    assert (score.metric_type, score.metric_value) == ("score", round(card["score"], 4))
    assert data.fingerprint == card["fingerprint"] == fingerprint(bot, own.trained_for)
    assert data.library_version == card["version"] == rally_env.__version__
    text = Path(SECOND, "README.md").read_text()
    assert all(words in text for words in (f"Score: {card['score']:.1%}", f"`{card['fingerprint']}`"))
    assert card["fingerprint"] in as_html(card)


@pytest.mark.slow
def test_the_card_is_of_the_version_that_is_exported_and_its_name_stays_text(hub, rally):
    assert rally("export", "machbox_v0", "easy", "--format", "hub", "--out", "<b>*", "--games", 2)[0] == 0
    model = ModelCard.load(Path("<b>*", "README.md"))
    assert model.data.eval_results[0].dataset_name == "machbox_v0 suite 1 (not the standard run)"
    assert (model.data.model_name, model.text.split()[:2]) == ("<b>*", ["#", "&lt;b&gt;\\*"])


@pytest.mark.slow
def test_a_model_card_that_was_edited_is_not_replaced(rally):
    command = "export", "rabbit", "easy", "--format", "hub", "--out", "mine", "--games", 2
    assert rally(*command)[0] == 0
    Path("mine/README.md").write_text("My own words")
    assert "README.md has been edited" in rally(*command)[2]
    assert Path("mine/README.md").read_text() == "My own words"
    Path("mine/README.md").unlink()
    assert rally(*command)[0] == 0


@pytest.mark.slow
def test_the_recipes_of_a_run_with_stages_train_it_again_elsewhere(rally):
    test_stages.write(test_stages.RECIPES)
    assert rally(*test_stages.COMMAND)[0] == 0
    assert rally("export", "rabbit", "run", "--format", "hub", "--out", "mine", "--games", 2)[0] == 0
    assert not any(str(Path.cwd()) in file.read_text() for file in Path("mine").glob("*.toml"))
    shutil.rmtree("recipes")
    shutil.rmtree("run")
    assert rally("train", "rabbit", "--config", "mine/recipe.toml", "--out", "again")[0] == 0
    assert (test_stages.weights("again") == test_stages.weights("mine/bot.safetensors")).all()

    Path("mine/stage_of_my_own.toml").touch()
    assert rally("export", "rabbit", "easy", "--format", "hub", "--out", "mine", "--games", 2)[0] == 0
    assert [file.name for file in Path("mine").glob("*.toml")] == ["stage_of_my_own.toml"]
    assert "recipe.toml" not in json.loads(Path("mine/card.json").read_text())["files"]
