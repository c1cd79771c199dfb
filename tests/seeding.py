"""Hooks that give a test the same chance in every run, even where it names no seed.

It reaches only pytest's own process. A test that starts another one must give it a seed.
"""

import random
import secrets
import sys
from unittest import mock

import numpy as np
import pytest


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="seeds whatever a test leaves to chance")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    chance = random.Random(f"{item.config.getoption('seed')} {item.nodeid}")
    random.seed(chance.getrandbits(32))
    np.random.seed(chance.getrandbits(32))  # noqa: NPY002 (other libraries draw from the global stream)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(chance.getrandbits(32))
    with (
        mock.patch.multiple(secrets, randbits=chance.getrandbits, randbelow=chance.randrange),
        mock.patch.object(np.random.bit_generator, "randbits", chance.getrandbits),  # for `default_rng()`
    ):
        return (yield)
