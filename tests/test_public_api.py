"""A program that was written against a release keeps working, and a newcomer can read what to call."""

import inspect
import json
import re

import pytest

import rally_env
from tests.helpers import DATA, ROOT
from tests.public_api import describe, exported, is_ours

BY_PLACE = "POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD"


def breaks(old, new):
    """The calls that the old parameters allowed, and the new ones do not."""
    now = {name: (place, kind, is_required) for place, (name, kind, is_required) in enumerate(new)}
    for place, (name, kind, is_required) in enumerate(old):
        if kind.startswith("VAR") or kind == "POSITIONAL_ONLY":
            is_kept = any(each[1] in (kind, BY_PLACE[1] * (kind in BY_PLACE)) for each in new)
        else:
            is_kept = name in now and now[name][2] <= is_required and now[name][1] != "POSITIONAL_ONLY"
            is_kept = is_kept and (kind not in BY_PLACE or now[name][:2] == (place, kind))
        if not is_kept:
            yield f"{name} is gone, has moved, or is now required"
    for name, kind, is_required in new[len(old) :]:
        if is_required and not kind.startswith("VAR") and name not in (each[0] for each in old):
            yield f"{name} is new and required"


@pytest.mark.parametrize("file", sorted((DATA / "api").glob("*.json")), ids=lambda file: file.stem)
def test_a_releases_names_arguments_flags_and_routes_still_stand(file):
    old, new = json.loads(file.read_text()), describe()
    faults = [f"{name} is gone" for name in old.keys() - new.keys()]
    faults += [
        f"{name}: {fault}"
        for name in old
        if old[name] and new.get(name)
        for fault in breaks(old[name], new[name])
    ]
    assert faults == []


def test_the_check_notices_a_break():
    a, b, optional = ["a", BY_PLACE[1], True], ["b", BY_PLACE[1], True], ["c", BY_PLACE[1], False]
    assert [
        any(breaks([a, b], new))
        for new in ([a, b, optional], [b, a], [a], [a, b, ["c", "KEYWORD_ONLY", True]])
    ] == [False, True, True, True]


def test_public_calls_explain_their_arguments_and_results():
    calls = {name: thing for name, thing in exported().items() if inspect.isfunction(thing)}
    for owner in (rally_env.Game, rally_env.Batch, rally_env.View, rally_env.Replay):
        members = inspect.getmembers(owner, inspect.isroutine)
        calls |= {
            f"{owner.__name__}.{name}": each
            for name, each in members
            if name[0] != "_" and name in vars(owner)
        }
    missing = []
    for name, call in calls.items():
        if not is_ours(call) or re.search(r"\.(games|levels):", name):  # only pickles and configs name these
            continue
        signature, doc = inspect.signature(call), call.__doc__ or ""
        arguments = [each for each in signature.parameters if each != "self"]
        wanted = [f"{each}: " for each in arguments] + ["Returns:"] * bool(
            arguments and signature.return_annotation
        )
        missing += [f"{name} {word}" for word in wanted if word not in doc] + [name] * (not doc)
    assert missing == []


def test_pages_that_the_source_points_to_exist():
    sources = [*ROOT.glob("rally_env/**/*.py"), *ROOT.glob("agents/**/*.py"), *ROOT.glob("examples/*.py")]
    pages = {
        page for file in sources for page in re.findall(r"docs/[\w/-]+\.md", file.read_text(encoding="utf-8"))
    }
    assert pages
    assert [page for page in pages if not (ROOT / page).exists()] == []


def test_the_command_gives_the_version(rally):
    assert rally("--version")[:2] == (0, f"rally-env {rally_env.__version__}\n")
