"""The environments whose observations are prompts and whose actions are a model's replies."""

import copy
import pickle
from unittest import mock

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import review
from rally_agents.envs import TextAECEnv, TextEnv
from rally_env import IllegalAction, RallyError, Replay
from rally_env.core.rewards import RewardRange
from tests.env.machbox.tables import racer, table

RABBIT, MACHBOX = "rally/RabbitText-v0", "rally/MachboxText-v1"


def first_legal(info):
    return f"Let me see. MOVE: {info['legal'][0]}"


def to_the_end(env, info, reply=first_legal):
    steps = []
    while info["legal"]:
        steps.append(env.step(reply(info)))
        info = steps[-1][-1]
    return steps


@pytest.mark.parametrize("known_as", [RABBIT, MACHBOX, "rally/MachboxText-v0"])
def test_it_passes_gymnasiums_checker(known_as):
    check_env(gymnasium.make(known_as, opponents=["greedy"]).unwrapped, skip_render_check=True)


@pytest.mark.filterwarnings("ignore:Action space for each agent probably")
def test_it_passes_pettingzoos_checkers(name):
    api_test(TextAECEnv(name), num_cycles=20)
    seed_test(lambda: TextAECEnv(name), num_cycles=20)


@pytest.mark.parametrize("options", [{}, {"system": "Win.", "history": 3, "constrain": True}])
def test_it_asks_exactly_what_an_llm_player_is_asked(endpoint, options):
    def reply(messages):
        legal = messages[-1]["content"].split("Legal actions: ")[1].splitlines()[0].split(", ")
        return "Dunno." if len(messages) == 2 and len(legal) % 3 == 0 else f"MOVE: {legal[-1]}"

    endpoint.answer = lambda request: reply(request["messages"])
    model = ",".join(["llm:m", *(f"{key}={value}" for key, value in options.items())])
    numeric = gymnasium.make("rally/Machbox-v1", opponents=[model], seat=1, max_rounds=4).unwrapped
    text = gymnasium.make(MACHBOX, opponents=["greedy"], seat=0, max_rounds=4, **options)
    greedy, info = load_bot("greedy"), text.reset(seed=3)[1]
    numeric.reset(seed=3)
    while not numeric.game.is_over:
        numeric.step(numeric.game.action_names.index(greedy.choose(numeric.game.position())))
    steps = to_the_end(text, info, lambda info: reply(info["messages"]))
    asked = [info["messages"], *(step[-1]["messages"] for step in steps[:-1])]
    assert asked == [request["messages"] for request in endpoint.requests]
    assert {len(messages) for messages in asked} == {2, 4}


def test_a_game_has_no_forced_move_and_pays_its_result_at_the_end():
    env = gymnasium.make(MACHBOX, opponents=["greedy"], length=20)
    prompt, info = env.reset(seed=0)
    assert prompt == "\n\n".join(message["content"] for message in info["messages"])
    *steps, last = to_the_end(env, info, lambda info: f"MOVE: {info['legal'][-1]}")
    assert all(len(step[-1]["legal"]) > 1 and step[1:4] == (0, False, False) for step in steps)
    assert (last[1:4], last[-1].keys()) == ((-1, True, False), info.keys())
    game = env.unwrapped.game
    own = [each for each in map(copy.copy, Replay.of(game).games()) if each.to_move == info["seat"]]
    assert any(len(each.legal_actions()) == 1 for each in own)


def test_a_game_that_is_cut_off_is_truncated():
    env = TextEnv("rabbit", max_rounds=2)
    assert to_the_end(env, env.reset(seed=0)[1])[-1][2:4] == (False, True)


def test_a_bad_reply_is_asked_for_again_and_the_last_try_forfeits():
    env = gymnasium.make(RABBIT, tries=2)
    env.reset(seed=0)
    moves = env.unwrapped.game.moves
    prompt, reward, terminated, _, info = env.step("MOVE: 飛ぶ")
    assert (reward, terminated, info["error"], env.unwrapped.game.moves) == (
        0,
        False,
        "'飛ぶ' is not legal now",
        moves,
    )
    assert prompt in env.observation_space
    assert (env.step("call")[-1]["action"], env.step("Hmm.")[2]) == ("call", False)
    _, reward, terminated, truncated, info = env.step("Hmm.")
    assert (reward, terminated, truncated, info["forfeit"], info["legal"]) == (-1, True, False, True, [])
    with pytest.raises(RallyError, match="call reset"):
        env.step("call")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike_and_apart(duplicate):
    env = gymnasium.make(MACHBOX, opponents=["random"], max_rounds=3, tries=2)
    info = env.step(first_legal(env.reset(seed=1)[1]))[-1]
    env.step("Hmm.")
    twin, loser = duplicate(env), duplicate(env)
    assert loser.step("Hmm.")[-1]["forfeit"]
    assert to_the_end(twin, info) == to_the_end(env, info)
    assert twin.reset() == env.reset()


def test_a_judge_takes_each_moves_cost_off_the_reward():
    env = TextEnv("rabbit", judge="ppo", seat=0, distance=40, max_rounds=2)
    steps = to_the_end(env, env.reset(seed=0)[1], lambda info: info["legal"][-1])
    costs = [row["cost"] for row in review(Replay.of(env.game), "ppo") if row["seat"] == 0]
    assert ([step[-1]["cost"] for step in steps], max(costs) > 0.02) == (pytest.approx(costs), True)
    assert sum(step[1] for step in steps) == pytest.approx(env.game.rewards[0] - sum(costs))


def test_a_forfeit_costs_the_whole_win_chance():
    env = TextEnv("rabbit", judge="ppo", tries=1, seat=0)
    env.reset(seed=0)
    chance = load_bot("ppo", "rabbit").analyse(env.game.position()).win_chance
    assert env.step("I give up.")[1] == pytest.approx(-1 - chance, abs=0.1)


@pytest.mark.parametrize("worst", [-0.5, -1, -7])
def test_a_model_that_only_answers_illegally_gets_no_more_than_the_worst_reward(worst):
    env = TextEnv("rabbit", opponents=["random"], illegal="forfeit")
    info = env.reset(seed=0)[1]
    with mock.patch("rally_env.core.payoffs.paid_range", return_value=RewardRange(worst, 1)):
        steps = to_the_end(env, info, lambda info: "MOVE: aim:20")
    assert [step[1] for step in steps] == [0, 0, min(worst, -1)]


def test_a_prompt_holds_no_hidden_card():
    positions = (table(racer(0, 9, "drift"), racer(3, 9, card)) for card in ("police", "sand"))
    env = TextEnv("machbox", opponents=["greedy"])
    one, other = (env.reset(seed=0, options={"position": position}) for position in positions)
    assert (one == other, "holds drift" in one[0]) == (True, True)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_gymnasiums_vector_environments_take_it(mode):
    more = {"shared_memory": False} if mode == "async" else {}
    envs = gymnasium.make_vec(RABBIT, 2, mode, vector_kwargs=more, opponents=["greedy"])
    envs.reset(seed=0)
    prompts, _, _, _, infos = envs.step(["MOVE: heading:0", "Hmm."])
    envs.close()
    assert (infos["action"].tolist(), ["will not do" in each for each in prompts]) == (
        ["heading:0", ""],
        [False, True],
    )


def test_shared_memory_is_refused_since_it_would_lose_the_prompts():
    with pytest.raises(ValueError, match="shared_memory=False"):
        gymnasium.make_vec(RABBIT, 2, "async", opponents=["greedy"])


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"tries": 0}, RallyError, "tries"),
        ({"illegal": "random"}, RallyError, "`tries` governs"),
        ({"judge": "greedy"}, BotError, "no win chances"),
    ],
)
@pytest.mark.parametrize("make", [TextEnv, TextAECEnv])
def test_a_bad_option_is_refused_at_once(make, options, error, cause):
    with pytest.raises(error, match=cause):
        make("rabbit", **options)


@pytest.mark.parametrize("make", [TextEnv, TextAECEnv])
def test_an_action_that_is_no_text_is_an_error_and_no_bad_reply(make):
    (env := make("rabbit", tries=1)).reset(seed=0)
    with pytest.raises(IllegalAction, match="as a string"):
        env.step(0)
    env.step("call")


def self_play(env, reply):
    """What `last` paid each agent in all, and the costs in their infos."""
    paid, costs = dict.fromkeys(env.agents, 0.0), dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, info = env.last()
        paid[agent] += reward
        env.step(None if terminated or truncated else reply(env, info))
        costs[agent] += 0 if terminated or truncated else env.infos[agent]["cost"]
    return list(paid.values()), list(costs.values())


def test_in_self_play_every_seat_is_paid_its_result_less_its_own_costs():
    (env := TextAECEnv("rabbit", judge="ppo", distance=20)).reset(seed=0)
    bot = load_bot("ppo", "rabbit")
    paid, costs = self_play(
        env,
        lambda env, info: (
            "aim:20" if "aim:20" in info["legal"] and env.game.turn < 2 else bot.choose(env.game.position())
        ),
    )
    assert (sorted(env.game.rewards), min(costs) > 0) == ([-1, 1], True)
    assert paid == pytest.approx(
        [result - cost for result, cost in zip(env.game.rewards, costs, strict=True)]
    )


def test_in_self_play_only_the_mover_is_asked_and_never_for_a_forced_move():
    def reply(env, info):
        waiting = [agent for agent in env.agents if agent != env.agent_selection]
        assert len(info["legal"]) > 1
        for agent in waiting:
            seat = env.infos[agent]["seat"]
            assert (env.observe(agent), env.infos[agent]["messages"]) == (env.game.render(seat), [])
        return info["legal"][-1]

    (env := TextAECEnv("machbox", players=3, max_rounds=2)).reset(seed=0)
    self_play(env, reply)
    assert (env.game.is_cut_off, env.game.moves.count("end_turn")) == (True, 6)


def test_in_self_play_a_forfeit_pays_as_in_the_arena_and_a_copy_is_apart():
    (env := TextAECEnv(rally_env.variant("rabbit", players=3), tries=2)).reset(seed=0)
    env.step("call")
    env.step("Hmm.")
    assert self_play(env.copy(), lambda env, info: "Hmm.")[0] == [0.5, -1, 0.5]
    assert (env.agent_selection, any(env.terminations.values())) == ("player_1", False)


@pytest.mark.parametrize("make", [TextEnv, TextAECEnv])
def test_a_bots_move_is_a_reply_in_the_form_that_is_asked_for(make):
    (env := make("rabbit", constrain=True)).reset(seed=0)
    bot, before = load_bot("greedy", "rabbit"), len(env.game.moves)
    assert bot.move(env) == f'{{"action": "{bot.move(env.game)}"}}'
    env.step(bot.move(env))
    assert len(env.game.moves) > before
