"""A report in plain sentences."""

from collections.abc import Iterator
from typing import Any

from rally_agents.arena.scoring.tally import Report
from rally_agents.playtest.measures import clause_of, measure_at, shown

Measures = dict[str, dict[str, float]]
_MOST_DETAILS, _MOST_ACTIONS, _FEW_GAMES = 3, 4, 10
_HARDLY_EVER = 0.01


def findings_of(report: Report) -> list[dict[str, Any]]:
    """Sentences under headings: how the first variant plays, and what each other one changes."""
    first, *others = report["variants"]
    findings = [
        {"heading": f"How {first['name']} plays", "sentences": description_of(first, report["measure"])}
    ]
    for index, variant in enumerate(others, start=1):
        keys = [each["measure"] for each in report["differences"] if each["variant"] == index]
        sentences = list(_changes(variant["measures"], first["measures"], keys))
        findings.append({"heading": f"What changes with {variant['name']}", "sentences": sentences})
    return findings


def description_of(variant: dict[str, Any], measure: str) -> list[str]:
    measures: Measures = variant["measures"]
    return [
        _seats(measures, variant["players"], measure),
        *_length(measures, variant),
        _skill(measures, variant["players"]),
        _sentence(" and ".join(_said(measures, "lead_changes", "comebacks"))),
        *_actions(measures, "reward_worth" if measure == "reward" else "worth"),
    ]


def with_interval(key: str, figure: dict[str, float]) -> str:
    return f"{shown(key, figure['mean'])} ({span_of(key, figure)})"


def span_of(key: str, figure: dict[str, float]) -> str:
    return " to ".join(shown(key, figure[end]).removesuffix("%") for end in ("low", "high"))


def _changes(measures: Measures, first: Measures, keys: list[str]) -> Iterator[str]:
    details = [key for key in keys if not measure_at(key).is_main]
    details.sort(key=lambda key: "worth" not in key.partition("/")[0])
    for key in [key for key in keys if key not in details] + details[:_MOST_DETAILS]:
        now, then = measures[key]["mean"], first[key]["mean"]
        yield _sentence(
            f"{clause_of(key, shown(key, now))}, {'up' if now > then else 'down'} from {shown(key, then)}",
            key,
        )
    if (rest := len(details) - _MOST_DETAILS) > 0:
        yield f"The page marks {rest} more in its tables."
    if not keys:
        yield "No difference is clear of the noise."


def _seats(measures: Measures, players: int, measure: str) -> str:
    best = max(range(players), key=lambda seat: measures[f"wins/{seat}"]["mean"])
    wins = with_interval("wins", measures[f"wins/{best}"])
    has_edge = measures[f"wins/{best}"]["low"] > 1 / players
    verdict = f"Seat {best} has an edge: it" if has_edge else f"No seat has a clear edge: seat {best}"
    earnings = (
        f", and earns {with_interval('reward', measures[f'reward/{best}'])}" if measure == "reward" else ""
    )
    return f"{verdict} wins {wins} of games{earnings}. An even share is {1 / players:.0%}."


def _length(measures: Measures, variant: dict[str, Any]) -> Iterator[str]:
    short, _, long = variant["rounds_quantiles"].values()
    (rounds,) = _said(measures, "rounds", intervals=True)
    turn = "".join(f", and {clause}" for clause in _said(measures, "choices"))
    yield _sentence(f"{rounds}{turn}") + f" Four games in five last {short:.3g} to {long:.3g} rounds."
    if undecided := _said(measures, *(key for key in ("ties", "cut_off") if measures[key]["mean"] >= 0.005)):
        yield _sentence(" and ".join(undecided))
    if not variant["has_chance"] and variant["different_games"] < _FEW_GAMES:
        yield "The game has no chance and a bot plays it in few ways, so these figures are of a few games."


def _skill(measures: Measures, players: int) -> str:
    random, even = measures["against/random"], 1 / players
    if random["low"] <= even:
        verdict = "No skill shows, so this is luck, or the bot is weak"
    else:
        verdict = "Skill counts" if random["mean"] - even > (1 - even) / 2 else "Skill counts a little"
    earlier = measures.get("against/earlier")
    more = f", and {with_interval('against', earlier)} against its earlier self" if earlier else ""
    return f"{verdict}: {_said(measures, 'against/random', intervals=True)[0]}{more}."


def _actions(measures: Measures, name: str) -> Iterator[str]:
    worths = {key.partition("/")[2]: each for key, each in measures.items() if key.startswith(f"{name}/")}
    ranked = sorted(worths, key=lambda kind: -worths[kind]["mean"])
    unit = "points of win rate" if name == "worth" else "reward"
    if valued := [kind for kind in ranked if worths[kind]["low"] > 0]:
        costs = ", ".join(f"{kind} {with_interval(name, worths[kind])}" for kind in valued[:_MOST_ACTIONS])
        yield f"The actions that cost most to do without, in {unit}: {costs}."
    others = [kind for kind in ranked if kind not in valued]
    unused = [kind for kind in others if measures[f"taken/{kind}"]["mean"] < _HARDLY_EVER]
    if idle := [kind for kind in others if kind not in unused]:
        yield f"No clear loss comes of doing without {', '.join(idle)}."
    if unused:
        yield f"The bot hardly ever chooses {', '.join(unused)}."


def _said(measures: Measures, *keys: str, intervals: bool = False) -> list[str]:
    """A clause for each of these that was measured."""
    return [
        clause_of(key, with_interval(key, measures[key]) if intervals else shown(key, measures[key]["mean"]))
        for key in keys
        if key in measures
    ]


def _sentence(clause: str, key: str = "") -> str:
    """An action's name keeps its case, even at the start."""
    is_name = bool(key) and measure_at(key).clause.startswith("{}")
    return (clause if is_name else clause[:1].upper() + clause[1:]) + "."
