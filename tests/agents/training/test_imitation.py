"""Learning from a teacher, or from a dataset."""

import csv

import numpy as np
import pytest

import rally_agents
from rally_agents import BatchBot, load_bot
from rally_agents.bots import BotError
from rally_agents.config import Config, ImitationConfig
from rally_agents.training import resume, train
from rally_agents.training.trainer import build_model
from rally_env import Batch, RallyError, read_view
from tests.agents.training.test_memory import NETWORKS, recipe, share_named_rightly


class Recalling(BatchBot):
    """Plays the game `recall` perfectly."""

    def __init__(self):
        self.cards = {}

    def act(self, observations, masks, seeds, context):
        keys = list(zip(context.games, context.seats, strict=True))
        self.cards |= {
            key: seen[:4].argmax()
            for key, seen, is_first in zip(keys, observations, context.is_first, strict=True)
            if is_first
        }
        return np.array([self.cards[key] * (mask.sum() > 1) for key, mask in zip(keys, masks, strict=True)])


class Last:
    def choose(self, position):
        return rally_agents.bots.base.movers_view(position).legal_actions()[-1]


class Failing:
    def choose(self, position):
        raise KeyError("no idea")


def small(imitation, **more):
    usual = {"game": "machbox", "steps": 40_000, "threads": 1, "report": {"games": 2}}
    ppo = {"games": 64, "minibatch": 256}
    return Config.read(usual | {"network": {"hidden": [64]}, "ppo": ppo, "imitation": imitation} | more)


def agreement(student, teacher):
    """The share of the teacher's choices, in its own games, that the student would make too."""
    batch, same = Batch("machbox", 64, seed=9, skip_forced=True), []
    student, teacher = load_bot(student), load_bot(teacher)
    for _ in range(60):
        theirs = teacher.move(batch)
        same.append(student.move(batch) == theirs)
        batch.step(theirs)
    return np.mean(same)


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("datasets")
    for kind, games in (("features", 60), ("raw", 2)):
        rally_agents.collect("machbox", ["easy", "easy"], games=games, out=folder / kind, observation=kind)
    return {kind: str(folder / kind) for kind in ("features", "raw")}


@pytest.mark.slow_after_first
@pytest.mark.parametrize("actions", ["relative", "numbered"])
def test_the_targets_are_the_teachers_probabilities_in_the_learners_own_games(actions):
    league = {"opponents": ["random"], "share": 0.5}
    config = small({"teacher": "easy"}, actions=actions, league=league, ppo={"games": 16, "rollout": 1})
    model, teacher = build_model(config), load_bot("easy")
    for _ in range(40):
        batch = model.league.parts[0].games.batch
        expected = np.array([teacher.policy_in(read_view(batch.view(slot))) for slot in range(len(batch))])
        rows, numbered = batch.numbered_masks.nonzero()
        columns = batch.renumbering.to_relative(numbered, rows) if batch.renumbering else numbered
        model.collect(model.fraction_done)
        targets, is_learner = model.rollout.targets[0], model.rollout.is_learner[0]
        assert targets[rows, columns] == pytest.approx(expected[rows, numbered] * is_learner[rows], abs=1e-6)
        assert targets.sum(axis=1) == pytest.approx(is_learner * 1.0, abs=1e-5)


def test_a_teacher_that_takes_positions_is_certain_of_its_move():
    model = build_model(small({"teacher": f"{__name__}:Last"}, actions="numbered", ppo={"games": 3}))
    model.collect(model.fraction_done)
    steps = slice(model.rollout.steps)
    masks, targets = model.rollout.masks[steps], model.rollout.targets[steps]
    assert (targets == (masks * (masks[..., ::-1].cumsum(axis=2)[..., ::-1] == 1))).all()


@pytest.mark.slow_after_first
@pytest.mark.parametrize("source", ["teacher", "dataset"])
def test_alone_it_clones(source, datasets, tmp_path):
    imitation = {source: "easy" if source == "teacher" else datasets["features"], "alone": True}
    train(small(imitation), tmp_path, quiet=True)
    assert agreement(tmp_path, "easy") > 0.7
    assert float(list(csv.DictReader((tmp_path / "progress.csv").open()))[-1]["train/imitation_loss"]) > 0


@pytest.mark.slow
def test_without_imitation_the_same_run_is_no_clone(tmp_path):
    train(small({}), tmp_path, quiet=True)
    assert agreement(tmp_path, "easy") < 0.6
    assert "imitation" not in (tmp_path / "progress.csv").read_text()


@pytest.mark.parametrize("source", ["teacher", "dataset"])
@pytest.mark.slow
def test_a_network_with_memory_learns_what_a_teacher_remembered(source, tmp_path):
    if source == "dataset":
        rally_agents.collect("recall", [Recalling(), Recalling()], games=60, out=tmp_path / "data")
    given = f"{__name__}:Recalling" if source == "teacher" else str(tmp_path / "data")
    config = recipe(NETWORKS["gru"], imitation={source: given, "alone": True}, steps=200_000)
    train(config, tmp_path / "run", quiet=True)
    assert share_named_rightly(tmp_path / "run") >= 0.95


def test_the_weight_fades_beside_ppo_and_the_teacher_then_rests():
    def weights(**keys):
        return [ImitationConfig(teacher="ppo", **keys).weight_at(done) for done in (0, 0.25, 1)]

    assert weights() == [1, 0.75, 0]
    assert weights(alone=True) == [1, 1, 1]
    assert weights(weight=0.1) == [0.1, 0.1, 0.1]
    assert weights(weight=(2, 0), until=0.5) == [2, 1, 0]
    model = build_model(small({"teacher": f"{__name__}:Failing", "until": 0.5}))
    with pytest.raises(BotError, match=r"imitation\.teacher: .*Failing.* KeyError"):
        model.collect(model.fraction_done)
    model.num_timesteps = model.config.steps // 2
    model.collect(model.fraction_done)
    assert not model.rollout.targets.any()


def test_a_dataset_sets_the_observation_and_is_found_again_from_another_folder(
    datasets, monkeypatch, tmp_path
):
    monkeypatch.chdir(datasets["raw"] + "/..")
    assert train(small({"dataset": "raw"}, steps=1), tmp_path / "a", quiet=True).config.observation == "raw"
    monkeypatch.chdir(tmp_path)
    assert resume("a", steps=3000, quiet=True).num_timesteps >= 3000


@pytest.mark.slow
def test_a_dataset_of_features_teaches_a_relative_network_at_any_table(datasets, tmp_path):
    config = small({"dataset": datasets["features"]}, rules={"lanes": 9, "length": 20}, steps=1)
    assert train(config, tmp_path, quiet=True).config.actions == "relative"


@pytest.mark.parametrize(
    ("imitation", "more", "complaint"),
    [
        ({"weight": 0.5}, {}, "imitation: needs a teacher or a dataset"),
        ({"teacher": "ppo", "dataset": "x"}, {}, "not both"),
        ({"teacher": "pop"}, {}, "imitation.teacher: there is no bot or file 'pop'"),
        ({"teacher": "rabbit_ppo_obstacles"}, {}, "imitation.teacher: rabbit_ppo_obstacles plays rabbit"),
        ({"dataset": "nowhere"}, {}, "imitation.dataset: there is no dataset in nowhere"),
        ({"dataset": "raw"}, {"observation": "features"}, "has the observation raw, and this network needs"),
        ({"dataset": "features"}, {"game": "rabbit"}, "is of machbox_v1, not rabbit_v0"),
        ({"dataset": "raw"}, {"rules": {"length": 20}}, "does not fit these rules"),
    ],
)
def test_a_source_that_will_not_do_is_refused_before_the_run(imitation, more, complaint, datasets, tmp_path):
    imitation = {key: datasets.get(value, value) for key, value in imitation.items()}
    with pytest.raises(RallyError, match=complaint):
        train(small(imitation, **more), tmp_path / "run", quiet=True)
    assert not (tmp_path / "run").exists()
