"""Events, reasons and saved games over HTTP."""

import rally_env
from tests.env.machbox.tables import racer, table


def post(http, route, **body):
    return http.post(f"/v1/{route}", json=body).raise_for_status().json()


def test_the_stateless_loop_plays_the_game_that_python_does(http, name):
    game, answer = rally_env.new_game(name, 5), post(http, "new", game=name, seed=5)
    for step in range(12):
        action = answer["legal"][step % 2]
        answer = post(http, "apply", saved=answer["saved"], action=action, viewer=1)
        outcome = game.play(action).seen_by(1)
        assert (answer["events"], answer["words"]) == (outcome.events, outcome.words)
        assert (answer["position"], answer["ids"]) == (game.position(), game.ids())
        assert answer["why_not"] == {each: why for each in game.action_names if (why := game.why_not(each))}


def test_apply_needs_one_game_and_one_source_of_luck(http):
    new = post(http, "new", game="rabbit", seed=0)
    saved = {"saved": new["saved"]}
    for body, cause in [
        ({}, "either `saved` or `position`"),
        (saved | {"position": new["position"]}, "either `saved` or `position`"),
        (saved | {"seed": 1}, "its own luck"),
        (saved | {"viewer": 2}, "viewer: "),
    ]:
        answer = http.post("/v1/apply", json=body | {"action": "call"})
        assert (answer.status_code, cause in answer.json()["error"]) == (422, True)


def test_why_not_answers_from_a_view_or_a_whole_position(http):
    view = table(racer(0, 5, "nitro_2"), {"lane": 3, "row": 0, "hand": 2}, seat=0)
    asked = {"position": view, "after": ["play:nitro_2"]}
    assert post(http, "why-not", **asked, action="distance:2") == {"why_not": None}
    assert "at most 2 rows" in post(http, "why-not", **asked, action="distance:3")["why_not"]
    lake = rally_env.new_game("rabbit")
    assert "an island" in post(http, "why-not", position=lake.position(), action="stone:0:0")["why_not"]
    refused = http.post("/v1/why-not", json={"position": lake.position(0), "action": "stone:0:0"})
    assert "needs the whole position" in refused.json()["error"]


def test_a_hosted_game_tells_each_person_only_their_own_secrets(http):
    hosted = post(http, "tables", game="machbox", seats=[None, None], seed=1)["id"]
    post(http, f"tables/{hosted}/play", actions=["end_turn"])
    waiting, mover = (http.get(f"/v1/tables/{hosted}?seat={seat}&since=0").json() for seat in (0, 1))
    drawn = [[each["card"] for each in seen["steps"][0]["events"][2:]] for seen in (waiting, mover)]
    assert drawn[0] == [None] * 5
    assert sorted(drawn[1]) == sorted(mover["position"]["racers"][1]["hand"])
    assert waiting["why_not"] == {}
    assert sorted([*mover["why_not"], *mover["legal"]]) == sorted(rally_env.variant("machbox").action_names)
    assert mover["ids_before"] == mover["steps"][0]["ids"] == mover["ids"] == [0, 1]
