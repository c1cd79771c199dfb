from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import rally_env
from rally_agents import load_bot
from rally_env.games.machbox.rules import longest_turn
from tests.env.machbox.reference import Table, fields
from tests.env.machbox.tables import USUAL_PACK, any_rules
from tests.helpers import finish, random_walk, through_json

seeds = st.integers(0, 2**32)


def crowded_walk(game, seed, limit):
    """Random play that likes to put cars on the road, close to the racers."""
    rng = np.random.default_rng(seed)
    for _ in range(limit):
        if game.is_over:
            return
        legal = game.legal_actions()
        liked = [a for a in legal if a.startswith(("play:onc", "play:cross", "play:police", "drive"))]
        liked = liked or [action for action in legal if action.startswith("distance")][:3]
        action = str(rng.choice(liked if liked and rng.random() < 0.8 else legal))
        yield action
        game.play(action)


@settings(max_examples=60)
@given(any_rules(), seeds)
def test_cards_and_cars_stay_sound_and_every_turn_ends(rules, seed):
    game, decisions = rally_env.new_game(seed=seed, **rules), Counter()
    for _ in crowded_walk(game, seed, 300):
        position = game.position()
        hands = [card for racer in position["racers"] for card in racer["hand"]]
        assert Counter(hands + position["deck"] + position["discards"]) == Counter(
            USUAL_PACK | rules.get("pack", {})
        )
        taken = [field for car in Table(position).cars for field in fields(car)]
        assert len(taken) == len(set(taken))
        decisions[game.turn] += 1
    assert max(decisions.values()) <= longest_turn(game.variant.options)


@pytest.mark.slow
@settings(max_examples=20)
@given(any_rules(), seeds)
@example({"game": "machbox", "lanes": 2, "length": 30}, 1)
@example({"game": "machbox", "lanes": 3, "length": 25}, 2)
@example({"game": "machbox", "players": 3, "lanes": 3, "length": 40, "car_lengths": [1, 6, 2]}, 3)
@example({"game": "machbox", "players": 4, "lanes": 4, "length": 20}, 4)
@example({"game": "machbox", "lanes": 2, "recovery": True}, 5)
@example({"game": "machbox_v0", "lanes": 3}, 6)
def test_legal_actions_and_traffic_agree_with_the_reference(rules, seed):
    game = rally_env.new_game(seed=seed, **rules)
    for action in crowded_walk(game, seed, 250):
        reference = Table(game.position())
        assert set(game.legal_actions()) == reference.legal_actions()
        if action == "end_turn":
            after = game.copy()
            after.play(action)
            for _ in range(after.turn - game.turn):
                reference.move_traffic()
            assert after.position()["traffic"] == reference.traffic


@pytest.mark.parametrize(("recovery", "longest_is_one"), [(True, True), (False, False)])
def test_only_recovery_keeps_a_racer_from_missing_two_turns_running(recovery, longest_is_one):
    batch = rally_env.Batch("machbox", 50, autoreset=False, recovery=recovery)
    last_turns, longest = np.tile([0, 1], (50, 1)), 0
    while (games := np.flatnonzero(~batch.is_over)).size:
        movers, turns = batch.to_move[games], batch.turns[games]
        longest = max(longest, (turns - last_turns[games, movers]).max() // 2 - 1)
        last_turns[games, movers] = turns
        batch.step(batch.random_actions())
    assert (longest == 1) == longest_is_one


@pytest.mark.slow
@settings(max_examples=30)
@given(any_rules(), seeds)
def test_positions_survive_json_at_every_step(rules, seed):
    game = rally_env.new_game(seed=seed, **rules)
    layout = game.variant.layout
    low, high = layout.low, layout.high
    for _ in crowded_walk(game, seed, 120):
        twin = rally_env.from_position(through_json(game.position()))
        assert twin.position() == game.position()
        assert twin.legal_actions() == game.legal_actions()
        for seat in (0, game.to_move):
            observation = game.observation(seat)
            assert np.array_equal(twin.observation(seat), observation)
            assert np.all((low <= observation) & (observation <= high))


@settings(max_examples=20)
@given(any_rules(), seeds)
def test_redealing_what_a_seat_cannot_see_changes_nothing_for_it(rules, seed):
    game = rally_env.new_game(seed=seed, **rules)
    for number, _ in enumerate(crowded_walk(game, seed, 120)):
        seat = number % game.players
        view = through_json(game.position(seat))
        redealt = rally_env.from_position(view, seed=number)
        assert "deck" not in view
        assert redealt.position(seat) == view
        for kind in game.variant.engine.observations:
            assert np.array_equal(redealt.observation(seat, kind), game.observation(seat, kind))
        observation, mask = rally_env.observe(view)
        assert np.array_equal(observation, game.observation(seat))
        assert np.array_equal(mask, game.action_mask() * (seat == game.to_move))
        for step in random_walk(redealt, number, limit=5):
            assert step.legal_actions()


@pytest.mark.slow
@settings(max_examples=15)
@given(any_rules(), seeds)
def test_greedy_is_the_bot_that_the_rules_describe(rules, seed):
    game, greedy = rally_env.new_game(seed=seed, **rules), load_bot("greedy")
    for _ in crowded_walk(game, seed, 150):
        choice, legal = greedy.choose(game.position()), game.legal_actions()
        assert choice in legal
        if "driving" not in game.position():  # greedy never drives, so the rules do not say
            assert choice == Table(game.position()).greedy(legal)


@pytest.mark.slow
@pytest.mark.parametrize(("bot", "rounds", "margin"), [("greedy", 10.9, 0.2), (None, 87, 1.5)])
def test_games_last_as_long_as_the_rules_say(bot, rounds, margin):
    batch = rally_env.Batch("machbox", 4000, autoreset=False)
    finish(batch, bot and load_bot(bot))
    assert batch.turns.mean() / 2 == pytest.approx(rounds, abs=margin)
