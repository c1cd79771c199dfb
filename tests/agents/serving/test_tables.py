import pytest
from starlette.exceptions import HTTPException

import rally_env
from rally_agents.serving import hosting
from rally_env import Replay


def sit(http, seats, game="machbox", **more):
    state = http.post("/v1/tables", json={"game": game, "seats": seats, "seed": 1, **more}).json()
    return f"/v1/tables/{state['id']}", state


def test_a_person_never_gets_a_rivals_hand_or_the_deck(http):
    table, state = sit(http, ["greedy", None, "easy"])
    assert http.get(table, params={"seat": 0}).status_code == 403
    while not state["is_over"]:
        assert http.get(f"{table}/replay").status_code == 409
        if state["legal"]:
            state = http.post(
                f"{table}/play", json={"actions": http.post(f"{table}/hint", json={}).json()["turn"]}
            ).json()
        else:
            state = http.post(f"{table}/bot-turn").json()
        for position in [state["position"], *(step["position"] for step in state["steps"])]:
            assert [type(racer["hand"]) for racer in position["racers"]] == [int, list, int]
            assert "deck" not in position
    replay = http.get(f"{table}/replay").json()
    assert (
        Replay.read(replay).game().rewards
        == state["rewards"]
        == http.post("/v1/frames", json=replay).json()["rewards"]
    )


def test_undo_takes_back_a_move_and_the_replies_once_and_the_luck_stays_the_same(http):
    table, start = sit(http, [None, "greedy"])
    assert (start["can_undo"], http.post(f"{table}/undo").status_code) == (False, 409)

    def one_round():
        http.post(f"{table}/play", json={"actions": ["forward"]})
        rolled = http.get(table).json()
        http.post(f"{table}/play", json={"actions": ["end_turn"]})
        return rolled, http.post(f"{table}/bot-turn").json()

    rolled, answered = one_round()
    assert http.post(f"{table}/undo", params={"at": 1}).status_code == 409
    for _ in range(2):
        assert http.post(f"{table}/undo", params={"at": answered["moves"]}).json() == rolled | {"undos": 1}
    assert http.post(f"{table}/undo").json() == start | {"undos": 2}
    assert one_round()[1] == answered | {"undos": 2}


def test_a_request_from_before_an_undo_is_refused_even_at_the_same_number_of_moves(http):
    table, _ = sit(http, [None, "greedy"], "rabbit")
    for route, body in [
        ("play", {"actions": ["heading:0"]}),
        ("undo", {}),
        ("play", {"actions": ["heading:10"]}),
    ]:
        http.post(f"{table}/{route}", json=body)
    now, then = http.get(table), {"at": 1, "undos": 0}
    answers = [http.post(f"{table}/{route}", params=then, json={}) for route in ("undo", "hint", "bot-turn")]
    answers.append(http.post(f"{table}/play", json={"actions": ["aim:80"], **then}))
    assert {(answer.status_code, answer.json()["error"]) for answer in answers} == {
        (409, "the game moved on meanwhile")
    }
    assert (http.get(table).json(), now.headers["cache-control"]) == (now.json(), "no-store")
    assert http.post(f"{table}/play", json={"actions": ["aim:80"], "at": 1, "undos": 1}).is_success


def test_among_people_only_moves_that_showed_nothing_hidden_can_be_undone():
    position = {
        "game": "machbox",
        "racers": [
            {"lane": 0, "row": 9, "hand": ["steal", "sand"]},
            {"lane": 3, "row": 9, "hand": ["police"]},
        ],
    }
    hosted, offered = hosting.HostedGame(rally_env.from_position(position), [None, None]), []
    for action in ("forward", "play:steal:1", "play:sand"):
        hosted.play([action])
        offered.append(hosted.state(0).can_undo)
    hosted.undo()
    with pytest.raises(HTTPException, match="nothing hidden"):
        hosted.undo()
    assert (offered, hosted.game.moves) == ([True, False, True], ["forward", "play:steal:1"])


@pytest.mark.slow
@pytest.mark.parametrize("game", ["machbox", "rabbit"])
def test_the_thoughts_of_a_search_are_its_own_and_never_its_guides(http, game):
    table, _ = sit(http, ["search", "search"], game)
    steps = [step for _ in range(4) for step in http.post(f"{table}/bot-turn").json()["steps"]]
    assert http.get(table, params={"since": 0}).json()["steps"] == steps
    assert {(step["thought"]["by"], step["thought"]["is_search"]) for step in steps} == {("search", True)}
    steps += http.post("/v1/frames", json=http.get(f"{table}/replay").json()).json()["steps"]
    for step in steps:
        shares = step["thought"]["probabilities"]
        assert step["thought"]["by"] == "ppo" or shares[step["action"]] == max(shares.values())


def test_a_table_of_bots_has_no_move_to_undo(http):
    table, _ = sit(http, ["greedy", "greedy"])
    http.post(f"{table}/bot-turn")
    assert "no move to undo" in http.post(f"{table}/undo").text


def test_where_people_play_each_other_a_turn_is_final_and_there_is_no_late_hint(http):
    table, _ = sit(http, [None, None])
    assert not http.post(f"{table}/play", json={"actions": ["end_turn"]}).json()["can_undo"]
    assert http.post(f"{table}/undo").status_code == 403
    assert [http.post(f"{table}/hint", params={"at": at}, json={}).status_code for at in (0, 1)] == [409, 200]


@pytest.mark.parametrize("actions", [["forward", "forward"], ["end_turn", "end_turn"], ["stone:1:1"]])
def test_all_of_the_actions_are_played_or_none(http, actions):
    table, state = sit(http, [None, "greedy"])
    assert http.post(f"{table}/play", json={"actions": actions}).status_code == 422
    assert http.get(table).json() == state


def test_nobody_plays_out_of_turn(http):
    table, _ = sit(http, [None, "greedy"], "rabbit")
    assert http.post(f"{table}/bot-turn").status_code == 409
    assert http.post(f"{table}/play", json={"actions": ["stone:12:0"]}).json()["position"]["rabbits"][0][
        "at"
    ] == [12, 0]
    assert http.post(f"{table}/play", json={"actions": ["call"]}).status_code == 409
    assert (http.delete(table).status_code, http.get(table).status_code) == (204, 404)


def test_a_full_server_refuses_the_newcomer_unless_a_game_is_over_or_abandoned(monkeypatch):
    monkeypatch.setattr(hosting, "MAX_TABLES", 2)
    store = hosting.SessionStore()
    first, second, third, fourth = (
        hosting.HostedGame(rally_env.new_game("rabbit", max_rounds=1), [None, None]) for _ in range(4)
    )
    store.add(first), store.add(second)
    with pytest.raises(HTTPException, match="is full") as refusal:
        store.add(third)
    assert (refusal.value.status_code, store.find(first.id), store.find(second.id)) == (429, first, second)
    second.play(["call"]), second.play(["call"]), store.add(third)
    first.touched -= hosting.MAX_IDLE_SECONDS + 1
    store.add(fourth)
    for table in (first, second):
        with pytest.raises(HTTPException, match="no such table"):
            store.find(table.id)
    assert (store.find(third.id), store.find(fourth.id)) == (third, fourth)
