from hypothesis import strategies as st

CARROTS = 95.28  # the centre of the carrot island
TEN = 2  # the index of the 10 cm plank


def lake(*spots, plank=TEN, to_move=0, turn=0, **rules):
    """A position with a perfect eye. A spot is "start", (x, y), or a place taken."""
    spots = [*spots, *["start"] * (2 - len(spots))]
    rabbits = [{"at": "carrots", "place": at} if isinstance(at, int) else {"at": at} for at in spots]
    position = {"game": "rabbit_v0", "rules": {"eye": 0, **rules}, "rabbits": rabbits}
    return position | {"plank": None if rules.get("risk") else plank, "to_move": to_move, "turn": turn}


def circle(*numbers):
    return {"circle": list(numbers)}


def box(*numbers):
    return {"box": list(numbers)}


@st.composite
def any_rules(draw):
    players = draw(st.integers(2, 4))
    return {
        "players": players,
        "risk": draw(st.booleans()),
        "eye": draw(st.lists(st.floats(0, 0.5), min_size=players, max_size=players)),
        "distance": draw(st.floats(20, 120) | st.floats(20, 1000)),
        "planks": draw(st.lists(st.floats(1, 50), min_size=6, max_size=6)),
        "width": draw(st.floats(30, 100) | st.floats(30, 1000)),
        "obstacles": draw(st.sampled_from([[], [circle(17, 9, 3), box(12, -14, 20, -8)]])),
        "random_obstacles": draw(st.integers(0, 8)),
        "max_rounds": draw(st.sampled_from([2, 100, 10_000])),
    }
