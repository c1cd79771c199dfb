"""What any game tells of its moves, and taking moves back."""

import pickle

import pytest

import rally_env
from rally_env import IllegalAction, RallyError, Replay
from tests.eventful import eventful_games


def told(outcomes):
    return [(each.seat, each.action, each.events, each.words, each.ids) for each in outcomes]


def test_an_outcome_is_the_same_whenever_it_is_read(name):
    finished = eventful_games(name)[0]
    game, kept, at_once = finished.rewound(), [], []
    for move in finished.moves[:40]:
        mover = game.to_move
        kept.append(game.play(move))
        at_once += told(kept[-1:])
        assert at_once[-1][:2] == (mover, move)
    assert told(pickle.loads(pickle.dumps(game)).history()) == at_once
    game.undo()
    game.play(game.legal_actions()[-1])
    assert told(reversed(kept)) == at_once[::-1]


def test_a_copy_tells_its_own_moves(name):
    game = rally_env.new_game(name)
    twin, (first, second, *_) = game.copy(), game.legal_actions()
    assert game.play(first).words != twin.play(second).words


def test_undo_puts_the_luck_back(name):
    finished = eventful_games(name)[0]
    game = finished.copy()
    undone = [game.undo() for _ in range(10)]
    assert not game.is_over
    list(map(game.play, reversed(undone)))
    assert (game.position(), game.ids(), game.rewards) == (
        finished.position(),
        finished.ids(),
        finished.rewards,
    )
    with pytest.raises(IllegalAction, match="no move to undo"):
        finished.rewound().undo()


def test_there_is_a_reason_against_just_the_illegal_actions(name):
    for now in list(map(rally_env.Game.copy, Replay.of(eventful_games(name)[1]).games()))[::5]:
        reasons = {action: now.why_not(action) for action in now.action_names}
        assert [action for action, reason in reasons.items() if reason is None] == now.legal_actions()
        assert now.is_over or now.why_not("fly") == now.why_not(-1) == "There is no such action."
    assert eventful_games(name)[1].why_not(0) == "The game is over."


def test_a_spectator_sees_no_hand_deck_or_luck():
    shown = rally_env.new_game("machbox").position("spectator")
    assert ([each["hand"] for each in shown["racers"]], "deck" in shown) == ([5, 0], False)
    lake = rally_env.new_game("rabbit")
    assert lake.position().keys() - lake.position("spectator").keys() == {"looks"}


@pytest.mark.parametrize("viewer", [2, -1, True, None, "everyone"])
def test_an_unknown_viewer_is_refused(viewer):
    with pytest.raises(RallyError, match="viewer: should be a seat from 0 to 1"):
        rally_env.new_game("machbox").history(viewer)


def test_a_move_in_capitals_survives_a_replay():
    game = rally_env.new_game("rabbit")
    game.play("stone:1.2E1:0 ")
    assert Replay.of(game).game().position() == game.position()
