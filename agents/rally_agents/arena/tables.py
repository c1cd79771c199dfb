"""A report or a score card as tables of text, which the terminal and the page both show."""

from typing import Any, NamedTuple

from rally_agents.arena.statistics import SequentialTest
from rally_agents.arena.tally import Report


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def standings(report: Report) -> Table:
    rows = [
        [
            f"{number} {bot['name']}",
            _interval(".1%", bot["win_rate"], bot["low"], bot["high"]),
            _interval("+.2f", bot["mean_reward"], bot["reward_low"], bot["reward_high"]),
            _interval("+.0f", bot["rating"], bot["rating_low"], bot["rating_high"]),
            f"{seconds * 1000:.3g}" if seconds >= 1e-5 else f"{seconds * 1000:.4f}",
        ]
        for number, (bot, seconds) in enumerate(zip(report["bots"], report["seconds_a_move"], strict=True))
    ]
    title = f"{report['game']}: {report['games']:,} games on {report['deals']:,} deals, with 95% intervals"
    return Table(title, ["bot", "win rate", "mean reward", "rating", "ms a move"], rows)


def head_to_head(report: Report) -> Table:
    rows = [
        [f"{number} {bot['name']}", *("" if cell is None else f"{cell['rate']:.1%}" for cell in cells)]
        for number, (bot, cells) in enumerate(zip(report["bots"], report["pairwise"], strict=True))
    ]
    return Table("How often the row finishes ahead of the column", ["bot", *map(str, range(len(rows)))], rows)


def notes(report: Report) -> list[str]:
    seats = "; ".join(_interval(".1%", *seat.values()) for seat in report["seats"])
    lines = [
        f"Ratings are on the Elo scale, with 0 at {report['anchor'] or 'the mean'}. Seed: {report['seed']}.",
        f"Wins by seat: {seats}.",
        f"Rounds a game: {_interval('.1f', *report['rounds'].values())}. Cut off: {report['cut_off']:,}.",
    ]
    for bot in report["bots"]:
        if causes := ", ".join(f"{cause} {count:,}" for cause, count in bot["forfeits"].items() if count):
            lines.append(f"Forfeits by {bot['name']}: {causes}. The first: {bot['first_foul']}")
    if any(bot.get("walkovers") for bot in report["bots"]):
        lines.append("A rival's forfeit counts in a bot's win rate and reward, but not in its rating.")
    if report["verdict"]:
        lines.append(_verdict(report))
    if report["replays"]:
        lines.append(f"Replays kept: {len(report['replays'])}, the first as {report['replays'][0]}.")
    return lines + ["Interrupted: these are the games finished so far."] * report["interrupted"]


def score_card(card: Report) -> Table:
    title = f"{card['bot']} on {card['suite']}" + " (not the standard run)" * (not card["standard"])
    return Table(
        title,
        ["trial", "result, with 95% interval", "par", "games", "forfeits"],
        list(map(_trial, card["trials"])),
    )


def _trial(row: dict[str, Any]) -> list[str]:
    if "refused" in row:
        return [row["trial"], f"no result: {row['refused']}", "", "", ""]
    if "turns" in row:
        result = f"{_interval('.2f', row['turns'], row['low'], row['high'])} turns, {row['over_bound']:+.1%}"
        par = f"bound {row['bound']:.2f}"
    else:
        result, par = (
            f"wins {_interval('.1%', row['win_rate'], row['low'], row['high'])}",
            f"{row['even']:.0%}",
        )
    return [row["trial"], result, par, f"{row['games']:,}", str(row["forfeits"])]


def _verdict(report: Report) -> str:
    first, second = (bot["name"] for bot in report["bots"])
    verdicts = {
        "first": f"Decided: {first} is stronger.",
        "second": f"Decided: {second} is stronger.",
        "even": f"Decided: they are even, to within {SequentialTest.MARGIN:.0%}.",
        "undecided": "Undecided after these games.",
    }
    return f"{verdicts[report['verdict']]} The intervals do not allow for stopping early."


def _interval(style: str, mean: float, low: float, high: float) -> str:
    return f"{mean:{style}} ({low:{style}} to {high:{style}})"
