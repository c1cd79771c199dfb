"""The earlier versions of logs, ladders, and the reports and cards that `as_html` and the like take."""

import contextlib
from typing import Any

from rally_agents.bots.credentials import redacted
from rally_env import RallyError
from rally_env.core.registry import find_engine
from rally_env.core.replay import Forfeit
from rally_env.support.stored import StoredFormat

_BY_PLACE: dict[str, Any] = {"measure": "place", "openings": 0}
"""Version 1 judged every game by place, and varied no openings."""


def _log_with_openings(line: dict[str, Any]) -> dict[str, Any]:
    """Version 1 also noted no bot's files, kept passwords, and paid -1 for any forfeit. It may have no id."""
    line = {"match_id": None} | line | {"opening": 0}
    with contextlib.suppress(KeyError, TypeError, RallyError):  # the line's own check says what is damaged
        line["players"] = list(map(redacted, line["players"]))
        if match := line.get("match"):
            bots = list(map(redacted, match["bots"]))
            line["match"] = match | {"bots": bots, "varies_openings": False, "files": {}}
        if line["forfeit"]:
            forfeit = Forfeit.read(line["forfeit"])
            line["forfeit"] = forfeit.model_dump() | {"detail": redacted(forfeit.detail)}
            line["rewards"] = forfeit.rewards(find_engine(line["game"]).variant(line["rules"]))
    return line


def _ladder_with_files(ladder: dict[str, Any]) -> dict[str, Any]:
    """Version 1 also knew a bot by its fingerprint alone, kept passwords, and took 0 for a missing seed."""
    added = _BY_PLACE | {"is_seeded": ladder.get("seed") != 0}
    with contextlib.suppress(KeyError, TypeError):  # the ladder's own check says what is damaged
        added["bots"] = [
            bot | {key: redacted(bot[key]) for key in ("name", "source")} | {"files": {}, "probe": None}
            for bot in ladder["bots"]
        ]
    return ladder | added


def _match_with_measure(report: dict[str, Any]) -> dict[str, Any]:
    """Version 1 also gained keys from release to release, and kept passwords."""
    bots = [
        {"walkovers": 0, "style": {}, "usage": {}}
        | bot
        | {"score": bot["win_rate"], "score_low": bot["low"], "score_high": bot["high"]}
        | {key: bot[key] and redacted(bot[key]) for key in ("name", "first_foul")}
        for bot in report["bots"]
    ]
    sources = list(map(redacted, report.get("sources", [bot["name"] for bot in bots])))
    cells = [[cell and {"p_value": None} | cell for cell in row] for row in report["pairwise"]]
    added = _BY_PLACE | {"repeats": 0, "sealed": False, "failure": None, "even_within": 0.02}
    return added | report | {"bots": bots, "sources": sources, "pairwise": cells}


def _ladder_with_measure(report: dict[str, Any]) -> dict[str, Any]:
    bots = [bot | {"name": redacted(bot["name"])} for bot in report["bots"]]
    added: dict[str, Any] = _BY_PLACE | {"unlinked": [], "sealed": False, "outdated": None}
    return added | report | {"bots": bots, "anchor": redacted(report["anchor"])}


def _card_with_score(card: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no score, fingerprint or version, told only how many games were lost by a foul, and kept
    passwords."""
    added = {"sealed": False, "first_foul": None, "walkovers": 0}
    rows = [
        row | {"refused": redacted(row["refused"])} if "refused" in row else added | row
        for row in card["trials"]
    ]
    unknown = dict.fromkeys(("score", "score_low", "score_high", "fingerprint", "version", "failure"))
    name, games = redacted(card["bot"]), min((row["games"] for row in rows if "games" in row), default=0)
    return unknown | card | {"bot": name, "source": name, "games": games, "trials": rows}


def upgraded_card(card: dict[str, Any]) -> dict[str, Any]:
    """Version 1 did not say its version."""
    return CARD.upgraded({CARD.version_key: 1} | card)


LOG = StoredFormat("log of the arena", "log_version", migrations=(_log_with_openings,))
LADDER = StoredFormat("ladder", "version", "rally-ladder", (_ladder_with_files,))
MATCH_REPORT = StoredFormat("report of the arena", "format_version", migrations=(_match_with_measure,))
LADDER_REPORT = StoredFormat("report of a ladder", "version", migrations=(_ladder_with_measure,))
CARD = StoredFormat("score card", "format_version", migrations=(_card_with_score,))
COMPARISON = StoredFormat("comparison", "format_version", migrations=(lambda report: _BY_PLACE | report,))
