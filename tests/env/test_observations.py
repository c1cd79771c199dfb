"""`raw` and `planes`, beside `features`."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test

import rally_env
from rally_agents.training import RallyVecEnv
from rally_env import Batch, InvalidRules, machbox_v0, machbox_v1, rabbit_v0
from rally_env.adapters.aec import RallyEnv
from rally_env.games.machbox import raw
from tests.env.machbox.reference import CARD_ORDER
from tests.env.machbox.test_properties import crowded_walk
from tests.helpers import gymnasium_id, random_walk

each_kind = pytest.mark.parametrize(
    ("game", "kind"),
    [("machbox", "raw"), ("machbox", "planes"), ("machbox", "local"), ("rabbit", "raw"), ("rabbit", "local")],
)
KINDS = ["oncoming", "crossing_left", "crossing_right", "police"]
BUSY = {
    "machbox": {
        "players": 3,
        "lanes": 3,
        "length": 20,
        "car_lengths": [1, 6, 2],
        "recovery": True,
        "max_rounds": 12,
    },
    "rabbit": {"players": 3, "random_obstacles": 5, "eye": 0.5, "max_rounds": 10},
}


@pytest.mark.slow_after_first
@each_kind
def test_they_keep_the_shared_invariants(game, kind):
    """Among them: bounds, and that a view, which holds nothing hidden, gives the same numbers."""
    rally_env.check_game(game, games=2, observation=kind, **BUSY[game])


@pytest.mark.slow_after_first
@each_kind
@pytest.mark.filterwarnings("ignore")
def test_every_interface_has_them(game, kind):
    shape = rally_env.variant(game, observation=kind).layout.shape
    api_test(RallyEnv(game=game, observation=kind), 200)
    check_env(gymnasium.make(gymnasium_id(game), observation=kind).unwrapped, skip_render_check=True)
    envs, for_sb3 = (
        gymnasium.make_vec(gymnasium_id(game), 3, observation=kind),
        RallyVecEnv(game, 3, observation=kind),
    )
    assert envs.reset(seed=0)[0] in envs.observation_space
    assert for_sb3.reset().shape == envs.step(np.zeros(3, int))[0].shape == (3, *shape)
    batch = pickle.loads(pickle.dumps(Batch(game, 3, observation=kind)))
    assert np.array_equal(batch.observations, Batch(game, 3).observe(observation=kind))
    assert batch.final_observations.shape == (3, 2, *shape)


def test_an_unknown_kind_is_refused_with_the_known_ones():
    with pytest.raises(
        InvalidRules, match="observation: rabbit_v0 has features, local, raw, relative, not 'planes'"
    ):
        Batch("rabbit", observation="planes")


@pytest.mark.slow_after_first
@pytest.mark.parametrize("module", [machbox_v0, machbox_v1, rabbit_v0])
def test_the_parallel_form_passes_pettingzoos_test(module):
    parallel_api_test(module.parallel_env(players=3, max_rounds=20))


def cars_in(numbers, table):
    """Each car's features and fields, read back from either observation."""
    if table.observation == "planes":
        cars = {}
        for row, lane in np.argwhere(numbers[raw.TURN.size :].any(axis=0)).tolist():
            cars.setdefault(tuple(numbers[raw.TURN.size :, row, lane]), set()).add(
                (lane, row - raw.BEHIND_START)
            )
        return cars
    slots, cars = numbers[raw.TURN.size :].reshape(table.layout.blocks[1][1], -1), {}
    for slot in slots[slots.any(axis=1)]:
        row, rows, *lanes = slot[raw.CAR.size :]
        nose = round(row * table.rules["length"])
        cars[tuple(slot[: raw.CAR.size])] = {
            (lane, nose - back) for lane in np.flatnonzero(lanes) for back in range(round(rows * 6))
        }
    return cars


def view_from(numbers, table):
    turn = raw.TURN.read(numbers.reshape(len(numbers), -1)[None, :, 0])[0]
    seat, players = round(turn["seat"] * 8), table.players
    view = {
        "seat": seat,
        "to_move": (seat + round(turn["mover"] * 8)) % players,
        "forward_used": bool(turn["forward_used"]),
    }
    view |= {
        "turn": round(turn["clock"] * table.rules["max_rounds"] * players),
        "sand_owed": int(turn["sand_owed"]),
    }
    view |= {"nitro": round(turn["nitro"] * 9), "discarding": bool(turn["step"][6])}
    view |= {"discards": np.repeat(CARD_ORDER, (turn["discards"] * 4).astype(int)).tolist()}
    groups = {"racers": {}, "police": {}, "traffic": {}}
    for features, fields in cars_in(numbers, table).items():
        seen = raw.CAR.read(np.array([features]))[0]
        kind, order, (lane, row) = (
            seen["kind"].argmax(),
            round(seen["order"] * 12),
            (min(fields)[0], max(fields)[1]),
        )
        car = {"lane": lane - (kind in (1, 2) and len(fields) == 2 and lane == 0), "row": row}
        if kind == 4:
            hand = (
                np.repeat(CARD_ORDER, turn["hand"].astype(int)).tolist()
                if seen["own"]
                else round(seen["cards"] * 5)
            )
            marks = {mark: bool(seen[mark]) for mark in ("stalled", "recovering", "boosted")}
            groups["racers"][(seat + order) % players] = (
                car | marks | {"hand": hand, "sand": int(seen["sand"])}
            )
        elif kind == 3:
            groups["police"][order] = car | {"boosted": bool(seen["boosted"])}
            view |= {"driving": order} if seen["driven"] else {}
        else:
            groups["traffic"][order] = car | {"kind": KINDS[kind], "stalled": bool(seen["stalled"])}
    if turn["placing"].any():
        lane = {"lane": round(turn["placing_lane"] * 4)} if turn["step"][4] else {}
        view["placing"] = {"kind": KINDS[turn["placing"].argmax()], **lane}
    view |= {group: [cars[order] for order in sorted(cars)] for group, cars in groups.items()}
    return view | {"game": table.engine.id, "rules": table.rules}


@pytest.mark.parametrize("kind", ["raw", "planes"])
@pytest.mark.parametrize("rules", [{}, BUSY["machbox"], {"players": 6, "lanes": 12}])
def test_a_machbox_view_can_be_rebuilt_from_the_numbers(kind, rules):
    game = rally_env.new_game("machbox", observation=kind, **rules)
    for number, _ in enumerate(crowded_walk(game, 0, 250)):
        view = game.position(seat := number % game.players)
        rebuilt = rally_env.read_view(view_from(game.observation(seat), game.variant)).position()
        assert rebuilt == view | {"discards": sorted(view["discards"], key=CARD_ORDER.index)}


def test_every_number_of_a_rabbit_view_shows_in_raw():
    def changed(value):
        if isinstance(value, dict | list):
            for key in value if isinstance(value, dict) else range(len(value)):
                for other in changed(value[key]):
                    yield (
                        {**value, key: other}
                        if isinstance(value, dict)
                        else [*value[:key], other, *value[key + 1 :]]
                    )
        elif not isinstance(value, str):
            yield not value if isinstance(value, bool) else (value or 0) + 0.5

    obstacles = [{"circle": [20 + 5 * n, 30, 1]} for n in range(11)] + [{"box": [40, -30, 50, -20]}]
    *_, game = random_walk(
        rally_env.new_game("rabbit", players=3, obstacles=obstacles, distance=900), limit=9
    )
    view = game.position(0)
    seens = [view["seen"], *changed(view["seen"])]
    numbers = {rally_env.observe(view | {"seen": seen}, "raw")[0].tobytes() for seen in seens}
    assert len(numbers) == len(seens) > 60
