"""Sampling and the losses, compiled: torch would work on every action's logit, and few actions are legal.

The kernels trust their arguments. `logits` and `masks` are rows × actions.
"""

import math

import numpy as np

from rally_env.compiler.intrinsics import unsigned
from rally_env.compiler.jit import kernel, rule
from rally_env.core.state import Mask

STATISTICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "imitation_loss")
POLICY_LOSS, VALUE_LOSS, ENTROPY, APPROX_KL, IMITATION_LOSS = range(len(STATISTICS))

OPTION = np.dtype((np.record, [("action", "u4"), ("log_prob", "f4"), ("prob", "f4")]))
"""A legal action under the policy. The kernels take an array of these, one for each action, to work in."""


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
def sample(
    logits: np.ndarray,
    masks: Mask,
    uniform_samples: np.ndarray,
    options: np.ndarray,
    actions: np.ndarray,
    log_probs: np.ndarray,
) -> None:
    """Sample a legal action for each row, given a uniform random number from 0 to 1 for each."""
    for row in range(len(masks)):
        last, index, left = list_options(logits[row], masks[row], options) - 1, 0, uniform_samples[row]
        while index < last and left >= options[index].prob:
            left -= options[index].prob
            index += 1
        actions[row], log_probs[row] = options[index].action, options[index].log_prob


@kernel("training")
def ppo_loss(
    logits: np.ndarray,
    values: np.ndarray,
    masks: Mask,
    actions: np.ndarray,
    old_log_probs: np.ndarray,
    advantages: np.ndarray,
    returns: np.ndarray,
    clip: float,
    weights: np.ndarray,
    options: np.ndarray,
    sums: np.ndarray,
    logit_gradients: np.ndarray,
    value_gradients: np.ndarray,
) -> None:
    """Add up PPO's STATISTICS in `sums`, and write the gradients of `sums @ weights` into zeroed arrays."""
    for row in range(len(masks)):
        count, entropy, log_ratio = list_options(logits[row], masks[row], options), 0.0, 0.0
        for index in range(count):
            entropy -= options[index].prob * options[index].log_prob
            if options[index].action == actions[row]:
                log_ratio = options[index].log_prob - old_log_probs[row]
        ratio, error = math.exp(log_ratio), values[row] - returns[row]
        gain, clipped_gain = ratio * advantages[row], min(max(ratio, 1 - clip), 1 + clip) * advantages[row]
        sums[POLICY_LOSS] -= min(gain, clipped_gain)
        sums[VALUE_LOSS] += error * error
        sums[ENTROPY] += entropy
        sums[APPROX_KL] += ratio - 1 - log_ratio
        pull = weights[POLICY_LOSS] * gain if gain <= clipped_gain else 0.0
        for index in range(count):
            option = options[index]
            by_policy = pull * (option.prob - (option.action == actions[row]))
            by_entropy = -weights[ENTROPY] * option.prob * (option.log_prob + entropy)
            logit_gradients[row, option.action] = by_policy + by_entropy
        value_gradients[row] = weights[VALUE_LOSS] * 2 * error


@kernel("training")
def imitation_loss(
    logits: np.ndarray,
    masks: Mask,
    targets: np.ndarray,
    weight: float,
    options: np.ndarray,
    logit_gradients: np.ndarray,
) -> float:
    """The sum of each row's KL divergence from its target. Its gradient, times `weight`, is added in.

    A row of `targets` has a probability for each action, or is all 0 and then counts for nothing.
    """
    divergence = 0.0
    for row in range(len(masks)):
        count, total = list_options(logits[row], masks[row], options), 0.0
        for index in range(count):
            total += targets[row, options[index].action]
        for index in range(count):
            option = options[index]
            target = targets[row, option.action]
            if target > 0:
                divergence += target * (math.log(target) - option.log_prob)
            logit_gradients[row, option.action] += weight * (total * option.prob - target)
    return divergence
