"""The compiled sampling and loss, against torch."""

import numpy as np
import pytest
import torch

from rally_agents.training.algorithm.kernels import OPTION, imitation_loss, ppo_loss, sample

ROWS, ACTIONS, CLIP = 300, 11, 0.2


def policies(chance):
    logits, masks = chance.normal(0, 2, (ROWS, ACTIONS)), chance.random((ROWS, ACTIONS)) < 0.4
    masks[np.arange(ROWS), chance.integers(ACTIONS, size=ROWS)] = True
    return logits.astype(np.float32), masks.astype(np.int8)


def sampled(logits, masks, marks):
    actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    sample(logits, masks, marks, np.empty(ACTIONS, OPTION), actions, log_probs)
    return actions, log_probs


def masked(logits, masks):
    return torch.distributions.Categorical(logits=logits.masked_fill(torch.tensor(masks == 0), -1e9))


def test_actions_are_drawn_as_the_masked_softmax_says():
    marks = np.linspace(0, 1, 5000)
    for logits, mask in list(zip(*policies(np.random.default_rng(0)), strict=True))[:20]:
        actions, log_probs = sampled(np.tile(logits, (len(marks), 1)), np.tile(mask, (len(marks), 1)), marks)
        chances = masked(torch.tensor(logits), mask).probs.numpy()
        assert mask[actions].all()
        assert np.bincount(actions, minlength=ACTIONS) / len(marks) == pytest.approx(chances, abs=1e-3)
        assert np.exp(log_probs) == pytest.approx(chances[actions], abs=1e-5)


def test_the_loss_and_its_gradients_are_autograds():
    chance, weights, sums = np.random.default_rng(1), np.array([1, 0.5, -0.04, 0]), np.zeros(4)
    logits, masks = policies(chance)
    values, advantages, returns, drift = chance.normal(size=(4, ROWS)).astype(np.float32)
    actions, log_probs = sampled(logits, masks, chance.random(ROWS))
    old, gradients = log_probs + drift / 4, (np.zeros_like(logits), np.zeros_like(values))
    samples = masks, actions, old, advantages, returns
    ppo_loss(logits, values, *samples, CLIP, weights, np.empty(ACTIONS, OPTION), sums, *gradients)

    outputs = [torch.tensor(array, requires_grad=True) for array in (logits, values)]
    policy, gains = masked(outputs[0], masks), torch.tensor(advantages)
    ratio = (policy.log_prob(torch.tensor(actions)) - torch.tensor(old)).exp()
    terms = [
        -torch.min(ratio * gains, ratio.clamp(1 - CLIP, 1 + CLIP) * gains),
        (outputs[1] - torch.tensor(returns)).square(),
        policy.entropy(),
        ratio - 1 - ratio.log(),
    ]
    expected = torch.stack(terms).sum(dim=1).double()
    assert sums == pytest.approx(expected.detach().numpy(), rel=1e-4)
    for ours, theirs in zip(
        gradients, torch.autograd.grad(expected @ torch.tensor(weights), outputs), strict=True
    ):
        assert ours == pytest.approx(theirs.numpy(), abs=1e-4)


def test_the_imitation_loss_and_its_gradient_are_autograds():
    chance = np.random.default_rng(2)
    logits, masks = policies(chance)
    targets = masked(torch.tensor(policies(chance)[0]), masks).probs * (torch.arange(ROWS) % 5 > 0)[:, None]
    gradients = np.ones_like(logits)
    total = imitation_loss(logits, masks, targets.numpy(), 0.3, np.empty(ACTIONS, OPTION), gradients)

    outputs = torch.tensor(logits, requires_grad=True)
    expected = torch.nn.functional.kl_div(masked(outputs, masks).logits, targets, reduction="sum")
    assert total == pytest.approx(expected.item(), rel=1e-4)
    assert gradients - 1 == pytest.approx(torch.autograd.grad(0.3 * expected, outputs)[0].numpy(), abs=1e-4)
