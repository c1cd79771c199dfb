"""The compiled distribution over the legal actions, against torch."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rally_agents.training.algorithm.distribution import divergence, log_probs_and_entropy, sample

ROWS, ACTIONS = 300, 11


def policies(chance):
    logits, masks = chance.normal(0, 2, (ROWS, ACTIONS)), chance.random((ROWS, ACTIONS)) < 0.4
    masks[np.arange(ROWS), chance.integers(ACTIONS, size=ROWS)] = True
    return logits.astype(np.float32), masks.astype(np.int8)


def sampled(logits, masks, marks):
    return sample(torch.tensor(logits), masks, SimpleNamespace(random=lambda _: marks))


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


def check_same(ours, theirs, logits):
    assert ours.detach().numpy() == pytest.approx(theirs.detach().numpy(), abs=1e-4)
    weights = torch.randn(ours.shape, generator=torch.Generator().manual_seed(0))
    found, expected = (torch.autograd.grad(each, logits, weights)[0].numpy() for each in (ours, theirs))
    assert found == pytest.approx(expected, abs=1e-5)


def test_log_probabilities_entropies_and_their_gradients_are_torchs():
    logits, masks = policies(chance := np.random.default_rng(1))
    actions, logits = sampled(logits, masks, chance.random(ROWS))[0], torch.tensor(logits, requires_grad=True)
    policy = masked(logits, masks)
    theirs = torch.stack([policy.log_prob(torch.tensor(actions)), policy.entropy()])
    check_same(torch.stack(log_probs_and_entropy(logits, masks, actions)), theirs, logits)


def test_the_divergence_and_its_gradient_are_torchs():
    logits, masks = policies(chance := np.random.default_rng(2))
    targets = masked(torch.tensor(policies(chance)[0]), masks).probs * (torch.arange(ROWS) % 5 > 0)[:, None]
    logits = torch.tensor(logits, requires_grad=True)
    theirs = torch.nn.functional.kl_div(masked(logits, masks).logits, targets, reduction="batchmean")
    check_same(divergence(logits, masks, targets.numpy()), theirs, logits)
