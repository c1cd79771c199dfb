import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from rally_env import RallyError
from rally_env.support import checks
from rally_env.support.file_kinds import Kind
from rally_env.support.files import appending, check_writable, read_text, write_atomically, write_together
from rally_env.support.outputs import check_outputs, sparing_inputs
from rally_env.support.text import printable
from tests.helpers import DATA

posix = pytest.mark.skipif(os.name == "nt", reason="needs links, pipes and /dev")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "f").write_text("a = 1\n# größer\n", encoding=encoding, newline=newline)
    assert read_text(tmp_path / "f") == "a = 1\n# größer\n"


def test_other_text_is_refused_with_its_line(tmp_path):
    (tmp_path / "f").write_text("a = 1\n# größer\n", encoding="cp1252")
    with pytest.raises(RallyError, match="line 2: this is not UTF-8"):
        read_text(tmp_path / "f")


@posix
@pytest.mark.parametrize("exists", [False, True])
def test_a_link_is_written_through_and_the_mode_stays(tmp_path, exists):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to(target)
    if exists:
        target.touch(0o600)
    check_writable(link)
    write_atomically(link, "new")
    assert (link.is_symlink(), target.read_text()) == (True, "new")
    assert not exists or target.stat().st_mode & 0o777 == 0o600


@posix
def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    check_writable(pipe)
    with ThreadPoolExecutor() as pool:
        heard = pool.submit(pipe.read_text)
        write_atomically(pipe, "words")
    assert (heard.result(), pipe.is_fifo()) == ("words", True)


@posix
def test_standard_output_keeps_what_it_holds_when_it_is_a_file(tmp_path):
    code = "import pathlib, rally_env.support.files as f; print(2)\n"
    code += "f.write_atomically(pathlib.Path('/dev/stdout'), '3')"
    (log := tmp_path / "log").write_text("1\n")
    with log.open("a") as out:
        subprocess.run([sys.executable, "-c", code], stdout=out, check=True)
    assert log.read_text() == "1\n2\n3"


@posix
@pytest.mark.parametrize("name", [".", "file/under", "loop", "x" * 300])
def test_a_path_that_cannot_be_written_is_found_out_before(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(RallyError, match="cannot write"):
        check_writable(tmp_path / name)


def test_a_name_of_the_greatest_length_is_written(tmp_path):
    write_atomically(tmp_path / ("x" * 255), "words")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["words"]


@pytest.mark.parametrize(
    ("name", "kind"),
    {
        "log_1.jsonl": Kind.LOG,
        "transcripts_1.jsonl": Kind.TRANSCRIPTS,
        "ladder_1.json": Kind.LADDER,
        "rabbit_replay_1.json": Kind.REPLAY,
        "chats_1.jsonl": Kind.CHATS,
        "raw_bot_1.onnx": Kind.NETWORK,
        "run_1/bot.safetensors": Kind.NETWORK,
        "run_1/trainer.pt": Kind.ARCHIVE,
        "run_1/curve.csv": Kind.RUN,
        "run_1/versions.json": Kind.RUN,
        "run_1/config.toml": Kind.CONFIG,
        "dataset_1/data/metadata.json": Kind.DATASET,
        "dataset_1/data/0/part-0.arrow": Kind.DATASET,
        "arena_report_1.json": Kind.JSON,
    }.items(),
)
def test_games_and_results_are_replaced_only_by_their_own_kind(tmp_path, name, kind):
    (file := tmp_path / "any name").write_bytes(content := (DATA / "formats" / name).read_bytes())
    check_writable(file, kind=kind)
    write_atomically(file, content)
    with pytest.raises(RallyError, match=f"any name .* in the way: it holds {kind.words}"):
        check_writable(file, kind=Kind.HTML)
    with pytest.raises(RallyError, match="in the way"):
        write_atomically(file, "words")
    assert file.read_bytes() == content


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_that_an_editor_has_saved_is_still_a_log(encoding):
    assert Kind.of((DATA / "formats/log_1.jsonl").read_text().encode(encoding)) is Kind.LOG


def test_an_output_has_one_writer_and_its_lock_leaves_nothing_behind(tmp_path):
    @sparing_inputs()
    def claim(name):
        check_outputs(tmp_path / name)

    with ThreadPoolExecutor() as other:
        with sparing_inputs():
            check_outputs(tmp_path / "new/a")
            other.submit(claim, "new/b").result()
            with pytest.raises(RallyError, match=r"another command is writing to .*a"):
                other.submit(claim, "new/../new/a").result()
        other.submit(claim, "new/a").result()
    assert list(tmp_path.iterdir()) == []


@posix
def test_a_full_disk_leaves_whole_records_and_the_old_file(tmp_path):
    import resource

    (tmp_path / "old").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with appending(tmp_path / "lines") as append, appending(tmp_path / "none"):
        append("whole\n")
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
        try:
            with pytest.raises(RallyError, match=r"cannot write .*lines: File too large"):
                append("cut short\n")
            with pytest.raises(RallyError, match=r"cannot write .*old: File too large"):
                write_atomically(tmp_path / "old", "more than fits")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        append("next\n")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "lines": "whole\nnext\n",
        "old": "old",
    }


@posix
def test_an_output_has_standard_output_to_itself():
    code = """
import os, pathlib
from rally_env.support import files, outputs
with outputs.sparing_inputs():
    outputs.check_outputs(path := pathlib.Path("/dev/stdout"))
    print("a bot"), os.system("echo its child")
    with files.appending(path) as append:
        append("one ")
    files.write_atomically(path, "two")
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (ended.stdout, sorted(ended.stderr.splitlines())) == ("one two", ["a bot", "its child"])


def test_what_a_terminal_would_obey_is_spelt_out():
    assert printable("é 車\x1b[2J\r\n\x9b\u202e\ud800") == r"é 車\x1b[2J\r\n\x9b\u202e\ud800"


@pytest.mark.parametrize("has_moved", [False, True])
@pytest.mark.parametrize("stop_at", range(5))
def test_a_set_of_files_is_never_part_old_and_part_new(tmp_path, monkeypatch, stop_at, has_moved):
    """What is there after each rename is what a kill would leave. Ctrl-C comes at one of the renames."""
    paths = first, _, last = [tmp_path / name for name in ("first", "added", "last")]
    write_together({first: "old", last: "old"})
    replace, renames = Path.replace, itertools.count()

    def watched(source, destination):
        is_stopped = next(renames) == stop_at
        if has_moved or not is_stopped:
            replace(source, destination)
        there = [path for path in paths if path.exists()]
        assert len({path.read_text() for path in there}) <= 1
        assert not there or first in there
        assert last not in there or there == paths or last.read_text() == "old"
        if is_stopped:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", watched)
    with pytest.raises(KeyboardInterrupt):
        write_together(dict.fromkeys(paths, "new"))
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {first: "old", last: "old"}
    write_together(dict.fromkeys(paths, "new"))
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(paths, "new")


def test_no_file_of_a_set_is_replaced_if_one_cannot_be_written(tmp_path):
    (file := tmp_path / "file").write_text("old")
    with pytest.raises(RallyError, match="cannot write"):
        write_together({file: "new", file / "under": "new"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


GB = 2**30


@pytest.mark.parametrize(
    ("own", "caps"),
    [
        ("0::/", {"memory.max": GB}),
        ("0::/job/step", {"job/memory.max": GB, "job/step/memory.max": "max", "other/memory.max": 1}),
        ("4:memory:/docker/a:b\n0::/", {"memory/memory.limit_in_bytes": GB}),
        ("4:memory:/job", {"memory/memory.limit_in_bytes": 2**63, "memory/job/memory.limit_in_bytes": GB}),
    ],
    ids=["container v2", "batch job v2", "container v1", "batch job v1"],
)
def test_a_cgroups_cap_is_a_limit_on_memory(tmp_path, monkeypatch, own, caps):
    monkeypatch.setattr(checks, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(checks, "_CGROUP_MOUNT", tmp_path)
    assert checks.memory_limit() == psutil.virtual_memory().total
    write_together({tmp_path / name: f"{text}\n" for name, text in {"own": own, **caps}.items()})
    checks.check_memory("a little", GB // 2)
    with pytest.raises(RallyError, match=r"a lot would need 1\.5 GB"):
        checks.check_memory("a lot", GB * 3 // 2)
