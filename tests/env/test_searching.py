"""What a search is built from: determinizations, copies of games, and counts."""

import numpy as np
import pytest

import rally_env
from rally_env import Batch, RallyError
from tests.env.machbox.tables import racer, table
from tests.env.rabbit.tables import box, circle, lake
from tests.env.test_batch import positions, run
from tests.helpers import played, random_walk, set_up

PUBLIC = "to_move", "turn", "plank", "heading", "rabbits"


def test_a_machbox_determinization_has_the_view_and_owes_nothing_to_the_truth():
    for game in random_walk(rally_env.new_game("machbox", players=3), limit=60):
        view = game.position(game.to_move)
        guesses = [
            rally_env.read_view(each).determinize(seed)
            for each, seed in ((view, 1), (game.position(), 1), (view, 2))
        ]
        assert all(guess.position(game.to_move) == view for guess in guesses)
        assert guesses[0].position() == guesses[1].position() != guesses[2].position()


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"random_obstacles": 8, "players": 4, "risk": True},
        {"eye": 0.5, "random_obstacles": 4, "obstacles": [circle(50, 0, 4)]},
    ],
)
def test_a_rabbit_determinization_agrees_in_all_that_is_public(rules):
    for number, game in enumerate(random_walk(rally_env.new_game("rabbit", **rules), limit=40)):
        view = game.position(seat := number % game.players)
        again = rally_env.read_view(view).determinize(number).position(seat)
        assert [again.get(key) for key in (*PUBLIC, "rules")] == [view.get(key) for key in (*PUBLIC, "rules")]
        assert (again["seen"]["ashore"], len(again["seen"]["obstacles"])) == (
            view["seen"]["ashore"],
            len(view["seen"]["obstacles"]),
        )


def test_a_perfect_eye_determinizes_to_the_true_table_and_a_poor_one_around_it():
    def guessed(eye, seed):
        game = set_up(
            lake((30, -9), (60, 5), eye=eye, obstacles=[box(45, 10, 55, 14)]) | {"turn": 6}, seed=seed
        )
        return rally_env.read_view(game.position(0)).determinize(seed), game

    guess, game = guessed(0, 0)
    assert guess.position()["rabbits"][0]["at"] == pytest.approx([30, -9], abs=1e-3)
    assert guess.variant.rules["obstacles"][0]["box"] == pytest.approx([45, 10, 55, 14], abs=1e-3)
    assert guess.progress() == pytest.approx(game.progress(), abs=1e-4)
    progress = np.array([guessed(0.08, seed)[0].progress() for seed in range(100)])
    assert progress.mean(axis=0) == pytest.approx(game.progress(), abs=0.03)
    assert progress.std(axis=0).min() > 0.02


def test_a_batch_determinizes_each_game_with_shared_luck():
    batch = run(Batch("machbox", 3, players=3), 40)
    other_truth = Batch.from_games(
        [rally_env.from_position(batch.game(n).position(batch.to_move[n]), 9) for n in range(3)]
    )
    guesses = batch.determinize(20, seed=1)
    assert positions(guesses) == positions(other_truth.determinize(20, seed=1))
    for slot, position in enumerate(positions(guesses)):
        seat = guesses.to_move[slot]
        assert rally_env.from_position(position).position(seat) == batch.game(slot // 20).position(seat)
    assert len(set(map(str, positions(guesses)))) == 60
    twins = positions(batch.take([0, 0]).determinize(2))
    assert twins[:2] == twins[2:]


def test_a_rabbit_batch_determinizes_through_its_views():
    batch = run(Batch("rabbit", 2, random_obstacles=2), 9)
    guesses = batch.determinize(3)
    assert np.array_equal(guesses.masks, batch.masks.repeat(3, axis=0))
    assert len({str(position["generated"]) for position in positions(guesses) + positions(batch)}) == 8
    with pytest.raises(RallyError, match=r"View\.determinize"):
        Batch("rabbit", 1, obstacles=[circle(50, 0, 4)]).determinize()


def test_take_and_put_make_copies_that_go_on_alike(name):
    batch = run(Batch(name, 4), 7)
    before, taken = positions(batch), batch.take([2, 2, -1])
    assert positions(run(taken, 30)) == positions(run(batch.take([0, 1, 2, 3]), 30).take([2, 2, 3]))
    batch.put([0, 1], batch.take([1, 0]))
    batch.put([2, 3], batch.game(0))
    assert positions(batch) == [before[1], before[0], before[1], before[1]]
    assert np.array_equal(batch.observations, batch.observe())
    assert positions(Batch.from_games([batch, batch.game(1)])) == [*positions(batch), before[0]]
    for misuse in (
        lambda: batch.take([4]),
        lambda: batch.take([]),
        lambda: batch.take([0.5]),
        lambda: batch.put([0], taken),
    ):
        with pytest.raises(RallyError):
            misuse()


def test_machbox_counts_a_hit_and_the_turn_that_it_costs():
    game = set_up(
        table(racer(0, 5, "nitro_3", "sand"), racer(0, 9)), "play:nitro_3", "distance:2", "end_turn"
    )
    assert {name: counts.tolist() for name, counts in game.counts().items()} == {
        "hits_given": [1, 0],
        "hits_taken": [0, 1],
        "turns_missed": [0, 1],
        "turns_ended": [1, 0],
        "cards_played": [1, 0],
        "cards_held": [1, 0],
    }


def test_rabbit_counts_its_bridges_and_aims():
    counts = set_up(lake((30, 0), (30, -12)), "heading:0", "aim:50", "call").counts()
    assert [counts[name].tolist() for name in ("bridges_tried", "bridges_fallen", "aim_total")] == [
        [1, 1],
        [0, 1],
        [50, 0],
    ]


def test_a_batch_keeps_the_counts_and_progress_of_a_game_that_has_ended(name):
    batch, game = Batch(name, 1, max_rounds=15), played(rally_env.new_game(name, max_rounds=15))
    for move in game.moves:
        batch.step([batch.action_names.index(move)])
    assert all(np.array_equal(batch.counts(final=True)[key][0], each) for key, each in game.counts().items())
    assert np.array_equal(batch.progress(final=True)[0], game.progress())
    assert any(map(np.any, game.counts().values()))
    assert not any(map(np.any, batch.counts().values()))
