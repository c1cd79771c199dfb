"""Trying on a user's module all that a run will do with it, before the run begins."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from rally_agents.training.networks.heads import inputs_for, real_positions, refusing
from rally_agents.training.networks.module_policy import ModulePolicy, blamed_on_module
from rally_agents.training.networks.policy import zero_gradients
from rally_env import RallyError

_MANY_ROWS = 17


def rehearse(
    policy: ModulePolicy, minibatch: int, make_optimizer: Callable[[], torch.optim.Optimizer]
) -> None:
    """Refuse a module that would fail in mid-run, and leave any other with the weights that it had.

    This also settles whether the policy can use bfloat16.
    """
    # Batch normalisation cannot learn from one row. With memory, a long sequence ends alone anyway.
    policy.fewest_rows = 1 if policy.state_size else min(2, minibatch)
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
        policy.set_training_mode(True)
        for rows in (_MANY_ROWS, policy.fewest_rows):
            with refusing(f"it fails to learn from a batch of {rows}"):
                _backpropagate(policy, rows)
        with refusing("the optimiser fails on it"):
            make_optimizer().step()


def _outputs(policy: ModulePolicy, rows: int) -> tuple[Tensor, Tensor]:
    positions = real_positions(policy.interface)[0]
    seen, *states = inputs_for(policy, positions[:: len(positions) // rows][:rows], policy.state_size)
    with policy.precision():
        if states:  # two steps, so that the module gets a state of its own making
            return policy.heads(torch.cat([seen, seen]), states[0], [rows, rows])[:2]
        return policy.heads(seen)[:2]


def _backpropagate(policy: ModulePolicy, rows: int) -> None:
    if not (outputs := [output for output in _outputs(policy, rows) if output.requires_grad]):
        raise RallyError("its outputs depend on no parameter that is trained")
    zero_gradients(policy.trained_parameters())
    torch.autograd.backward(outputs, list(map(torch.randn_like, outputs)))
    for name, parameter in policy.features_extractor.heads.module.named_parameters():
        if parameter.grad is not None and not parameter.grad.isfinite().all():
            raise RallyError(f"the gradient of {name} is NaN or infinite on real positions")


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
