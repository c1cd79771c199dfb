"""Self-play PPO in the manner of CleanRL: one file, one loop, on a `Batch`. The result is saved as a bot.

python examples/own_loop.py [decisions]
"""

import sys

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import rally_env
from rally_agents import save_bot
from rally_agents.arena import run_arena

GAMES, STEPS, MINIBATCH, LAMBDA, CLIP = 256, 32, 1024, 0.9, 0.2


class Agent(nn.Module):
    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU())
        self.actor, self.critic = nn.Linear(128, actions), nn.Linear(128, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(observations)
        return self.actor(features), self.critic(features)[:, 0]

    def evaluate(self, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        logits, values = self(observations)
        return Categorical(logits=logits.masked_fill(masks == 0, -1e9)), values


@torch.no_grad()
def collect(agent: Agent, batch: rally_env.Batch) -> list[Tensor]:
    """With two seats, one's gain is the other's loss. So all is reckoned for seat 0, and a mover in seat 1
    takes the opposite sign: a plain trajectory would credit the loser's moves with the win."""
    steps = []
    for _ in range(STEPS + 1):
        observations, masks = torch.tensor(batch.observations), torch.tensor(batch.masks)
        policy, values = agent.evaluate(observations, masks)
        actions, signs, before = policy.sample(), torch.tensor(1 - 2 * batch.to_move), batch.progress()
        rewards, terminated, truncated = batch.step(actions.numpy())
        goes_on = ~(terminated | truncated)
        gained = (batch.progress() - before) @ np.array([1, -1]) * goes_on
        paid = torch.tensor(rewards[:, 0] + gained, dtype=torch.float32)
        steps.append(
            (
                observations,
                masks,
                actions,
                policy.log_prob(actions),
                signs,
                values * signs,
                paid,
                torch.tensor(goes_on),
            )
        )
    *seen, signs, values, paid, going = map(torch.stack, zip(*steps, strict=True))
    advantages = torch.zeros_like(values)
    for step in reversed(range(STEPS)):
        onward = going[step] * (values[step + 1] + LAMBDA * advantages[step + 1])
        advantages[step] = paid[step] + onward - values[step]
    return [
        column[:STEPS].flatten(0, 1) for column in (*seen, advantages * signs, (values + advantages) * signs)
    ]


def update(agent: Agent, optimizer: torch.optim.Optimizer, rollout: list[Tensor]) -> None:
    for rows in torch.randperm(len(rollout[0])).split(MINIBATCH):
        observations, masks, actions, log_probs, advantages, returns = (column[rows] for column in rollout)
        policy, values = agent.evaluate(observations, masks)
        ratios, gains = (policy.log_prob(actions) - log_probs).exp(), advantages / (advantages.std() + 1e-8)
        surrogate = torch.min(ratios * gains, ratios.clamp(1 - CLIP, 1 + CLIP) * gains)
        loss = (0.5 * (values - returns).square() - surrogate - 0.02 * policy.entropy()).mean()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
        optimizer.step()


if __name__ == "__main__":
    torch.manual_seed(0)
    batch = rally_env.Batch("machbox", GAMES, skip_forced=True)
    agent = Agent(batch.variant.layout.size, len(batch.action_names))
    optimizer = torch.optim.Adam(agent.parameters(), 1.5e-3)
    for _ in range(0, int(float(sys.argv[1]) if sys.argv[1:] else 3e6), GAMES * STEPS):
        update(agent, optimizer, collect(agent, batch))
    report = run_arena("machbox", [save_bot(agent, "own_loop.onnx", game="machbox"), "greedy"], games=400)
    print(f"It beats greedy in {report['bots'][0]['win_rate']:.0%} of games.")
