"""Behaviour cloning from a Minari dataset of `ppo`'s games. The result enters the arena as a bot.

python examples/offline_cloning.py [games]
"""

import sys
import tempfile

import torch
from torch import nn

from rally_agents import Decisions, collect, read_dataset, save_bot
from rally_agents.arena import run_arena

GAME, EPOCHS, MINIBATCH = "machbox", 4, 512


def clone(decisions: Decisions) -> nn.Module:
    """Fit a network to the teacher's probabilities, by cross-entropy over the legal actions."""
    observations, masks, targets = map(
        torch.from_numpy, (decisions.observations, decisions.masks, decisions.probabilities)
    )
    network = nn.Sequential(
        nn.Linear(observations.shape[1], 256),
        nn.ReLU(),
        nn.Linear(256, 128),
        nn.ReLU(),
        nn.Linear(128, masks.shape[1]),
    )
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for epoch in range(EPOCHS):
        losses = []
        for rows in torch.randperm(len(observations)).split(MINIBATCH):
            logits = network(observations[rows]).masked_fill(masks[rows] == 0, -1e9)
            loss = nn.functional.cross_entropy(logits, targets[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        print(f"Epoch {epoch + 1}: the loss is {sum(losses) / len(losses):.3f}.")
    return network


if __name__ == "__main__":
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        # A teacher that samples its moves meets more kinds of position than one that plays its best.
        collect(GAME, ["ppo,temperature=1"], int(sys.argv[1]) if sys.argv[1:] else 1000, folder)
        network = clone(read_dataset(folder))
    report = run_arena(GAME, [save_bot(network, "cloned.onnx", game=GAME), "greedy"], games=1000)
    bot = report["bots"][0]
    print(f"It beats greedy in {bot['win_rate']:.1%} of games ({bot['low']:.1%} to {bot['high']:.1%}).")
