"""A secret move stays out of all that the other seats are given, and `check_game` finds where it does not."""

import json

import pytest

import rally_env
from rally_agents.collecting import collect, read_dataset
from rally_agents.envs import TextAECEnv
from rally_agents.serving.hosting import HostedGame
from rally_env import InvalidGame, Replay

SLOW = pytest.mark.slow
NOT_SECRET = "    is_secret=is_secret,\n", ""
KEEPS_PICKS = "                state.picks[other] = state.hands[other, 0]", "                pass"
KEEPS_HANDS = "state.hands[other, place] = roll(state, KINDS) if place < held else -1", "pass"
ONLY_FIRST_IS_SECRET = "    return True", "    return state.to_move == 0"
COUNTS_COINS = (
    *('("spare",', '("coins", "i1", (SEATS,)), ("spare",'),
    *("def deal(state):", "def deal(state):\n    state.coins[:] = 0"),
    *("def play(state, action):", "def play(state, action):\n    state.coins[state.to_move] += 50"),
)
SHOWS_PICKS = (
    "    for places in range(state.players):\n",
    "    for places in range(state.players):\n        pick = state.picks[seat_after(state, seat, places)]\n"
    "        seen.taken[places * KINDS + pick] += pick >= 0\n",
)


@pytest.fixture
def games(example):
    """Two games that differ only in seat 0's first pick."""
    example("drafting")
    games = [rally_env.new_game("drafting") for _ in range(2)]
    for game, pick in zip(games, games[0].legal_actions(), strict=False):
        game.play(pick)
    assert games[0].moves != games[1].moves
    return games


def test_only_the_mover_learns_a_secret_move(games):
    def given(game, viewer):
        (outcome,) = game.history(viewer)
        return outcome.action, outcome.words, outcome.events, outcome.seat, repr(outcome)

    for viewer in (1, 2, "spectator"):
        assert given(games[0], viewer) == given(games[1], viewer)
        assert given(games[0], viewer)[:2] == (None, "makes a secret move")
        assert games[0].position(viewer) == games[1].position(viewer)
    assert games[0].render(1) == games[1].render(1)
    pick = games[0].moves[0]
    assert given(games[0], 0)[:2] == given(games[0], "all")[:2] == (pick, f"picks {pick}")
    assert f"  picks {pick}" in Replay.of(games[0]).narrate()


def test_a_prompt_has_its_readers_secret_moves_and_no_others(games):
    prompts = []
    for game in games:
        (env := TextAECEnv("drafting")).reset(seed=0)
        env.step(f"MOVE: {game.moves[0]}")
        prompts.append(env.last())
    assert prompts[0] == prompts[1]
    for _ in range(2):
        env.step(env.last()[-1]["legal"][0])
    told = f"Seat 0 picks {game.moves[0]}.\nSeat 1 makes a secret move.\nSeat 2 makes a secret move.\n"
    assert told in env.last()[0]


def test_a_hosted_game_keeps_a_secret_move_from_the_other_people(games):
    one, other = (HostedGame(game, [None] * 3) for game in games)
    ours, theirs = (each.state(1, since=0).model_dump(exclude={"id"}) for each in (one, other))
    assert (ours == theirs, ours["steps"][0]["action"]) == (True, None)
    assert one.state(0, since=0).steps[0].action == games[0].moves[0]


@SLOW
def test_a_chat_has_only_its_own_seats_picks(games, tmp_path):
    collect("drafting", ["random"] * 3, 3, tmp_path / "chats.jsonl", format="chat")
    chats = [json.loads(line)["messages"] for line in (tmp_path / "chats.jsonl").read_text().splitlines()]
    tellings = {
        (f"You are seat {seat}." in chat[1]["content"])
        for chat in chats
        for seat in range(3)
        if f"Seat {seat} picks" in chat[1]["content"]
    }
    assert tellings == {True}


@SLOW
def test_an_episode_does_not_list_the_games_moves(games, tmp_path):
    decisions = collect("drafting", ["random"] * 3, 3, tmp_path / "data")
    assert len(read_dataset(tmp_path / "data").actions) == decisions > 0
    assert [file for file in tmp_path.rglob("*.hdf5") if b"moves" in file.read_bytes()] == []


@SLOW
def test_an_information_state_has_no_other_seats_secret_move(games):
    import pyspiel

    import rally_env.openspiel  # noqa: F401

    states = [pyspiel.load_game("rally_drafting").new_initial_state() for _ in range(2)]
    for choice, state in enumerate(states):
        while state.is_chance_node():
            state.apply_action(0)
        state.apply_action(state.legal_actions()[choice])
    are_same = [len({state.information_state_string(seat) for state in states}) == 1 for seat in range(3)]
    assert are_same == [False, True, True]
    assert (state.get_game().min_utility(), state.get_game().max_utility()) == (10, 200)


@pytest.mark.parametrize(
    ("file", "players"),
    [("drafting", 3), *(pytest.param(*each, marks=SLOW) for each in [("drafting", 2), ("flea_market", 5)])],
)
def test_a_sound_game_passes(example, file, players):
    example(file)
    rally_env.check_game(file, games=2, players=players)


@SLOW
@pytest.mark.parametrize(
    ("edits", "complaint"),
    [
        (NOT_SECRET, "is told that seat . plays 'card .*`picks`.*`is_secret`"),
        (ONLY_FIRST_IS_SECRET, "is told that seat 1 plays"),
        (KEEPS_HANDS, "still differ in `hands`"),
        ((*KEEPS_HANDS, *KEEPS_PICKS), "still differ in `(hands|picks)`"),
        (
            (
                "if place < held else -1",
                "if place < held else -1\n            if state.turn == 4:\n                return",
            ),
            "`hands`",
        ),
        (('f"picks {action}"', "f\"keeps {after['state']['hands'][after['to_move']]}\""), "is told 'keeps"),
        (SHOWS_PICKS, r"changes own\[0\].taken"),
        ((*SHOWS_PICKS, "    resample=resample,\n", ""), "`is_secret` hides nothing"),
    ],
    ids=[
        "told",
        "told for one seat",
        "hands kept",
        "all kept",
        "kept in one turn",
        "narrated",
        "observed",
        "no resample",
    ],
)
def test_a_leak_is_found(edited, edits, complaint):
    with pytest.raises(InvalidGame, match=complaint):
        rally_env.check_game(edited("drafting", *edits), games=1)


@SLOW
def test_a_field_that_overflows_is_found(edited):
    with pytest.raises(InvalidGame, match=r"`coins` gets 1.., which its int8 cannot hold"):
        rally_env.check_game(edited("drafting", *COUNTS_COINS))


def test_an_open_table_has_no_secret_moves(edited):
    with pytest.raises(InvalidGame, match="is_open_table"):
        edited(
            "drafting",
            "reward=reward,",
            "reward=reward, serving=rally_env.authoring.Serving(is_open_table=True),",
        )
