"""Random numbers: SplitMix64 streams that live in the records that use them."""

import math
import secrets
from typing import Any

import numpy as np

from rally_env.compiler.intrinsics import twist_of
from rally_env.compiler.jit import rule
from rally_env.support.checks import is_whole
from rally_env.support.errors import RallyError

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@rule
def scramble(bits: Any) -> Any:
    """Mix a uint64, or an array of them, so that similar inputs give unrelated outputs."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def branch(key: Any, number: Any) -> Any:
    """The key of the `number`-th stream under `key`."""
    return scramble(scramble(key + GOLDEN) + np.uint64(number) * GOLDEN)


@rule
def next_bits(owner: Any) -> Any:
    """Advance the stream in `owner.rng`. In `twins.py`, one draw may come out otherwise."""
    owner.rng += GOLDEN
    return scramble(owner.rng ^ twist_of(owner))


@rule
def roll(owner: Any, faces: int) -> Any:
    """Roll a die.

    Args:
        owner: The state, or another record with an `rng` field, whose stream is advanced.
        faces: How many outcomes there are.

    Returns:
        A whole number from 0 to `faces` - 1.
    """
    return np.int64(((next_bits(owner) >> np.uint64(32)) * np.uint64(faces)) >> np.uint64(32))


@rule
def uniform(owner: Any, low: float, high: float) -> float:
    """Draw from a uniform distribution.

    Args:
        owner: The state, or another record with an `rng` field, whose stream is advanced.
        low: The least value.
        high: The upper bound.

    Returns:
        A number between them.
    """
    return low + (high - low) * (np.int64(next_bits(owner) >> np.uint64(11)) / 2**53)


@rule
def normal(owner: Any) -> float:
    """Draw from the standard normal distribution, by the Box-Muller transform.

    Args:
        owner: The state, or another record with an `rng` field, whose stream is advanced.

    Returns:
        The number.
    """
    radius = math.sqrt(-2 * math.log(1 - uniform(owner, 0.0, 1.0)))
    return radius * math.cos(uniform(owner, 0.0, math.tau))


def checked_seed(seed: Any) -> int:
    """The seed as an int; a fresh one for None."""
    if seed is None:
        return secrets.randbits(64)
    if not is_whole(seed) or not 0 <= int(seed) < 2**64:
        raise RallyError(f"a seed must be a whole number from 0 to 2**64 - 1, not {seed!r}")
    return int(seed)


def derive(key: Any, *numbers: Any) -> Any:
    """Apply `branch` once for each number. It runs in Python, and also takes arrays."""
    with np.errstate(over="ignore"):
        key = np.uint64(key)
        for number in numbers:
            key = branch(key, number)
    return key
