"""A study's folder. It keeps each part as soon as that is played, so a study that was stopped goes on."""

import json
from pathlib import Path
from typing import Any

from rally_agents.arena import as_json
from rally_agents.arena.scoring.tally import Report
from rally_agents.bots.networks.botfile import SUFFIXES, suffix_for, write_bot_file
from rally_agents.playtest.study import Part, Played
from rally_env import RallyError, Replay
from rally_env.support.files import has_keys, parse_json, read_text, write_atomically, write_together
from rally_env.support.outputs import check_outputs, check_unread
from rally_env.support.stored import StoredFormat

STUDY = StoredFormat("playtest", "format_version", "rally-study")
PART = StoredFormat("part of a playtest", "format_version", "rally-study-part")
_SERIES = "parts/variant-*.json", "replays/variant-*.json", *(f"bots/variant-*{each}" for each in SUFFIXES)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._study, self._report, self.page = (
            path / name for name in ("study.json", "report.json", "index.html")
        )
        check_outputs(self._study, self._report, self.page)

    def claim(self, description: dict[str, Any], overwrite: bool, must_resume: bool) -> None:
        """Take the folder for a study. It may hold parts of the same one, or with `overwrite` of any."""
        ours = json.loads(json.dumps({"format": STUDY.tag, "format_version": STUDY.version} | description))
        products = [self._report, self.page, *(file for each in _SERIES for file in self.path.glob(each))]
        if not has_keys(self._study, "format", "format_version", "variants"):
            if others := [file for file in (self._study, *products) if file.exists()]:
                raise RallyError(
                    f"{others[0]} is in the way, and is of no study: move it, or pass another --out"
                )
            if must_resume:
                raise RallyError(f"there is no study to resume in {self.path}")
        elif overwrite:
            check_unread(*products)
            for file in products:
                file.unlink(missing_ok=True)
        else:
            theirs = _read(self._study, STUDY)
            if changed := [key for key in ours if ours[key] != theirs.get(key)]:
                raise RallyError(
                    f"{self.path} holds a study that differs in its {changed[0].replace('_', ' ')}: "
                    "pass --overwrite to replace it, or another --out"
                )
        write_atomically(self._study, json.dumps(ours) + "\n")

    def results_of(self, part: Part) -> dict[str, Any] | None:
        return _read(file, PART) if (file := self._file_of(part)).exists() else None

    def keep(self, part: Part, played: Played) -> None:
        if played.bot:
            name = f"variant-{part.subject + 1}-run-{part.run + 1}{suffix_for(played.bot.network)}"
            write_bot_file(self.path / "bots" / name, played.bot)
        content = {"format": PART.tag, "format_version": PART.version} | played.results
        write_atomically(self._file_of(part), json.dumps(content) + "\n")

    def publish(self, report: Report, page: str) -> None:
        """Write the report, its page, and its replays as files that `rally replay` takes."""
        replays = {
            self.path / f"replays/variant-{index}-{number}.json": Replay.read(
                each["replay"]
            ).model_dump_json()
            for index, variant in enumerate(report["variants"], start=1)
            for number, each in enumerate(variant["replays"], start=1)
        }
        write_together({self._report: as_json(report), **replays, self.page: page})

    def _file_of(self, part: Part) -> Path:
        return self.path / "parts" / f"{part.name}.json"


def _read(file: Path, stored: StoredFormat) -> dict[str, Any]:
    try:
        return stored.upgraded(parse_json(read_text(file)))
    except RallyError as error:
        raise RallyError(f"{file}: {error}") from None
