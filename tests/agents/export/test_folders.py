"""An export replaces an earlier one of any release, and nothing else."""

import json
import zipfile

import pytest

import rally_env
from rally_agents.export.javascript import export_js, package
from rally_agents.export.web import export_web
from rally_env import RallyError
from rally_env.support.files import sole_writer
from tests.helpers import ROOT

STORED = ROOT / "tests/data/formats"


@pytest.fixture(autouse=True)
def _without_compiling(monkeypatch):
    monkeypatch.setattr(package, "rules_module", lambda engine: engine.id.encode())


def as_js(game, folder):
    export_js("random", rally_env.variant(game), folder)


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("stored", "inner"), [("js_export_1_unlisted", ""), ("web_export_1", "bot"), ("js_export_2", "")]
)
def test_a_package_of_any_version_is_replaced_by_one_game_after_another(tmp_path, stored, inner):
    zipfile.ZipFile(STORED / f"{stored}.zip").extractall(tmp_path)
    (notes := tmp_path / inner / "rules/notes.js").write_text("mine")
    for game in ("machbox", "rabbit", "machbox"):
        as_js(game, notes.parent.parent)
        assert (tmp_path / inner / "rules.wasm").read_text().startswith(game)
    listed = json.loads((tmp_path / inner / "rally.json").read_text())["files"]
    assert (notes.read_text(), "rules/notes.js" in listed) == ("mine", False)


def test_a_stored_page_is_replaced(tmp_path):
    zipfile.ZipFile(STORED / "web_export_1.zip").extractall(tmp_path)
    export_web("machbox", tmp_path, ["random"])
    assert "machbox" in (tmp_path / "page/boards.js").read_text()
    assert "boards.css" in (tmp_path / "index.html").read_text()


def test_a_package_of_a_later_release_is_left_alone(tmp_path):
    later = json.dumps({"format": "rally-js", "version": 99, "game": "rabbit_v0", "records": {}, "files": []})
    (tmp_path / "rally.json").write_text(later)
    with pytest.raises(RallyError, match="version 99"):
        as_js("rabbit", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == [later]


@pytest.mark.slow
def test_a_page_has_one_writer(tmp_path):
    with sole_writer(tmp_path / "index.html"), pytest.raises(RallyError, match="another command is writing"):
        export_web("rabbit", tmp_path, ["random"])
    assert list(tmp_path.iterdir()) == []
