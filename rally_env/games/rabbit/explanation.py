"""The rules in words, for a player that has never met the game."""

from rally_env.games.rabbit.options import Options

_RULES = """\
Rabbit Rally is a race for {players} seats, numbered from 0, across {distance:.0f} cm of water to the carrot \
island. The earlier you arrive, the better your place. Your rabbit crosses by laying planks to stones. The \
planks are {planks} cm long. {die}

In a turn you do one of two things.

- Place a stone, in two actions. First `heading:<degrees>`, where 0 is straight at the carrots and positive \
is left. Then `aim:<percent>`, the gap that you try to leave, as a share of {plank}. If the true gap is no \
longer than the plank, your rabbit hops to the stone. If not, the bridge falls and you stay where you are.
- `call` lays the plank to the carrot island. If it reaches you have arrived, and if not you stay.

Nothing can be measured. Each length that you are told, and each gap that you leave, is off by a random \
error with a standard deviation of about {eyes}. A bridge also fails if it touches an obstacle or a \
rival's stone. The way on a heading is how far it looks to the first such thing.
"""
_ROLLED_FIRST = "A die picks your plank at the start of each turn."
_ROLLED_LAST = "A die picks your plank only after you have chosen what to do."


def explain(options: Options) -> str:
    eyes = [f"{eye:.0%} for seat {seat}" for seat, eye in enumerate(options.eye)]
    return _RULES.format(
        players=options.players,
        distance=options.distance,
        planks=", ".join(f"{plank:g}" for plank in options.planks),
        die=_ROLLED_LAST if options.risk else _ROLLED_FIRST,
        plank="the longest plank" if options.risk else "your plank",
        eyes=", ".join(eyes) if len(set(options.eye)) > 1 else f"{options.eye[0]:.0%}",
    )
