"""What a study measures, and the words for it. A key is one of these names, and perhaps `/` and a detail."""

from typing import NamedTuple

SHARE, POINTS, REWARD, NUMBER = "share", "points", "reward", "number"
"""The units: a share from 0 to 1, a difference of two such, the game's own reward, and any other."""


class Measure(NamedTuple):
    label: str
    clause: str
    """Says its value in a sentence. Without one, variants are not compared by it."""
    unit: str
    is_main: bool = True
    """Half of the risk of a false difference goes to these few, and half to all the others."""
    depends_on_seats: bool = False


MEASURES = {
    "wins": Measure("Seat {}", "seat {} wins {value} of games", SHARE, depends_on_seats=True),
    "reward": Measure("Seat {}'s reward", "seat {} earns {value}", REWARD, depends_on_seats=True),
    "ties": Measure("Ties", "{value} of games are tied", SHARE),
    "cut_off": Measure("Cut off", "{value} of games are cut off", SHARE),
    "rounds": Measure("Rounds a game", "a game lasts {value} rounds", NUMBER),
    "choices": Measure("Choices a turn", "a turn has {value} choices", NUMBER),
    "options": Measure("Actions to choose from", "a choice is among {value} actions", NUMBER),
    "against": Measure("Wins against {}", "the bot wins {value} against {}", SHARE, depends_on_seats=True),
    "reward_against": Measure("Reward against {}", "the bot earns {value} against {}", REWARD, False, True),
    "lead_changes": Measure("Changes of the lead", "the lead changes {value} times a game", NUMBER),
    "comebacks": Measure("Comebacks", "{value} of wins are comebacks", SHARE, depends_on_seats=True),
    "winner_chance": Measure("The winner's chance", "", SHARE),
    "taken": Measure("{}", "{} is taken in {value} of the turns that allow it", SHARE, False),
    "worth": Measure("{}", "{} is worth {value} points of win rate", POINTS, False, True),
    "reward_worth": Measure("{}", "{} is worth {value} of reward", REWARD, False, True),
    "count": Measure("{}", "the count of {} is {value} for a seat in a game", NUMBER, False),
    "average": Measure("{}, on average", "the average of {} is {value}", NUMBER, False),
}
_RIVALS = {"random": "random play", "earlier": "its earlier self"}


def measure_at(key: str) -> Measure:
    return MEASURES[key.partition("/")[0]]


def label_of(key: str) -> str:
    return measure_at(key).label.format(_detail(key))


def clause_of(key: str, value: str) -> str:
    return measure_at(key).clause.format(_detail(key), value=value)


def shown(key: str, number: float) -> str:
    """A number in a measure's unit."""
    if (unit := measure_at(key).unit) in (SHARE, POINTS):
        return f"{100 * number:z.1f}" + "%" * (unit == SHARE)
    return f"{number:z,.{2 if abs(number) < 10 else 1}f}"


def _detail(key: str) -> str:
    name, _, detail = key.partition("/")
    if name.endswith("against"):
        return _RIVALS[detail]
    return detail.replace("_", " ") if name in ("count", "average") else detail
