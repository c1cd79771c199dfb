"""The house rules `hand_size`, `pack` and `nitro`."""

import pickle

import numpy as np
import pytest

import rally_env
from rally_agents import load_bot
from rally_env import InvalidPosition, InvalidRules, Replay
from tests.env.machbox.tables import USUAL_PACK, racer, table
from tests.helpers import played

CHANGED = {"hand_size": 7, "pack": {"police": 0, "nitro_3": 6}, "nitro": "add"}
ONLY_NITRO = dict.fromkeys(USUAL_PACK, 0) | {"nitro_3": 8, "nitro_2": 6}


@pytest.mark.parametrize("game", ["machbox_v0", "machbox_v1"])
def test_rules_name_them_only_when_they_are_changed(game):
    usual = rally_env.variant(game, hand_size=5, pack={"police": 2}, nitro="Multiply")
    assert usual == rally_env.variant(game)
    assert not usual.rules.keys() & CHANGED.keys()


def test_they_hold_in_positions_replays_and_pickles():
    game = played(rally_env.new_game("machbox", 3, length=20, max_rounds=10, **CHANGED))
    assert game.position()["rules"].items() >= CHANGED.items()
    for twin in (
        rally_env.from_position(game.position()),
        Replay.of(game).game(),
        pickle.loads(pickle.dumps(game)),
    ):
        assert twin.position() == game.position()


@pytest.mark.parametrize(("nitro", "longest"), [("multiply", 6), ("add", 6), ("add", 5)])
def test_nitro_multiplies_or_adds(nitro, longest):
    cards = ["nitro_3", "nitro_2", "nitro_1"][: 2 + (longest == 6)]
    game = rally_env.from_position(table(racer(0, 0, *cards), rules={"nitro": nitro}))
    reach = [name for name, feature in game.variant.layout for _ in range(feature.size)].index("own[0].reach")
    for card in cards:
        assert game.observation()[reach] == pytest.approx(longest / 9)
        game.play(f"play:{card}")
    assert game.legal_actions()[-1] == f"distance:{longest}"


@pytest.mark.parametrize("kind", ["features", "local", "relative", "raw", "planes"])
@pytest.mark.parametrize(
    "pack", [ONLY_NITRO, dict.fromkeys(USUAL_PACK, 0) | {"sand": 8, "turn": 8}, {"turn": 8}]
)
@pytest.mark.slow
def test_observations_keep_their_shapes_and_stay_within_their_bounds(kind, pack):
    batch = rally_env.Batch("machbox", 64, observation=kind, hand_size=7, pack=pack)
    layout = batch.variant.layout
    assert layout.description == rally_env.variant("machbox", kind).layout.description
    for _ in range(150):
        assert np.all((layout.low <= batch.observations) & (batch.observations <= layout.high))
        batch.step(batch.random_actions())


def test_a_pack_that_just_fills_the_hands_never_runs_short():
    game = rally_env.new_game("machbox", 1, hand_size=7, pack=ONLY_NITRO)
    for _ in range(6):
        assert len(game.position()["racers"][game.to_move]["hand"]) == 7
        game.play(game.legal_actions()[-1])
        game.play("end_turn")


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"pack": {"nitro3": 2}}, "pack: unknown key 'nitro3'.*nitro_3"),
        ({"pack": {"sand": 9}}, "pack.sand: should be less than or equal to 8"),
        ({"pack": dict.fromkeys(USUAL_PACK, 6)}, "pack: has 84 cards, and may have at most 80"),
        ({"players": 8, "hand_size": 7}, "pack: has 54 cards, but 8 hands of 7 need 56"),
        ({"hand_size": 8}, "hand_size: should be less than or equal to 7"),
        ({"nitro": "sum"}, "nitro: should be 'multiply' or 'add'"),
        ({"game": "machbox_v0", "hand_size": 6}, "hand_size: machbox_v0 has none"),
    ],
)
def test_what_cannot_be_played_is_refused_with_the_reason(rules, cause):
    with pytest.raises(InvalidRules, match=cause):
        rally_env.new_game(**{"game": "machbox"} | rules)


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        (table(racer(0, 0, *["sand"] * 4), rules={"hand_size": 3}), "at most 3 cards, not 4"),
        (table(racer(0, 0, "police"), rules={"pack": {"police": 0}}), "the pack has 0"),
        (table(racer(0, 0), nitro=5), "no cards multiply to 5"),
        (table(racer(0, 0), nitro=18, rules={"nitro": "add"}), "no cards add to 18"),
    ],
)
def test_a_position_must_fit_them(position, cause):
    with pytest.raises(InvalidPosition, match=cause):
        rally_env.from_position(position)


def test_an_environment_refuses_a_position_with_other_cards():
    position = table(racer(0, 0), rules={"hand_size": 5})
    with pytest.raises(InvalidPosition, match="hand_size: is 5, but this environment's is 7"):
        rally_env.Game.set_up(rally_env.variant("machbox", hand_size=7), position, 0)


@pytest.mark.parametrize("option", CHANGED)
def test_a_network_gives_no_win_chance_under_cards_that_it_was_not_measured_with(option):
    bot = load_bot("ppo", "machbox")
    assert bot.analyse(rally_env.new_game("machbox").position()).win_chance is not None
    assert (
        bot.analyse(rally_env.new_game("machbox", **{option: CHANGED[option]}).position()).win_chance is None
    )


@pytest.mark.slow
def test_search_plays_by_them():
    game, bot = (
        rally_env.new_game("machbox", 2, length=25, recovery=True, **CHANGED),
        load_bot("search,nodes=300", "machbox"),
    )
    while not game.is_over:
        game.play(bot.move(game))
    assert not game.is_cut_off
