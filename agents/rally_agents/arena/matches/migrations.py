"""The earlier versions of a log's lines."""

from typing import Any

from rally_agents.bots.credentials import redacted
from rally_env.support.stored import StoredFormat


def _add_openings_and_files(line: dict[str, Any]) -> dict[str, Any]:
    """Version 1 varied no openings, noted no bot's files and kept passwords. At first it had no id."""
    line = {"match_id": None} | _without_secrets(line, "players") | {"opening": 0}
    if isinstance(forfeit := line.get("forfeit"), dict):
        line["forfeit"] = _without_secrets(forfeit, "detail")
    if isinstance(match := line.get("match"), dict):
        line["match"] = _without_secrets(match, "bots") | {"varies_openings": False, "files": {}}
    return line


def _without_secrets(data: dict[str, Any], key: str) -> dict[str, Any]:
    def cleaned(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(cleaned, value))
        return redacted(value) if isinstance(value, str) else value

    return data | {key: cleaned(data[key])} if key in data else data


LOG = StoredFormat("log of the arena", "log_version", migrations=(_add_openings_and_files,))
