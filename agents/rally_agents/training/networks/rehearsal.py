"""Trying on a user's module all that a run will do with it, before the run begins."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from rally_agents.training.networks.heads import inputs_for, real_positions, refusing
from rally_agents.training.networks.module_policy import ModulePolicy, blamed_on_module
from rally_agents.training.optimization.gradients import gradients_of, set_gradients
from rally_env import RallyError

_MANY_ROWS = 17


def rehearse(policy: ModulePolicy, make_optimizer: Callable[[], torch.optim.Optimizer]) -> None:
    """Refuse a module that would fail in mid-run, and leave any other with the weights that it had.

    This also settles whether the policy can use bfloat16, and how threads can share it.
    """
    with blamed_on_module(policy.config):
        try:
            _play_and_learn(policy, make_optimizer)
        except RallyError as failure:
            if not policy.uses_bfloat16:
                raise
            policy.uses_bfloat16 = False
            _play_and_learn(policy, make_optimizer)
            warnings.warn(
                f"{policy.config.module} trains in float32, since in bfloat16 {failure}", stacklevel=1
            )
    policy.frozen()


def _play_and_learn(policy: ModulePolicy, make_optimizer: Callable[[], torch.optim.Optimizer]) -> None:
    with _restored(policy):
        policy.set_training_mode(False)
        for rows in (_MANY_ROWS, 1):
            with refusing(f"it fails to play on a batch of {rows}"), torch.no_grad():
                _outputs(policy, rows)
        with torch.no_grad():
            policy.plays_in_threads = _is_pure(policy)
        policy.set_training_mode(True)
        for rows in (_MANY_ROWS, policy.fewest_rows):
            with refusing(f"it fails to learn from a batch of {rows}"):
                _backpropagate(policy, rows)
        with refusing("the optimiser fails on it"):
            make_optimizer().step()
        policy.learns_in_threads, policy.learns_in_shares = _is_pure(policy), _takes_shares(policy)


def _outputs(policy: ModulePolicy, rows: int) -> tuple[Tensor, Tensor]:
    positions = real_positions(policy.interface)[0]
    seen, *states = inputs_for(policy, positions[:: len(positions) // rows][:rows], policy.state_size)
    with policy.precision():
        if states:  # two steps, so that the module gets a state of its own making
            return policy.unroll(torch.cat([seen, seen]), states[0], [rows, rows])
        return policy.heads(seen)


def _backpropagate(policy: ModulePolicy, rows: int) -> None:
    outputs, parameters = _outputs(policy, rows), policy.trained_parameters()
    if not any(output.requires_grad for output in outputs):
        raise RallyError("its outputs depend on no parameter that is trained")
    set_gradients(parameters, [gradients_of(outputs, list(map(torch.randn_like, outputs)), parameters)])
    for name, parameter in policy.features_extractor.heads.module.named_parameters():
        if parameter.grad is not None and not parameter.grad.isfinite().all():
            raise RallyError(f"the gradient of {name} is NaN or infinite on real positions")


def _takes_shares(policy: ModulePolicy) -> bool:
    """False if a second call changes a buffer that the first call's backward pass needs."""
    outputs, _ = _outputs(policy, _MANY_ROWS), _outputs(policy, _MANY_ROWS)
    try:
        gradients_of(outputs, list(map(torch.ones_like, outputs)), policy.trained_parameters())
    except RuntimeError:
        return False
    return True


def _is_pure(policy: ModulePolicy) -> bool:
    """Whether a call in the present mode draws no random numbers, and changes no buffer or attribute."""

    def state() -> tuple[list[Any], list[Tensor]]:
        generators = [torch.get_rng_state()]
        if policy.device.type != "cpu":
            generators.append(torch.get_device_module(policy.device).get_rng_state(policy.device))
        attributes = [value for part in policy.modules() for value in vars(part).values()]
        buffers = list(policy.buffers())
        return attributes + buffers, generators + [buffer.to_dense().clone() for buffer in buffers]

    objects, numbers = state()
    _outputs(policy, _MANY_ROWS)
    later_objects, later_numbers = state()
    are_same_objects = list(map(id, objects)) == list(map(id, later_objects))
    return are_same_objects and all(map(torch.equal, numbers, later_numbers))


@contextlib.contextmanager
def _restored(policy: ModulePolicy) -> Iterator[None]:
    """Save the policy's state as a checkpoint does, and afterwards load it as resuming does."""
    with refusing("its state_dict cannot be saved"):
        torch.save(policy.state_dict(), file := io.BytesIO())
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        policy.zero_grad()
        with refusing("its state_dict cannot be loaded back, as resuming needs"):
            policy.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
