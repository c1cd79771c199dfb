"""Every size either works, or gets a refusal of one line before the work."""

import mimetypes
import os
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from fastapi import FastAPI
from fastapi.testclient import TestClient

import rally_env
from rally_agents.arena import run_arena
from rally_agents.bots.games import machbox, rabbit
from rally_agents.bots.games.rabbit import optimum, race
from rally_agents.serving.app import create_app
from rally_agents.training import RallyVecEnv
from rally_agents.training.hardware.devices import choose_device
from rally_agents.training.hardware.ranks import Ranks
from rally_agents.workers import WorkerPool
from rally_env import RallyError
from tests.helpers import python


@pytest.mark.parametrize(
    ("recipe", "complaint"),
    [
        ("[ppo]\ngames = 65536\nrollout = 4096\nminibatch = 65536", "ppo.games × ppo.rollout would need"),
        ("[ppo]\nepochs = 1e9", "steps of the optimiser"),
        ("[ppo]\nminibatch = 1\nrollout = 1000", "steps of the optimiser"),
        ("[ppo]\nlearning_rate = 1e300", "learning_rate"),
        (f"[network]\nhidden = {[4096] * 8}", "bot file of"),
        ("[league]\ntables = [{share = 1e308}, {share = 1e308}]", "share"),
        (f"steps = {'9' * 5000}", "c.toml"),
        (f"seed = {'[' * 5000}", "c.toml"),
    ],
    ids=range(8),
)
def test_a_config_that_asks_too_much(rally, recipe, complaint):
    Path("c.toml").write_text(recipe)
    status, _, error = rally("train", "machbox", "--config", "c.toml")
    assert (status, error.count("\n"), Path("runs").exists()) == (2, 1, False)
    assert complaint in error


@pytest.mark.parametrize(
    "call",
    [
        lambda: rally_env.Batch("machbox", 10**11),
        lambda: rally_env.Batch("machbox", 10**400),
        lambda: gymnasium.make_vec("rally/Rabbit-v0", 10**11),
        lambda: gymnasium.make_vec("rally/Rabbit-v0", 10**11, actions="continuous"),
        lambda: RallyVecEnv("rabbit", 10**11),
        lambda: run_arena("rabbit", ["random"] * 2, 10**400),
        lambda: run_arena("machbox", ["random"] * 40, players=8),
        lambda: run_arena("rabbit", ["random"] * 1000),
        lambda: run_arena("machbox", [machbox.Search(nodes=10**13), "random"]),
        lambda: run_arena("rabbit", [rabbit.Search(nodes=10**13), "random"]),
    ],
)
def test_a_call_that_asks_too_much(call):
    with pytest.raises(RallyError, match=r"memory|at most|limit"):
        call()


@pytest.mark.slow
def test_a_cap_on_the_process_counts_too():
    code = """
import psutil, pytest, resource, rally_env
resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 2**28] * 2)
print(pytest.raises(rally_env.RallyError, rally_env.Batch, "machbox", 500_000).value)
"""
    pytest.importorskip("resource")
    assert "GB of memory" in python(code)


def test_workers_are_as_many_as_the_machine_can_bear():
    pool = WorkerPool(10**6)
    assert pool.size < 10**4
    pool.close()


@pytest.mark.slow
def test_one_rabbit_move_solves_one_bounded_problem(monkeypatch):
    work = []

    def solve(eye, risk, planks, distance, cell):
        work.append(distance * max(planks) / cell**2)
        return optimum.solve(eye, risk, planks, distance, cell)

    monkeypatch.setattr(race, "solve", solve)
    rules = {"distance": 1000, "planks": [5, 10, 20, 30, 40, 50], "eye": [0.05, 0.1, 0.15, 0.2]}
    rabbit.Search().choose(rally_env.new_game("rabbit", players=4, **rules).position())
    assert len(work) == 1
    assert work[0] <= optimum.MOST_WORK


@pytest.mark.slow
def test_a_coarser_grid_gives_nearly_the_same_solution():
    fine, coarse = (
        optimum.solve(0.08, False, (5, 10, 20, 30, 40, 50), 100, cell).turns for cell in (0.02, 0.1)
    )
    assert np.mean(np.abs(coarse / fine[::5] - 1)) < 0.005


@pytest.mark.slow
def test_no_request_to_a_server_that_has_started_compiles():
    code = """
from fastapi.testclient import TestClient
from rally_agents.serving.app import create_app
from rally_env.compiler.cache import KernelCache

with TestClient(create_app()) as http:
    KernelCache.load_overload = lambda cache, *_: 1 / 0
    field = {"obstacles": [{"circle": [40, 0, 5]}], "random_obstacles": 2}
    for game, rules in [("machbox", {}), ("rabbit", field)]:
        position = http.post("/v1/new", json={"game": game, "rules": rules, "seed": 0}).json()["position"]
        assert http.post("/v1/move", json={"position": position}).is_success
    for action in ("stone:12:0", "place:10:50"):
        assert http.post("/v1/apply", json={"position": position, "action": action}).is_success
"""
    python(code)


@pytest.mark.parametrize("how", ["mounted", "proxied", "proxied without the prefix", "under /v"])
def test_the_token_is_needed_under_any_prefix(how):
    app, prefix = create_app(token="secret"), "/rally" if how in ("mounted", "proxied") else ""
    if how == "mounted":
        (outer := FastAPI()).mount(prefix, app)
    http = (
        TestClient(outer)
        if how == "mounted"
        else TestClient(app, root_path="/v" if "/v" in how else "/rally")
    )
    assert http.get(f"{prefix}/v1/games").status_code == 401
    assert http.get(f"{prefix}/v1/games", headers={"Authorization": "Bearer secret"}).is_success
    assert http.get(f"{prefix}/").is_success


def test_scripts_are_served_as_scripts_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    assert "javascript" in TestClient(create_app()).get("/page/main.js").headers["content-type"]


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("new", r'{"game": "rabbit", "rules": {"\ud800": 1}}'),
        ("new", r'{"\udfff": 1}'),
        ("move", r'{"position": {"game": "machbox", "racers": [{"lane": 1, "row": 1, "\ud800": 1}]}}'),
        ("frames", r'{"players": ["\ud800"], "start": {}, "chance": "0000000000000000", "moves": []}'),
    ],
)
def test_half_a_character_is_refused(route, body):
    answer = TestClient(create_app()).post(
        f"/v1/{route}", content=body, headers={"Content-Type": "application/json"}
    )
    assert (answer.status_code, "surrogate" in answer.json()["error"]) == (422, True)


def test_a_trainer_starts_no_more_threads_than_can_run():
    before = torch.get_num_threads()
    choose_device("cpu", 256, Ranks(0, 4, team_size=4))
    each = torch.get_num_threads()
    torch.set_num_threads(before)
    assert each <= max(1, os.cpu_count() // 4)
