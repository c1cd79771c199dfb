import numpy as np
import pytest
import torch

import rally_env
from rally_agents import load_bot
from rally_agents.arena import Recording, run_arena
from rally_agents.arena.matches.match import Match
from rally_agents.bots import load_player
from rally_agents.serving.advice import Question, advise
from rally_env import RallyError, Replay
from tests import guests
from tests.helpers import DATA


def test_every_table_plays_every_deal_in_every_rotation():
    variant = rally_env.variant("rabbit", players=3)
    match = Match(variant, [load_player("random", variant)] * 5, list("abcde"), 0)
    seatings = match.play(range(6)).seatings
    assert seatings.shape == (6, 30, 3)
    assert all((np.bincount(seatings[deal, :, seat]) == 6).all() for deal in range(6) for seat in range(3))


def test_the_report_adds_up(name):
    report = run_arena(name, ["random", "greedy", "ppo", "greedy"], games=100, players=3)
    assert (report["games"], report["deals"], report["tables"]) == (408, 34, 4)
    assert [bot["name"] for bot in report["bots"]] == ["random", "greedy", "ppo", "greedy"]
    assert sum(bot["win_rate"] * bot["games"] for bot in report["bots"]) == pytest.approx(408)
    assert sum(bot["mean_reward"] for bot in report["bots"]) == pytest.approx(0)
    assert sum(seat["win_rate"] for seat in report["seats"]) == pytest.approx(1)
    assert report["pairwise"][0][2]["rate"] + report["pairwise"][2][0]["rate"] == pytest.approx(1)
    assert report["bots"][0]["rating_high"] < report["bots"][1]["rating"] == 0


def test_rotation_cancels_the_first_seats_advantage():
    report = run_arena("rabbit", ["greedy", "greedy"], 4000)
    assert report["seats"][0]["low"] > 0.6
    assert report["bots"][0]["win_rate"] == 0.5
    assert report["bots"][0]["high"] < 0.51


def test_a_game_that_is_cut_off_is_shared():
    report = run_arena("machbox", ["greedy", "random", "random"], 30, players=3, max_rounds=1, length=100)
    assert report["cut_off"] == 30
    assert [bot["win_rate"] for bot in report["bots"]] == pytest.approx([1 / 3] * 3)


def test_more_than_four_seats():
    assert run_arena("machbox", ["greedy", *["random"] * 7], 16, players=8)["bots"][0]["win_rate"] > 0.5


def test_a_bot_plays_the_same_games_in_a_batch_and_through_choose(name):
    class Singly:
        def __init__(self):
            bot = load_bot("random")
            self.choose, self.reset = bot.choose, bot.reset

    one, other = (
        run_arena(name, {"it": bot, "greedy": "greedy"}, 12, seed=4) for bot in ("random", Singly())
    )
    assert (one["bots"], one["rounds"]) == (other["bots"], other["rounds"])


@pytest.mark.parametrize(
    ("bot", "cause"), [(guests.Raises, "error"), (guests.Cheats, "illegal"), (guests.Hangs, "time")]
)
def test_a_faulty_bot_forfeits_and_the_tournament_goes_on(bot, cause):
    move_time = 0.5 if cause == "time" else None
    faulty, *others = run_arena("rabbit", [bot(), "greedy", "random"], 2, move_time=move_time)["bots"]
    assert faulty["forfeits"][cause] == faulty["games"] == 4
    assert (faulty["win_rate"], faulty["mean_reward"]) == (0, -1)
    assert [(other["win_rate"], other["first_foul"]) for other in others] == [(1, None), (0.5, None)]


@pytest.mark.parametrize("illegal", [False, True])
def test_a_fault_in_a_batch_costs_only_the_games_at_fault(illegal):
    forfeits = run_arena("machbox", [guests.FailsInSeatOne(illegal), "random"], 40)["bots"][0]["forfeits"]
    assert forfeits == {"error": 20 * (not illegal), "time": 0, "illegal": 20 * illegal}


def test_ctrl_c_reports_the_deals_finished_so_far():
    def interrupt(played, planned):
        raise KeyboardInterrupt

    report = run_arena("rabbit", ["greedy", "random"], 10_000, on_progress=interrupt)
    assert report["interrupted"]
    assert report["bots"] == run_arena("rabbit", ["greedy", "random"], report["games"])["bots"]


@pytest.mark.parametrize(
    ("bots", "verdict"), [(["random", "greedy"], "second"), (["greedy", "greedy"], "even")]
)
def test_until_decided_stops_early(bots, verdict):
    report = run_arena("machbox", bots, until_decided=True)
    assert report["verdict"] == verdict
    assert report["games"] < 1000


@pytest.mark.parametrize("bot", ["random", guests.Seeded()])
def test_the_chosen_games_are_kept_as_replays(tmp_path, bot):
    report = run_arena(
        "machbox", {"it": bot, "greedy": "greedy"}, 10, record=Recording(tmp_path, "losses", 3)
    )
    assert sorted(report["replays"]) == sorted(map(str, tmp_path.iterdir()))
    replays = [Replay.load(file) for file in report["replays"]]
    assert [replay.game().rewards[replay.players.index("it")] for replay in replays] == [-1] * 3


@pytest.mark.parametrize(
    ("bots", "options", "complaint"),
    [
        (["greedy"], {}, "2 seats need"),
        (["greedy"] * 2, {"games": 0}, "games"),
        (["greedy"] * 2, {"seed": -1}, "seed"),
        (["greedy"] * 2, {"workers": 0}, "workers"),
        (["greedy"] * 2, {"move_time": 0}, "move_time"),
        (["greedy"] * 3, {"until_decided": True}, "two bots"),
        ([DATA / "formats/machbox_run_1"] * 2, {"length": 20}, "cannot play length=20"),
    ],
)
def test_misuse_is_refused(bots, options, complaint):
    with pytest.raises(RallyError, match=complaint):
        run_arena("machbox", bots, **options)


class Flaky(guests.Seeded):
    def choose(self, position):
        if position["turn"] < 3 and self.chance.random() < 0.3:
            raise RuntimeError
        return super().choose(position)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("bots", [["greedy", "easy", "random"], ["hard", "easy", "random"]])
@pytest.mark.parametrize("players", [2, 3])
def test_a_bot_that_always_forfeits_moves_no_other_rating(bots, players):
    alone, beside = (
        run_arena("rabbit", entrants, 12, players=players)["bots"]
        for entrants in (bots, [*bots, guests.Raises()])
    )
    for key in ("rating", "rating_low", "rating_high"):
        assert [bot[key] for bot in beside[:3]] == pytest.approx([bot[key] for bot in alone], abs=0.01)
    assert beside[3]["rating"] < beside[2]["rating"]
    assert beside[0]["walkovers"] == beside[0]["games"] - alone[0]["games"]


def test_forfeits_say_nothing_of_how_the_others_compare():
    report = run_arena("rabbit", [Flaky(), "greedy", "random"], 30, players=3)
    assert 0 < report["bots"][0]["forfeits"]["error"] < 30
    assert report["pairwise"][1][2]["rate"] == 1


@pytest.mark.parametrize("wrap", [np.array, np.int32, torch.tensor, lambda index: np.array([index])])
def test_a_bot_may_answer_with_what_predict_returns(wrap):
    class Wrapped:
        def choose(self, position):
            return wrap(rally_env.observe(position)[1].argmax())

    assert run_arena("rabbit", [Wrapped(), "greedy"], 2)["bots"][0]["first_foul"] is None
    game = rally_env.new_game("rabbit")
    assert advise(load_player(Wrapped(), game.variant), Question.at(game)).action == "call"
