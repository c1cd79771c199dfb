"""The manual's examples run, its generated tables are current, and its links lead somewhere."""

import json
import re
import runpy
import tomllib
from itertools import chain

import pytest

import rally_env
from rally_agents.config import Config
from rally_env.core.registry import BUILT_IN
from tests.helpers import ROOT, check_recorded
from tests.layout_tables import TABLE, table
from tests.walks import WALKS

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted({*ROOT.glob("docs/*.md")} - {*WALKS})]
each_page = pytest.mark.parametrize("page", PAGES + WALKS, ids=lambda page: page.stem)


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL)


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem
)
def test_the_python_examples_run(page, tmp_path, monkeypatch, capsys):
    """One that begins with a file's name is saved under it, and not run."""
    monkeypatch.chdir(tmp_path)
    for number, code in enumerate(blocks(page, "python")):
        named = re.match(r"# (\w+\.py)\n", code)
        (file := tmp_path / (named[1] if named else f"example{number}.py")).write_text(code, encoding="utf-8")
        if not named:
            runpy.run_path(str(file))
            assert capsys.readouterr().out or "print" not in code


def test_the_toml_and_json_examples_are_read():
    recipes = [Config.read(tomllib.loads(code)) for page in PAGES for code in blocks(page, "toml")]
    games = [rally_env.from_position(json.loads(code)) for page in PAGES for code in blocks(page, "json")]
    assert recipes
    assert {game.variant.engine.name for game in games} == set(BUILT_IN)


def test_the_layout_tables_are_generated_from_the_code(name):
    page = ROOT / "docs" / f"{name}.md"
    kinds = {head: re.findall(r"\w+", head) for head in TABLE.findall(text(page))}
    assert sorted(chain(*kinds.values())) == sorted(rally_env.variant(name).engine.observations)
    check_recorded(page, TABLE.sub(lambda old: table(name, kinds[old[1]]), text(page)))


def test_the_changelog_and_the_citation_have_the_version():
    assert f"\n## {rally_env.__version__}\n" in text(ROOT / "CHANGELOG.md")
    assert f"\nversion: {rally_env.__version__}\n" in text(ROOT / "CITATION.cff")


@each_page
def test_links_lead_somewhere(page):
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", text(page))):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@each_page
def test_its_lines_are_short_enough_to_read_unrendered(page):
    """A table's row cannot be wrapped, so it may be longer."""
    lines = text(page).splitlines()
    assert [line for line in lines if len(line) > (150 if line.startswith("|") else 110)] == []


def test_the_table_of_sb3s_names_has_only_real_keys():
    keys = re.findall(r"`(ppo|network|report|league)\.(\w+)", text(ROOT / "docs/terms.md"))
    assert len(keys) > 15
    assert all(hasattr(getattr(Config(), table), key) for table, key in keys)


@pytest.mark.parametrize(
    ("command", "extras"),
    [
        ("rally train machbox", ["train"]),
        ("rally arena machbox ppo greedy", []),
        ("rally serve --bot mine=mine.zip", ["serve", "train"]),
        ("rally replay game.json --gif=game.gif", ["render"]),
        ("rally arena rabbit mine=llm:small,at_once=2 greedy", ["openai"]),
        ("rally export machbox --format js", ["export", "js"]),
        ("rally export machbox --format web", ["export", "js"]),
        ("rally collect rabbit ppo --out data", ["minari"]),
        ("rally compare a b --figure=a.pdf", ["figures"]),
        ("pytest", ["dev"]),
    ],
)
def test_the_readmes_script_installs_only_what_a_command_needs(command, extras):
    assert runpy.run_path(str(ROOT / "scripts/run.py"))["extras_for"](command.split()) == extras
