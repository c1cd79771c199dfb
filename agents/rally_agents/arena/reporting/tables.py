"""A report or a ladder as tables of text, for the terminal and the page."""

import math
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rally_agents.arena.scoring.statistics import CONFIDENCE
from rally_agents.arena.scoring.tally import Report
from rally_env.support.text import printable

SCORES = {"place": "win rate", "reward": "scaled reward"}
"""What a score is under each measure."""
NONE = "–"
"""In a cell that has no figure."""


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    def in_parts(self, most: int) -> list["Table"]:
        """Split it into tables with at most so many columns beside the first, which each of them has."""
        columns = range(1, len(self.header))
        parts = np.array_split(columns, math.ceil(len(columns) / most) or 1)
        return [
            Table(
                f"Continued from column {self.header[part[0]]}" if number else self.title,
                [self.header[column] for column in (0, *part)],
                [[row[column] for column in (0, *part)] for row in self.rows],
            )
            for number, part in enumerate(parts)
        ]


def ranked(report: Report) -> Report:
    """Return the report with its bots sorted by rating and numbered from 1."""
    order = sorted(range(len(report["bots"])), key=lambda bot: -report["bots"][bot]["rating"])
    lists = {
        key: [report[key][bot] for bot in order]
        for key in ("bots", "sources", "seconds_a_move")
        if key in report
    }
    pairwise = [[report["pairwise"][row][column] for column in order] for row in order]
    return report | lists | {"pairwise": pairwise, "first_number": 1}


def standings(report: Report) -> Table:
    reward_style = _reward_style(report)
    rows = [
        [
            label,
            interval(".1%", bot["win_rate"], bot["low"], bot["high"]),
            interval(reward_style, bot["mean_reward"], bot["reward_low"], bot["reward_high"]),
            interval("+.0f", bot["rating"], bot["rating_low"], bot["rating_high"]),
            format(seconds * 1000, ",.0f" if seconds >= 0.1 else ".3g" if seconds >= 1e-5 else ".4f"),
        ]
        for label, bot, seconds in zip(_labels(report), report["bots"], report["seconds_a_move"], strict=True)
    ]
    title = f"{report['game']}: {report['games']:,} games on {report['deals']:,} deals, with 95% intervals"
    return Table(title, ["bot", "win rate", "mean reward", "rating", "ms a move"], rows)


def _reward_style(report: Report) -> str:
    """Rewards of a few units are shown as gains and losses, and larger ones as points."""
    if max(abs(bot["mean_reward"]) for bot in report["bots"]) >= 10:
        return ",.2f"
    return "+.3f" if report["measure"] == "reward" else "+.2f"


def ladder(report: Report) -> Table:
    has_steps = any(bot["steps"] for bot in report["bots"])
    counts = ["games", "forfeits", *["steps"] * has_steps]
    rows = [
        [
            label,
            interval("+.0f", bot["rating"], bot["rating_low"], bot["rating_high"]),
            *(NONE if bot[key] is None else f"{bot[key]:,}" for key in counts),
        ]
        for label, bot in zip(_labels(report), report["bots"], strict=True)
    ]
    title = f"{report['ladder']}: {report['games']:,} games of {report['game']}, with 95% intervals"
    return Table(title, ["bot", "rating", *counts], rows)


def ladder_headlines(report: Report) -> list[str]:
    """Say what a reader must know before the ratings."""
    bots = report["bots"]
    changed = (bot["name"] for bot in bots if bot["changed"])
    return [
        *[f"These ratings may mislead, since {report['outdated']}."] * bool(report["outdated"]),
        *(f"{forfeited(bot['name'], bot['forfeits'], bot['games'])}." for bot in bots if bot["forfeits"]),
        *(f"{name} has changed or is gone. Its rating is that of the bot as it was." for name in changed),
        *(
            f"No games link {name} to {report['anchor']}, so their ratings cannot be compared."
            for name in report["unlinked"]
        ),
    ]


def ladder_notes(report: Report) -> list[str]:
    has_steps = {bool(bot["steps"]) for bot in report["bots"]}
    return [
        f"Ratings are on the Elo scale, with 0 at {report['anchor']}. Seed: {report['seed']}.",
        *["Only a run's checkpoint has a count of its decisions of training."] * (has_steps == {True, False}),
        *["Commands and URLs played on secret deals."] * report["sealed"],
        *evidence_notes(report),
    ]


def forfeited(name: str, forfeits: int, games: int) -> str:
    return f"{name} forfeited {'all' if forfeits == games else f'{forfeits:,}'} of its {games:,} games"


def evidence_notes(report: Report) -> list[str]:
    """Say what the bots are judged by, and whether the openings were varied."""
    measures = {
        "place": "Judged by place: by who finishes ahead.",
        "reward": "Judged by the reward, and not by games won, since the game pays for more than the place.",
    }
    openings = (
        f"The game has no chance, so the deals are drawn from {report['openings']:,} varied openings, "
        "each played from every seat."
        if report["openings"] > 1
        else "The game has no chance, and has only one opening here."
    )
    return [measures[report["measure"]], *[openings] * bool(report["openings"])]


def score_in_words(report: Report, rival: str) -> str:
    """Describe how the first bot did against a rival, by the game's measure."""
    bot, is_by_place = report["bots"][0], report["measure"] == "place"
    keys = ("win_rate", "low", "high") if is_by_place else ("mean_reward", "reward_low", "reward_high")
    mean, low, high = (format(bot[key], ".1%" if is_by_place else _reward_style(report)) for key in keys)
    games = f"{report['games']:,} games, seats rotated" + ", openings varied" * (report["openings"] > 1)
    title = "Win rate" if is_by_place else "Mean reward"
    words = f"{title} against {printable(rival)}: {mean} (95% interval {low} to {high}; {games})"
    if is_by_place:
        return words
    theirs = fmean(each["mean_reward"] for each in report["bots"][1:])
    wins = interval(".1%", bot["win_rate"], bot["low"], bot["high"])
    return f"{words}. The rival's is {theirs:{_reward_style(report)}}. Win rate: {wins}"


def head_to_head(report: Report) -> Table:
    titles = {
        "place": "How often the row finishes ahead of the column",
        "reward": "The row's share of the rewards against the column, where 50% is even",
    }
    return _pairs(report, titles[report["measure"]], lambda cell: f"{cell['rate']:.1%}")


def p_values(report: Report) -> Table:
    title = "The p-value that a pair is even, corrected for the number of pairs"
    return _pairs(report, title, lambda cell: _p_value(cell["p_value"]))


def style(report: Report) -> Table:
    """Tabulate each bot's manner of play. The table has no rows if the game counts nothing."""
    names = list(report["bots"][0]["style"])
    rows = [
        [label, *(NONE if bot["style"][name] is None else f"{bot['style'][name]:.2f}" for name in names)]
        for label, bot in zip(_labels(report), report["bots"], strict=True)
    ]
    return Table(
        "Manner of play, as means", ["bot", *(name.replace("_", " ") for name in names)], rows * bool(names)
    )


def judged(report: Report) -> Table:
    """What the judge thought of each bot's moves. It has no rows if the match had no judge."""
    styles = {"cost": ".2%", "blunders": ".1%", "agreement": ".1%"}
    rows = [
        [
            label,
            f"{row['decisions']:,}",
            *(
                interval(style, row[name], row[f"{name}_low"], row[f"{name}_high"])
                for name, style in styles.items()
            ),
        ]
        for label, bot in zip(_labels(report), report["bots"], strict=True)
        if (row := bot.get("judged")) and row["decisions"]
    ]
    title = f"The decisions as {report.get('judge')} judges them, with 95% intervals"
    return Table(title, ["bot", "decisions", "mean cost", "blunders", "agreement"], rows)


def _pairs(report: Report, title: str, text: Callable[[dict[str, float]], str]) -> Table:
    labels = _labels(report)
    rows = [
        [label, *(text(cell) if cell else "" if row == column else NONE for column, cell in enumerate(cells))]
        for row, (label, cells) in enumerate(zip(labels, report["pairwise"], strict=True))
    ]
    title += f" ({NONE} where no game compares the two)" * any(NONE in row for row in rows)
    return Table(title, ["bot", *(label.partition(" ")[0] for label in labels)], rows)


def _labels(report: Report) -> list[str]:
    return [
        f"{number} {bot['name']}" for number, bot in enumerate(report["bots"], report.get("first_number", 0))
    ]


def _p_value(value: float) -> str:
    return f"{value:.3f}" if value >= 0.001 else "<0.001"


def headlines(report: Report) -> list[str]:
    """Say what a reader must know before the tables: an early end, forfeits, and which of two is stronger."""
    lines = ["Interrupted: these are the games finished so far."] * report["interrupted"]
    for bot in report["bots"]:
        if causes := ", ".join(f"{cause} {count:,}" for cause, count in bot["forfeits"].items() if count):
            count = forfeited(bot["name"], sum(bot["forfeits"].values()), bot["games"])
            lines.append(f"{count} ({causes}). The first: {bot['first_foul']}")
    if any(bot["walkovers"] for bot in report["bots"]):
        lines.append("A rival's forfeit counts in a bot's win rate and reward, but not in its rating.")
    if len(report["bots"]) == 2 and (verdict := _verdict(report)):
        lines.append(verdict)
    return lines


def notes(report: Report) -> list[str]:
    seats = "; ".join(interval(".1%", *seat.values()) for seat in report["seats"])
    lines = [
        f"Ratings are on the Elo scale, with 0 at {report['anchor'] or 'the mean'}. {_seed(report)}",
        *evidence_notes(report),
        f"Wins by seat: {seats}.",
        f"Rounds a game: {interval('.1f', *report['rounds'].values())}. Cut off: {report['cut_off']:,}.",
    ]
    if report["repeats"]:
        lines.append(f"{report['repeats']:,} games only repeated earlier ones, and are no further evidence.")
    for bot in report["bots"]:
        if spent := ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in bot["usage"].items()):
            lines.append(f"Usage by {bot['name']}: {spent}.")
    if report["replays"]:
        lines.append(f"Replays kept: {len(report['replays'])}, the first as {report['replays'][0]}.")
    return lines


def _seed(report: Report) -> str:
    if report["seed"] is None:
        return "The seed stays secret, since the match is unfinished or has been extended."
    return (
        f"To repeat it: --sealed --seed {report['seed']}" if report["sealed"] else f"Seed: {report['seed']}."
    )


def _verdict(report: Report) -> str:
    """Say which of two bots is stronger, by the test that stopped the match or else by the p-value."""
    (first, second), pair = (bot["name"] for bot in report["bots"]), report["pairwise"][0][1]
    words = []
    if report["verdict"]:
        margin = format(report["even_within"], ".0%" if report["measure"] == "place" else "#.2g")
        margin += " of reward" * (report["measure"] == "reward")
        verdicts = {
            "first": f"Decided: {first} is stronger.",
            "second": f"Decided: {second} is stronger.",
            "even": f"Decided: they are even, to within {margin}.",
            "undecided": "Undecided after these games.",
        }
        words.append(verdicts[report["verdict"]])
    if pair and pair["p_value"] is not None:
        ahead, behind = (first, second) if pair["rate"] > 0.5 else (second, first)
        if not words:
            is_clear = pair["p_value"] < 1 - CONFIDENCE
            words.append(f"{ahead} beat {behind}." if is_clear else "These games do not tell the two apart.")
        words.append(f"The p-value that the two are even: {_p_value(pair['p_value'])}.")
    return " ".join(words)


def interval(style: str, mean: float, low: float, high: float) -> str:
    return f"{mean:{style}} ({low:{style}} to {high:{style}})"
