"""A report as one page that needs no other file."""

import json
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from itertools import cycle
from typing import Any

from rally_agents.arena.reporting.charts import COLOURS, Axis, band_chart, interval_chart
from rally_agents.arena.reporting.reports import page
from rally_agents.arena.scoring.tally import Report
from rally_agents.playtest.findings import description_of, span_of
from rally_agents.playtest.learning import EARLY
from rally_agents.playtest.measures import label_of, shown
from rally_agents.playtest.report import REPORT
from rally_agents.playtest.self_play import CLEAR_LEAD
from rally_agents.playtest.variety import STRAYING
from rally_env import Replay

_MOST_TURNS = 200
"""Of a longer replay, the page has the boards of only the last so many turns."""
_PERCENTS = {level: f"{level:.0%}" for level in (0, 0.25, 0.5, 0.75, 1)}
_SECTIONS = {
    "Seats": (
        ("wins", "reward", "ties", "cut_off"),
        "Each seat's share of the wins when a bot plays itself. Seats count from 0. Seats that tie share "
        "the win, as they do in a game that is cut off level.",
    ),
    "Length and choices": (
        ("rounds", "choices", "options"),
        "A round is a turn for each seat. A choice is a decision with more than one legal action.",
    ),
    "Skill and luck": (
        ("against", "reward_against"),
        "The bot holds each seat in turn, and its rival all others. The nearer to an even share, the more is "
        f"luck. Its earlier self had about {EARLY:.0%} of its training.",
    ),
    "The lead": (
        ("lead_changes", "comebacks"),
        f"A seat leads while its win chance is {100 * CLEAR_LEAD:.0f} points above every other's. A comeback "
        "is a win from a chance below half of an even share. The chances are fitted to how the games ended.",
    ),
    "What each action is worth, in points of win rate": (
        ("worth",),
        "What a bot loses against its usual self if it never takes the action by choice. It is not trained "
        "anew for that, so a player who planned for the ban might lose less.",
    ),
    "What each action is worth, in reward": (("reward_worth",), "The same, in the game's own points."),
    "How often each action is taken": (("taken",), "Of the turns in which it was one of a seat's choices."),
    "The game's own counts": (("count", "average"), "For each seat in a game, unless it is an average."),
}


def as_html(report: Report) -> str:
    report = REPORT.upgraded(report)
    charts = {"The lead": _winner_chart(report)}
    sections = [_table(report, title, *each) + charts.get(title, "") for title, each in _SECTIONS.items()]
    return page(
        *(f"<h2>{escape(each['heading'])}</h2>{_list(each['sentences'])}" for each in report["findings"]),
        f"<h2>How this was measured</h2>{_list(list(_method(report)))}",
        *sections,
        "<h2>Each variant, with games to look at</h2>",
        *(_variant(report, variant) for variant in report["variants"]),
        f"<script>{_asset('page.js')}</script>",
        title=f"Playtest of {report['title']}",
        style=_asset("page.css"),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _list(sentences: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(each)}</li>' for each in sentences)}</ul>"


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _method(report: Report) -> Iterator[str]:
    variants, played = report["variants"], f"{report['games']:,} games of self-play, on the same deals"
    if trained := [count for variant in variants for count in variant["trained"]]:
        runs = max(len(variant["trained"]) for variant in variants)
        mean = float(f"{sum(trained) / len(trained):.2g}")
        yield f"Each variant had {runs} bots, each trained on about {mean:,.0f} decisions, and {played}."
        yield "The 95% intervals allow for the luck of the games and of training. Better players may differ."
    elif report["bot"]:
        yield f"In each variant {report['bot']} played {played}."
        yield "The 95% intervals are for that one bot, which may suit one variant better than another."
    else:
        yield f"No seat ever has a choice, so no bot was trained. Each variant had {played}."
    if not all(variant["has_chance"] for variant in variants):
        yield f"The game has no chance, so a network varies up to about {STRAYING:.0%} of its moves."
    if len(variants) > 1:
        yield (
            "▲ and ▼ mark clear differences from the first variant. The risk that any mark here is only "
            "noise is about 5% at most. An unmarked difference may be real, but too small to tell."
        )


def _table(report: Report, title: str, names: tuple[str, ...], note: str) -> str:
    """A row for each measure, and a column for each variant."""
    variants = report["variants"]
    figures = {key: each for variant in reversed(variants) for key, each in variant["measures"].items()}
    keys = [key for name in names for key in figures if key.partition("/")[0] == name]
    if not keys:
        return ""
    if names[0].endswith(("worth", "taken")):
        keys.sort(key=lambda key: -figures[key]["mean"])
    marks = {(each["variant"], each["measure"]): each["change"] for each in report["differences"]}
    header = "".join(
        f'<th style="border-color: {colour}">{escape(variant["name"]).replace(", ", "<br>")}</th>'
        for variant, colour in zip(variants, cycle(COLOURS))
    )
    rows = "".join(
        f"<tr><td>{escape(label_of(key))}</td>"
        + "".join(
            _cell(key, each["measures"].get(key), marks.get((n, key))) for n, each in enumerate(variants)
        )
        + "</tr>\n"
        for key in keys
    )
    look = f'class="pairs figures" style="--variants: {len(variants)}"'
    table = f"<div><table {look}><tr><th></th>{header}</tr>\n{rows}</table></div>"
    return f"<h2>{escape(title)}</h2>{_note(note)}{table}"


def _cell(key: str, figure: dict[str, float] | None, change: float | None) -> str:
    if figure is None:
        return "<td>–</td>"
    mark, look = ("", "") if change is None else ("▲ " if change > 0 else "▼ ", ' class="differs"')
    return f"<td{look}>{mark}{shown(key, figure['mean'])}<small>{span_of(key, figure)}</small></td>"


def _winner_chart(report: Report) -> str:
    curves = {
        variant["name"]: [
            (float(key.partition("/")[2]), each["mean"], each["low"], each["high"])
            for key, each in variant["measures"].items()
            if key.startswith("winner_chance/")
        ]
        for variant in report["variants"]
    }
    if not any(curves.values()):
        return ""
    note = _note("The chance of the seat that went on to win. The later it rises, the more open the game.")
    return note + band_chart(
        curves,
        "The winner's chance",
        Axis("share of the game played", _PERCENTS),
        Axis("win chance", _PERCENTS),
    )


def _variant(report: Report, variant: dict[str, Any]) -> str:
    name, scale, unit = (
        ("reward_worth/", 1, "reward")
        if report["measure"] == "reward"
        else ("worth/", 100, "points of win rate")
    )
    bars = [
        (label_of(key), scale * each["mean"], scale * each["low"], scale * each["high"])
        for key, each in variant["measures"].items()
        if key.startswith(name)
    ]
    bars.sort(key=lambda bar: -bar[1])
    parts = [
        f"<summary>{escape(variant['name'])}</summary>",
        _list(description_of(variant, report["measure"])),
        f"<h3>What each action is worth</h3>{interval_chart(bars, 'Worth', unit)}" if bars else "",
        *map(_replay, variant["replays"]),
        _note(f"Rules: {json.dumps(variant['rules'])}"),
    ]
    return f"<details{' open' * (variant is report['variants'][0])}>{''.join(parts)}</details>"


def _replay(entry: dict[str, Any]) -> str:
    """The win chances over the game, and a board for each turn, of which page.js shows one."""
    chances = entry["win_chances"]
    last = max(len(chances) - 1, 1)
    curves = {
        f"Seat {seat}": [(turn, *[row[seat]] * 3) for turn, row in enumerate(chances)]
        for seat in range(len(chances[0]))
    }
    across = Axis("turns played", {turn: str(turn) for turn in (0, last // 2, last)})
    frames = [
        f'<li data-share="{turn / last:.4f}"><pre>{escape(board)}</pre><p>{escape(words)}</p></li>'
        for turn, (board, words) in enumerate(_turns(Replay.read(entry["replay"])))
    ][-_MOST_TURNS:]
    slider = f'<input type="range" max="{len(frames) - 1}" value="0" aria-label="Turn">'
    chart = band_chart(curves, "Win chances", across, Axis("win chance", _PERCENTS))
    title = f"<summary>{escape(entry['title'])}</summary>"
    return f'<details class="replay">{title}{chart}{slider}<ol>{"".join(frames)}</ol></details>'


def _turns(replay: Replay) -> Iterator[tuple[str, str]]:
    """The board at the start of each turn, with what its mover then did; and the board at the end."""
    game, moves = replay.game().rewound(), iter(replay.moves)
    while len(game.moves) < len(replay.moves):
        board, turn, words = game.render(), (game.turn, game.to_move), list[str]()
        while (game.turn, game.to_move) == turn and (move := next(moves, None)):
            words.append(game.play(move).words)
        yield board, f"Seat {turn[1]} {'; '.join(words)}".removesuffix("!") + "."
    yield game.render(), f"Rewards: {', '.join(f'{reward:.3g}' for reward in game.rewards)}."
