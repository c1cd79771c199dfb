"""A suite's score card as tables of text, and as a row for a table in Markdown or LaTeX."""

from typing import Any

from rally_agents.arena.migrations import upgraded_card
from rally_agents.arena.references import cards_of_suite
from rally_agents.arena.reporting.tables import NONE, Table, forfeited, interval
from rally_agents.arena.scoring.tally import Report
from rally_env import RallyError
from rally_env.support.text import in_latex, in_markdown

SCALE = "A score is the mean win rate over the trials against opponents, with a 95% interval."


def as_markdown(card: Report) -> str:
    """A card as a row of a table in Markdown.

    Args:
        card: From `run_suite` or `reference_cards`.

    Returns:
        One line: the bot, the suite, the score with its interval, the games of a trial, the fingerprint and
        the package's version.
    """
    return f"| {' | '.join(map(in_markdown, _cells(card)))} |\n"


def as_latex(card: Report) -> str:
    """A card as a row of a `tabular` in LaTeX.

    Args:
        card: From `run_suite` or `reference_cards`.

    Returns:
        One line, with the six cells of `as_markdown`.
    """
    return " & ".join(map(in_latex, _cells(card))) + " \\\\\n"


def _cells(card: Report) -> list[str]:
    if "trials" not in card:
        raise RallyError("only a suite's card can be written as a row, and this is another kind of report")
    card = upgraded_card(card)
    known_by = (card[key] or "unknown" for key in ("fingerprint", "version"))
    return [card["bot"], _suite(card), _score(card), f"{card['games']:,}", *known_by]


def headlines(card: Report) -> list[str]:
    """Give the score, and whatever lowered it other than play."""
    played = [row for row in card["trials"] if "refused" not in row]
    games, forfeits, walkovers = (
        sum(row[key] for row in played) for key in ("games", "forfeits", "walkovers")
    )
    lines = [f"{card['bot']} scores {_score(card)} on {_suite(card)}."]
    if card["score"] is None:
        cause = "it was interrupted" if card["interrupted"] else "an earlier release wrote it"
        lines = [f"This card of {card['bot']} has no score, since {cause}."]
    if forfeits:
        first = next((f" The first: {row['first_foul']}" for row in played if row["first_foul"]), "")
        lines.append(f"{forfeited(card['bot'], forfeits, games)}, which count as lost.{first}")
    if missing := len(card["trials"]) - len(played):
        lines.append(f"It has no result in {missing} of the trials. One against opponents counts as lost.")
    if walkovers:
        lines.append(f"Its opponents forfeited {walkovers:,} games, which do not count as won.")
    return lines


def notes(card: Report) -> list[str]:
    return (
        [SCALE, f"Fingerprint {card['fingerprint']}, rally-env {card['version']}."] if card["version"] else []
    )


def trials(card: Report) -> Table:
    header = ["trial", "result, with 95% interval", "par", "games", "forfeits"]
    return Table(f"{card['bot']} on {_suite(card)}", header, list(map(_trial, card["trials"])))


def scores(cards: list[Report]) -> Table:
    """Tabulate cards of one suite, the best first. One that is not a reference is marked."""
    rows = [
        [
            card["bot"] if "command" in card else f"> {card['bot']}",
            _score(card),
            f"{card['games']:,}",
            card.get("command", "(this card)"),
        ]
        for card in sorted(cards, key=lambda card: -(card["score"] or 0))
    ]
    return Table(f"Scores on {cards[0]['suite']}", ["bot", "score", "games a trial", "command"], rows)


def beside_references(card: Report) -> Table:
    """The table has no rows if the suite has no reference cards."""
    references = [each for each in cards_of_suite(card["suite"]) if each != card]
    table = scores([card, *references])
    return table if references else table._replace(rows=[])


def _suite(card: Report) -> str:
    words = card["suite"] + " (not the standard run)" * (not card["standard"])
    return words + ", on secret deals" * any(row.get("sealed") for row in card["trials"])


def _score(card: Report) -> str:
    if card["score"] is None:
        return "no score"
    return interval(".1%", card["score"], card["score_low"], card["score_high"])


def _trial(row: dict[str, Any]) -> list[str]:
    if "refused" in row:
        return [row["trial"], f"no result: {row['refused']}", NONE, NONE, NONE]
    ends = row["low"], row["high"]
    if "turns" in row:
        result = f"{interval('.2f', row['turns'], *ends)} turns, {row['over_bound']:+.1%}"
        par = f"bound {row['bound']:.2f}"
    elif "mean_reward" in row:
        result, par = f"mean reward {interval(',.3f', row['mean_reward'], *ends)}", NONE
    else:
        result, par = f"wins {interval('.1%', row['win_rate'], *ends)}", f"{row['even']:.0%}"
    return [row["trial"], result, par, f"{row['games']:,}", f"{row['forfeits']:,}"]
