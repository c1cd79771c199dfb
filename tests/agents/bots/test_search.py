import numpy as np
import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena
from rally_agents.bots.games import machbox
from rally_agents.bots.games.machbox.turns import find_plans
from rally_agents.bots.games.rabbit.maps import Maps
from tests.env.machbox.tables import racer, table
from tests.env.rabbit.tables import box, lake
from tests.helpers import random_walk


def quick():
    return machbox.Search(nodes=1500)


def whole_turn(bot, game):
    turn = game.turn
    while game.turn == turn and not game.is_over:
        game.play(bot.choose(game.position()))
    return game.moves


@pytest.mark.slow_after_first
@pytest.mark.parametrize("players", [2, 4])
def test_redealing_what_it_cannot_see_leaves_its_choice_unchanged(players):
    for number, game in enumerate(random_walk(rally_env.new_game("machbox", 1, players=players), limit=30)):
        other = rally_env.from_position(view := game.position(game.to_move), seed=number)
        assert other.position() != game.position()
        choices = {quick().choose(position) for position in (game.position(), other.position(), view)}
        assert len(choices) == 1
        assert choices <= set(game.legal_actions())


def test_transpositions_are_merged():
    game = rally_env.from_position(table(racer(2, 5, "sand", "drift_left")))
    plans = find_plans(
        rally_env.Batch.from_games([game], autoreset=False, observation="local"), load_bot("ppo"), width=1000
    )
    ends = [plans.games.game(slot).position(0) | {"discards": None} for slot in plans.slots]
    assert len({str(end) for end in ends}) == len(ends) > 8
    assert np.exp(plans.log_chances).sum() == pytest.approx(1, abs=0.01)


def test_it_finds_a_win_that_takes_the_whole_hand():
    hand = "turn_right", "drift_right", "nitro_3", "nitro_2", "drift"
    game = rally_env.from_position(table(racer(0, 41, *hand), racer(0, 44), police=[{"lane": 1, "row": 47}]))
    whole_turn(load_bot("search"), game)
    assert game.rewards == [1, -1]


@pytest.mark.slow
def test_it_plays_whole_games_and_repeats_them():
    first, second = (run_arena("machbox", [quick(), "greedy", "greedy"], 3, players=3) for _ in range(2))
    assert first["bots"][0]["first_foul"] is None
    assert (first["bots"], first["rounds"]) == (second["bots"], second["rounds"])


def test_rabbits_search_sees_only_the_view():
    for game in random_walk(rally_env.new_game("rabbit", players=3, random_obstacles=6), limit=16):
        view = game.position(game.to_move)
        with_truths = view | {key: game.position()[key] for key in ("rules", "rabbits", "generated", "looks")}
        assert (
            len({load_bot("search", "rabbit").choose(each) for each in (game.position(), view, with_truths)})
            == 1
        )


@pytest.mark.slow
def test_it_walks_out_of_a_u_that_traps_greedy():
    trap = [box(50, -16, 54, 16), box(25, 12, 50, 16), box(25, -16, 50, -12)]
    report = run_arena("rabbit", ["search", "greedy"], 20, obstacles=trap)
    assert report["bots"][0]["win_rate"] > 0.8
    assert report["rounds"]["mean"] < 14


def test_it_takes_more_risk_when_behind():
    def aim(rival):
        game = rally_env.from_position(lake((40, 0), rival, risk=True, eye=0.08) | {"looks": [1, 2]})
        return int(whole_turn(load_bot("search", "rabbit"), game)[1].removeprefix("aim:"))

    assert aim((80, 10)) > aim((12, 10))


@pytest.mark.slow
def test_search_beats_ppo():
    """It wins 72%, with a standard error of 3. A search that added nothing would win 50%."""
    report = run_arena("machbox", ["search", "ppo"], 160, recovery=True, workers=2)
    assert report["bots"][0]["win_rate"] > 0.57


class Watcher:
    """Ends its turn at once, and notes how many games it was asked about."""

    rows = 0

    def choose(self, position):
        return "end_turn"

    def act(self, observations, masks, seeds):
        self.rows += len(masks)
        return np.ones(len(masks), np.int64)


def test_a_best_response_counts_on_the_rivals_own_moves():
    position = table(racer(0, 48, "turn_right"), racer(5, 49))
    hopeless, rival = quick().analyse(position), Watcher()
    assert hopeless.win_chance < 0.1
    assert machbox.Search(nodes=1500, against=rival).analyse(position).win_chance > 0.7
    assert rival.rows > 0


@pytest.mark.parametrize(
    ("name", "game", "cause"),
    [
        ("search,against=search", "machbox", "has an `act`"),
        ("search,against=greedy", "rabbit", "does not play"),
    ],
)
def test_a_rival_that_it_cannot_foresee_is_refused(name, game, cause):
    with pytest.raises(BotError, match=cause):
        load_bot(name, game)


def test_rabbits_maps_place_a_near_obstacle_better_than_its_judged_centre_does():
    sharp, judged = [], []
    for look in range(30):
        game = rally_env.from_position(
            lake((20, 0), "start", eye=0.12, obstacles=[box(28, -9, 50, 9)]) | {"looks": [look, 0]}
        )
        maps, seen = Maps(view := game.position(0), 16), view["seen"]["obstacles"][0]
        sharp.append(np.mean(maps.obstacles[:, 0, 0] - maps.home[:, 0].real) - 8)
        judged.append(seen["distance"] - seen["size"][0] / 2 - 8)
    assert np.abs(sharp).mean() < np.abs(judged).mean() / 2


def test_its_policy_favours_its_own_choice_and_its_probabilities_are_the_guides(name):
    search, guide, changes = load_bot("search,nodes=1500,guide=easy", name), load_bot("easy", name), []
    for game in random_walk(rally_env.new_game(name, 3), limit=8):
        analysis = search.analyse(position := game.position())
        assert analysis.probabilities == guide.analyse(position).probabilities
        assert list(analysis.policy) == game.legal_actions()
        assert sum(analysis.policy.values()) == pytest.approx(1)
        assert max(analysis.policy, key=analysis.policy.get) == analysis.action
        changes.append(analysis.policy[analysis.action] - analysis.probabilities[analysis.action])
    assert np.mean(changes) > 0.05
