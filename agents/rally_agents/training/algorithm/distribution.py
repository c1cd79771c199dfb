"""The policy's distribution over the legal actions: sampling, log-probabilities, entropy and divergence.

These are compiled, with their gradients, because torch would work on every action's logit and few actions are
legal. `logits`, `masks` and `targets` are rows × actions. Nothing here checks its arguments.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rally_env.compiler.intrinsics import unsigned
from rally_env.compiler.jit import kernel, rule
from rally_env.core.state import Mask

OPTION = np.dtype((np.record, [("action", "u4"), ("log_prob", "f4"), ("prob", "f4")]))
"""A legal action under the policy."""


def sample(logits: Tensor, masks: Mask, chance: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw a legal action for each row. Returns the actions and their log-probabilities."""
    actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    options = np.empty(masks.shape[1], OPTION)
    _sample(_array(logits), masks, chance.random(len(masks)), options, actions, log_probs)
    return actions, log_probs


def log_probs_and_entropy(logits: Tensor, masks: Mask, actions: np.ndarray) -> tuple[Tensor, Tensor]:
    """Return the log-probability of each row's action, and each row's entropy. Both have gradients."""
    return _LogProbsAndEntropy.apply(logits, masks, actions)


def divergence(logits: Tensor, masks: Mask, targets: Any) -> Tensor:
    """Return the mean KL divergence of the rows from their target probabilities. A row of zeros adds 0."""
    return _Divergence.apply(logits, masks, targets) / len(masks)


class _LogProbsAndEntropy(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Tensor, masks: Mask, actions: np.ndarray) -> tuple[Tensor, Tensor]:
        options, starts = np.empty(np.count_nonzero(masks) + 1, OPTION), np.zeros(len(masks) + 1, np.int64)
        log_probs, entropies = np.zeros((2, len(masks)), np.float32)
        _evaluate(_array(logits), masks, actions, options, starts, log_probs, entropies)
        context.shape, context.kept = logits.shape, (actions, options, starts, entropies)
        return logits.new_tensor(log_probs), logits.new_tensor(entropies)

    @staticmethod
    def backward(context: Any, by_log_prob: Tensor, by_entropy: Tensor) -> tuple[Tensor, None, None]:
        gradients = np.zeros(context.shape, np.float32)
        actions, options, starts, entropies = context.kept
        _differentiate(
            actions, options, starts, entropies, _array(by_log_prob), _array(by_entropy), gradients
        )
        return torch.as_tensor(gradients, device=by_entropy.device), None, None


class _Divergence(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Tensor, masks: Mask, targets: np.ndarray) -> Tensor:
        options, context.gradients = np.empty(masks.shape[1], OPTION), np.zeros(masks.shape, np.float32)
        return logits.new_tensor(_diverge(_array(logits), masks, targets, options, context.gradients))

    @staticmethod
    def backward(context: Any, by_sum: Tensor) -> tuple[Tensor, None, None]:
        return torch.as_tensor(context.gradients, device=by_sum.device) * by_sum, None, None


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.contiguous().numpy(force=True)


@rule
def list_options(logits: np.ndarray, mask: Mask, options: np.ndarray) -> int:
    """Write the softmax over the legal actions at the start of `options`. Returns how many are legal."""
    count, most, total = 0, np.float32(-np.inf), np.float32(0)
    for action in range(len(mask)):
        options[unsigned(count)].action = action
        count += mask[action]
    for index in range(count):
        most = max(most, logits[options[index].action])
    for index in range(count):
        option = options[index]
        option.log_prob = logits[option.action] - most
        option.prob = np.exp(option.log_prob)
        total += option.prob
    for index in range(count):
        options[index].log_prob -= np.log(total)
        options[index].prob /= total
    return count


@kernel("training")
def _sample(
    logits: np.ndarray,
    masks: Mask,
    uniform_samples: np.ndarray,
    options: np.ndarray,
    actions: np.ndarray,
    log_probs: np.ndarray,
) -> None:
    for row in range(len(masks)):
        last, index, left = list_options(logits[row], masks[row], options) - 1, 0, uniform_samples[row]
        while index < last and left >= options[index].prob:
            left -= options[index].prob
            index += 1
        actions[row], log_probs[row] = options[index].action, options[index].log_prob


@kernel("training")
def _evaluate(
    logits: np.ndarray,
    masks: Mask,
    actions: np.ndarray,
    options: np.ndarray,
    starts: np.ndarray,
    log_probs: np.ndarray,
    entropies: np.ndarray,
) -> None:
    """Fill in the last two arrays. The rows' options are left end to end, for `_differentiate`."""
    for row in range(len(masks)):
        starts[row + 1] = starts[row] + list_options(logits[row], masks[row], options[starts[row] :])
        for option in options[starts[row] : starts[row + 1]]:
            entropies[row] -= option.prob * option.log_prob
            if option.action == actions[row]:
                log_probs[row] = option.log_prob


@kernel("training")
def _differentiate(
    actions: np.ndarray,
    options: np.ndarray,
    starts: np.ndarray,
    entropies: np.ndarray,
    by_log_prob: np.ndarray,
    by_entropy: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """Turn a loss's gradients by the rows' log-probabilities and entropies into those by their logits."""
    for row in range(len(actions)):
        for option in options[starts[row] : starts[row + 1]]:
            of_log_prob = (option.action == actions[row]) - option.prob
            of_entropy = -option.prob * (option.log_prob + entropies[row])
            gradients[row, option.action] = by_log_prob[row] * of_log_prob + by_entropy[row] * of_entropy


@kernel("training")
def _diverge(
    logits: np.ndarray, masks: Mask, targets: np.ndarray, options: np.ndarray, gradients: np.ndarray
) -> float:
    """Return the sum of the rows' divergences, and write its gradient by each legal action's logit."""
    total = 0.0
    for row in range(len(masks)):
        count, weight = list_options(logits[row], masks[row], options), 0.0
        for option in options[:count]:
            weight += targets[row, option.action]
        for option in options[:count]:
            target = targets[row, option.action]
            if target > 0:
                total += target * (math.log(target) - option.log_prob)
            gradients[row, option.action] = weight * option.prob - target
    return total
