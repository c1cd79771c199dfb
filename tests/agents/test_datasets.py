"""Collecting bots' decisions as Minari datasets, and reading them back."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest
from minari.namespace import list_local_namespaces

import rally_env
from rally_agents import Analysis, BotError, collect, load_bot, read_dataset
from rally_agents.arena import replay_from_log, run_arena
from rally_agents.bots import Runner, load_player
from rally_agents.bots.base import seat_seed
from rally_agents.bots.single import SingleGame
from rally_agents.collecting import episodes as episodes_module
from rally_agents.collecting.playing import deal_seed
from rally_agents.collecting.replaying import read_as
from rally_env import Batch, Game, RallyError
from tests import guests
from tests.env.rabbit.tables import box
from tests.helpers import DATA, running
from tests.own_games.conftest import _restored_registry, example  # noqa: F401 (fixtures)


def opened(folder):
    """The episodes and their metadata, as Minari reads them."""
    dataset = minari.MinariDataset(Path(folder, "data"))
    assert dataset.total_steps == sum(map(len, dataset))
    return list(dataset), list(dataset.storage.get_episode_metadata(dataset.episode_indices))


def played_alone(variant, bots, seed, number):
    seed = deal_seed(seed)
    game, seats = Game.deal(variant, seed, number), range(variant.players)
    runner = Runner(SingleGame(game), [load_player(bot, variant) for bot in bots])
    runner.seat(
        0, [(seat + number) % len(bots) for seat in seats], [seat_seed(seed, number, s) for s in seats]
    )
    while not game.is_over:
        runner.step()
    return game


def decisions_of(finished, seat):
    """The seat's view at each of its choices, with its move."""
    game = finished.rewound()
    for move in finished.moves:
        if game.to_move == seat and len(game.legal_actions()) > 1:
            yield game.position(seat), move
        game.play(move)


def check_episode(episode, game, seat, kind="features"):
    """Its observations and masks must be what follows from the seat's views alone."""
    views, moves = zip(*decisions_of(game, seat), strict=True)
    observations, masks = zip(*(rally_env.read_view(view).observe(kind) for view in views), strict=True)
    assert np.allclose(episode.observations, [*observations, game.observation(seat, kind)], atol=1e-4)
    assert np.array_equal(episode.infos["action_mask"], [*masks, 0 * masks[0]])
    assert [game.action_names[action] for action in episode.actions] == list(moves)
    before = [0] * (len(moves) - 1)
    assert episode.rewards.tolist() == pytest.approx([*before, game.rewards[seat]])
    assert episode.terminations.tolist() == [*before, not game.is_cut_off]
    assert episode.truncations.tolist() == [*before, game.is_cut_off]


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("game", "bots", "options"),
    [
        ("machbox", ["ppo,temperature=1", "greedy"], {"max_rounds": 6, "players": 3}),
        ("machbox", ["greedy"], {"max_rounds": 3, "observation": "planes"}),
        ("rabbit", ["ppo", "random"], {"observation": "raw"}),
        ("rabbit", ["tests.guests:Seeded", "greedy"], {}),
    ],
)
def test_each_seat_gets_an_episode_of_what_it_knew(game, bots, options, tmp_path, monkeypatch):
    monkeypatch.setattr(episodes_module, "_MOST_BYTES", 50_000)
    written, variant = collect(game, bots, 3, tmp_path, seed=7, **options), rally_env.variant(game, **options)
    episodes, labels = opened(tmp_path)
    assert written == sum(map(len, episodes))
    assert [(each["game"], each["seat"], each["bot"]) for each in labels] == [
        (number, seat, bots[(seat + number) % len(bots)])
        for number in range(3)
        for seat in range(variant.players)
    ]
    for episode, label in zip(episodes, labels, strict=True):
        check_episode(
            episode, played_alone(variant, bots, 7, label["game"]), label["seat"], variant.observation
        )
        assert ("probabilities" in episode.infos) == label["bot"].startswith("ppo")


@pytest.mark.slow_after_first
@pytest.mark.parametrize(("bot", "field"), [("medium", "probabilities"), ("search,nodes=128", "policy")])
def test_the_probabilities_are_those_of_the_bots_analysis(bot, field, tmp_path):
    collect("rabbit", [bot, "greedy"], 2, tmp_path, only=bot, max_rounds=3)
    variant, (episodes, labels) = rally_env.variant("rabbit", max_rounds=3), opened(tmp_path)
    assert [each["seat"] for each in labels] == [0, 1]
    game, judge = played_alone(variant, [bot, "greedy"], 0, 1), load_bot(bot, variant)
    for (view, _), row in zip(decisions_of(game, 1), episodes[1].infos["probabilities"][:-1], strict=True):
        policy = getattr(judge.analyse(view), field)
        assert row == pytest.approx([policy.get(name, 0) for name in variant.action_names], abs=2e-3)


def test_probabilities_that_are_no_distribution_are_refused(tmp_path):
    class Unsure(guests.First):
        def analyse(self, position):
            return Analysis("call", {"call": 0.5}, None)

    with pytest.raises(BotError, match=r"Unsure.*do not add up to 1"):
        collect("rabbit", [Unsure()], 1, tmp_path)
    assert not list(tmp_path.iterdir())


def test_it_holds_neither_the_seed_nor_a_hidden_rule(tmp_path):
    collect(
        "rabbit", ["greedy"], 1, tmp_path, seed=918273645, obstacles=[box(17.125, 20, 19, 22)], max_rounds=2
    )
    text = "".join(file.read_text("latin-1") for file in tmp_path.glob("data/*"))
    assert "max_rounds" in text
    assert not any(
        secret in text for secret in ("918273645", str(deal_seed(918273645)), "17.125", '"obstacles')
    )
    assert read_as(tmp_path, "relative", "relative") is None


def test_it_does_not_tell_the_secret_seed_of_a_log(tmp_path):
    run_arena("rabbit", ["greedy", "random"], 4, seed := 2**50 + 1, log=tmp_path / "log", max_rounds=2)
    collect("rabbit", out=tmp_path / "out", log=tmp_path / "log")
    assert not any(str(seed) in file.read_text("latin-1") for file in tmp_path.glob("out/data/*"))


@pytest.mark.slow_after_first
@pytest.mark.parametrize("seed", [0, 7])
def test_no_collection_has_the_deals_of_a_match(seed, tmp_path):
    collect("rabbit", ["greedy"], 4, tmp_path, seed=seed, max_rounds=1)
    decisions = read_dataset(tmp_path)
    tested = {
        Game.deal(rally_env.variant("rabbit", max_rounds=1), seed, n).observation().tobytes()
        for n in range(4)
    }
    assert not tested & {row.tobytes() for row in decisions.observations}


@pytest.mark.slow
def test_in_a_game_without_chance_the_games_differ_and_hold_only_the_bots_moves(tmp_path, example):  # noqa: F811
    example("connect_four")
    collect("connect_four", [guests.First()], 20, tmp_path / "played")
    run_arena("connect_four", [guests.First(), guests.First()], 20, log=tmp_path / "log")
    collect("connect_four", out=tmp_path / "logged", log=tmp_path / "log")
    collect("connect_four", [guests.First()], 20, tmp_path / "chats", format="chat")
    for name in ("logged", "played"):
        decisions = read_dataset(tmp_path / name)
        assert len({row.tobytes() for row in decisions.observations[decisions.is_first]}) >= 18
        assert np.array_equal(decisions.actions, decisions.masks.argmax(axis=1))
        assert np.array_equal(
            read_as(tmp_path / name, "features", "numbered").observations, decisions.observations
        )
    assert len((tmp_path / "chats").read_text().splitlines()) == len(decisions.actions)


@pytest.mark.slow
def test_minari_finds_it_by_name_and_recovers_its_environment(rally, monkeypatch):
    status, shown, _ = rally(
        "collect", "rabbit", "ppo", "--games=2", "--out=race-v0", "--observation=raw", "--players=3"
    )
    monkeypatch.setenv("MINARI_DATASETS_PATH", ".")
    dataset = minari.load_dataset("race-v0")
    assert (status, shown) == (0, f"Wrote {dataset.total_steps} decisions to race-v0.\n")
    assert list(minari.list_local_datasets()) == [dataset.spec.dataset_id]
    env = dataset.recover_environment()
    assert (env.observation_space, env.action_space.n) == (dataset.observation_space, dataset.action_space.n)
    assert all(env.observation_space.contains(row) for row in dataset[0].observations)


def test_a_log_gives_its_games_under_its_own_rules(rally):
    run_arena("machbox_v0", {"a": "greedy", "b": "random"}, 4, log="log", sealed=True, max_rounds=4)
    with Path("log").open("a") as log:
        log.write('{"log_version":1,"dea')
    assert rally("collect", "machbox", "--log=log", "--only=b", "--out=data")[0] == 0
    episodes, labels = opened("data")
    assert len(episodes) == 4
    for episode, label in zip(episodes, labels, strict=True):
        replay = replay_from_log("log", label["game"] + 1)
        assert replay.players[label["seat"]] == "b"
        check_episode(episode, replay.game(), label["seat"])
    chats = collect("machbox", out="chats", log="log", only="b", games=1, format="chat")
    assert chats == len(episodes[0])


def test_a_log_whose_moves_do_not_give_its_result_is_refused_at_that_line(tmp_path):
    first, second = map(json.loads, (DATA / "formats/log_1_with_match_id.jsonl").read_text().splitlines()[:2])
    (log := tmp_path / "log").write_text(
        f"{json.dumps(first)}\n{json.dumps(second | {'rewards': [0.5, 0]})}\n"
    )
    with pytest.raises(RallyError, match="line 2: rewards"):
        collect("rabbit", out=tmp_path / "data", log=log)


def test_forfeited_games_are_left_out(tmp_path):
    run_arena("machbox", ["greedy", guests.Cheats()], 2, log=tmp_path / "log")
    with (
        pytest.warns(UserWarning, match="2 of 2 games were"),
        pytest.raises(RallyError, match="no decisions"),
    ):
        collect("machbox", out=tmp_path / "none", log=tmp_path / "log")
    assert not (tmp_path / "none").exists()
    with pytest.warns(UserWarning, match="game 2 is left out, since FailsInSeatOne"):
        collect("machbox", [guests.FailsInSeatOne(illegal=True), "greedy"], 3, tmp_path / "some")
    assert [each["game"] for each in opened(tmp_path / "some")[1]] == [0, 0, 2, 2]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["greedy", "--out=."], "is not empty"),
        (["greedy", "--out=log"], "log is a file"),
        (["greedy", "--out=new", "--history=2"], "for the format chat"),
        (["greedy", "--out=new", "--observation=x"], "observation"),
        (["--out=new"], "at least one bot"),
        (["greedy", "--out=new", "--log=log"], "left out for a log"),
        (["--out=new", "--log=absent"], "there is no log absent"),
        (["--out=new", "--log=log", "--only=ppo"], "only: should be one of greedy, random"),
        (["--out=new", "--log=log", "--rule=risk=true"], "has another risk"),
        (["--out=log", "--log=log", "--format=chat"], "is an input"),
    ],
)
def test_a_mistake_is_refused_and_no_file_is_touched(rally, more, cause):
    before = Path(shutil.copy(DATA / "formats/log_1_with_match_id.jsonl", "log")).read_bytes()
    status, _, error = rally("collect", "rabbit", *more)
    assert (status, cause in error) == (2, True)
    assert {file.name: file.read_bytes() for file in Path().iterdir()} == {"log": before}


def test_an_interrupted_collection_keeps_its_games(tmp_path):
    def stop(done, planned):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        collect("rabbit", [guests.First()], 9, tmp_path, on_progress=stop, max_rounds=2)
    assert len(opened(tmp_path)[0]) == 2


@pytest.mark.slow
def test_a_killed_collection_opens(tmp_path):
    command = [sys.executable, "-m", "rally_agents", "collect", "rabbit", "ppo", "--games=1e6", "--out=out"]
    with running(command, tmp_path, stdout=subprocess.DEVNULL) as process:
        while not (tmp_path / "out/data/episodes-1024.hdf5").exists():
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(signal.SIGKILL)
        process.wait()
    episodes, labels = opened(tmp_path / "out")
    assert len(episodes) >= 512
    assert labels[-1]["seat"] == 1


@pytest.mark.skipif(os.name == "nt", reason="limits the size of files")
@pytest.mark.parametrize("games_that_fit", [0, 2])
def test_a_full_disk_leaves_whole_games_or_nothing(games_that_fit, tmp_path):
    import resource

    def fill(done, planned):
        if done == games_that_fit:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        fill(0, 9)
        with pytest.raises(RallyError, match=r"cannot write .*episodes-\d\.hdf5"):
            collect("rabbit", [guests.First()], 9, tmp_path / "out", on_progress=fill, max_rounds=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(opened(tmp_path / "out")[0]) == 4 if games_that_fit else not list(tmp_path.iterdir())


def test_a_second_collection_is_kept_out_of_the_folder(tmp_path):
    def intrude(done, planned):
        with ThreadPoolExecutor() as other, pytest.raises(RallyError, match="another command is writing"):
            other.submit(collect, "rabbit", ["random"], 1, tmp_path).result()

    collect("rabbit", ["greedy"], 2, tmp_path, on_progress=intrude)
    assert {label["bot"] for label in opened(tmp_path)[1]} == {"greedy"}


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Collects into Minari's own folder, and returns the dataset as Minari loads it by its id."""
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def collected(name, bots=("ppo", "greedy"), **options):
        collect("rabbit", bots, 2, tmp_path / name, **options)
        return minari.load_dataset(name)

    return collected


@pytest.mark.filterwarnings("error")
def test_minari_lists_datasets_in_their_namespaces(store):
    store("mine/races/a-v0"), store("b-v1")
    assert list(minari.list_local_datasets()) == ["b-v1", "mine/races/a-v0"]
    assert list_local_namespaces() == ["mine", "mine/races"]
    with pytest.raises(RallyError, match="would keep Minari from listing"):
        store("unversioned")


@pytest.mark.slow_after_first
@pytest.mark.parametrize("options", [{}, {"obstacles": [box(17, 20, 19, 22)]}], ids=["open", "hidden rule"])
def test_what_minari_picks_splits_and_combines_reads_back(store, tmp_path, options):
    one, other = store("a-v0", **options), store("ns/b-v0", seed=1, **options)
    picked, (_, split) = (
        one.filter_episodes(lambda each: each.id % 2 == 1),
        minari.split_dataset(other, [1, 3], 0),
    )
    minari.combine_datasets([picked, split], "ns/both-v0")
    wanted = [*picked, *split]
    for given, episodes in [(picked, wanted[:2]), (split, wanted[2:]), (tmp_path / "ns/both-v0", wanted)]:
        actions = np.concatenate([episode.actions for episode in episodes])
        assert np.array_equal(read_dataset(given, "rabbit").actions, actions)
        assert np.array_equal(read_dataset(episodes).actions, actions)
    with pytest.raises(RallyError, match="is of rabbit_v0"):
        read_dataset(tmp_path / "ns/both-v0", "machbox")
    assert options or np.array_equal(read_as(tmp_path / "ns/both-v0", "raw", "numbered").actions, actions)


def test_a_dataset_of_the_first_format_combines_with_a_new_one(store, tmp_path):
    old, new = minari.MinariDataset(DATA / "formats/dataset_1/data"), store("new-v0")
    for name, parts in {"a-v0": [old, new], "b-v0": [new, old]}.items():
        minari.combine_datasets(parts, name)
        assert len(read_dataset(tmp_path / name, "rabbit").actions) == old.total_steps + new.total_steps


def test_the_recovered_environment_takes_a_time_limit_as_in_d3rlpys_loader(store):
    env = store("race-v0").recover_environment()
    limited = gymnasium.wrappers.TimeLimit(env.unwrapped, env.spec.max_episode_steps)
    assert not limited.step(limited.reset(seed=0)[1]["action_mask"].argmax())[3]


@pytest.mark.slow
@pytest.mark.parametrize("bots", [("ppo", "greedy"), ("greedy", "ppo")])
def test_torchrl_loads_it(store, tmp_path, monkeypatch, bots):
    """Its loader ends in `memmap_like`, which keeps the values of no dataset. So this looks before that."""
    from tensordict import TensorDict
    from torchrl.data.datasets import MinariExperienceReplay

    monkeypatch.setattr(TensorDict, "memmap_like", TensorDict.memmap)
    decisions = read_dataset(store("race-v0", bots))
    steps = MinariExperienceReplay("race-v0", 4, root=tmp_path / ".torchrl", load_from_local_minari=True)[:]
    assert np.array_equal(steps["observation"], decisions.observations)
    assert np.array_equal(steps["action"], decisions.actions)
    assert np.array_equal(steps["info", "action_mask"], decisions.masks)


@pytest.mark.slow
def test_its_games_are_played_again_for_another_observation_and_relative_actions(tmp_path):
    bots, variant = ["ppo,temperature=1", "greedy"], rally_env.variant("machbox", max_rounds=6)
    collect(variant, bots, 2, tmp_path, only=bots[0])
    stored, seen = read_dataset(tmp_path), read_as(tmp_path, "relative", "relative")
    games = [
        rally_env.read_view(view).determinize(0)
        for number in range(2)
        for view, _ in decisions_of(played_alone(variant, bots, 0, number), seat=number)
    ]
    batch = Batch.from_games(games, observation="relative", actions="relative")
    assert np.allclose(seen.observations, batch.observations, atol=1e-5)
    assert np.array_equal(seen.masks, batch.masks)
    assert np.array_equal(batch.renumbering.to_numbered(seen.actions), stored.actions)
    rows = np.arange(len(games))
    assert np.array_equal(seen.probabilities[rows, seen.actions], stored.probabilities[rows, stored.actions])
    assert seen.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("name", ["dataset_1", "dataset_1_seed_5000", "dataset_2"])
def test_the_games_of_stored_datasets_are_played_again(name):
    stored, again = (
        read_dataset(DATA / "formats" / name),
        read_as(DATA / "formats" / name, "features", "numbered"),
    )
    assert all(np.allclose(one, other, atol=1e-5) for one, other in zip(stored, again, strict=True))


def test_the_reader_gives_each_decision_once_with_a_target(tmp_path):
    written = collect("rabbit", ["ppo", "greedy"], 2, tmp_path)
    decisions, (episodes, _) = read_dataset(tmp_path, "rabbit"), opened(tmp_path)
    starts = np.flatnonzero(decisions.is_first)
    assert len(decisions.actions) == written
    for start, end, episode in zip(starts, [*starts[1:], written], episodes, strict=True):
        own, taken = decisions.take(slice(start, end)), np.eye(decisions.masks.shape[1])[episode.actions]
        assert np.array_equal(own.observations, episode.observations[:-1])
        assert np.array_equal(own.masks, episode.infos["action_mask"][:-1])
        assert np.array_equal(own.actions, episode.actions)
        assert np.array_equal(own.probabilities, episode.infos.get("probabilities", taken)[: len(taken)])
        assert set(own.returns) == {episode.rewards[-1]}


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("machbox", {}, "is of rabbit_v0, not machbox"),
        ("rabbit", {"observation": "raw"}, "has the observation features, not raw"),
    ],
)
def test_the_reader_refuses_a_dataset_that_does_not_fit(game, options, cause):
    with pytest.raises(RallyError, match=cause):
        read_dataset(DATA / "formats/dataset_1", rally_env.variant(game, **options))


def test_the_reader_names_a_dataset_that_is_damaged_or_missing(tmp_path):
    with pytest.raises(RallyError, match="there is no dataset"):
        read_dataset(tmp_path)
    folder = shutil.copytree(DATA / "formats/dataset_1", tmp_path / "copy")
    (folder / "data/1/part-0.arrow").write_bytes(b"ARROW1")
    with pytest.raises(RallyError, match="cannot read the dataset"):
        read_dataset(folder)


def test_a_dataset_of_the_first_format_is_read():
    decisions, (episodes, _) = read_dataset(DATA / "formats/dataset_1"), opened(DATA / "formats/dataset_1")
    assert decisions.returns[decisions.is_first].tolist() == [episode.rewards[-1] for episode in episodes]
    assert decisions.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert 0 < decisions.probabilities.max(axis=1).min() < 1
