"""A convolutional network on the `planes` observation, trained by our self-play PPO.

python examples/conv_planes.py [decisions]
"""

import sys

import torch
from torch import Tensor, nn

from rally_agents.training import train

TURN_CHANNELS, OWN_CAR = 49, 54
"""docs/machbox.md lists the channels. The first are the same all over a plane, and the rest show the cars."""


class RoadNet(nn.Module):
    """Reads the road with convolutions, and keeps what they find at its own car and anywhere at all."""

    def __init__(self, shape: tuple[int, ...], actions: int, width: int = 16) -> None:
        super().__init__()
        self.road = nn.Sequential(
            nn.Conv2d(shape[0] - TURN_CHANNELS + 1, width, (5, 3), padding="same"),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, padding=(4, 1), dilation=(4, 1)),
            nn.ReLU(),
        )
        self.trunk = nn.Sequential(
            nn.Linear(TURN_CHANNELS + 2 * width, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()
        )
        self.policy, self.value = nn.Linear(128, actions), nn.Linear(128, 1)
        self.rows = nn.Buffer(torch.linspace(0, 1, shape[1])[:, None])

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        own = planes[:, OWN_CAR : OWN_CAR + 1]
        road = self.road(torch.cat([planes[:, TURN_CHANNELS:], self.rows.expand_as(own)], dim=1))
        at_car, anywhere = (road * own).sum(dim=(2, 3)), road.amax(dim=(2, 3))
        features = self.trunk(torch.cat([planes[:, :TURN_CHANNELS, 0, 0], at_car, anywhere], dim=1))
        return self.policy(features), self.value(features)[:, 0]


if __name__ == "__main__":
    config = {
        "game": "machbox",
        "observation": "planes",
        "steps": sys.argv[1] if sys.argv[1:] else 2e6,
        "network": {"module": f"{__file__}:RoadNet", "options": {"width": 16}},
        "ppo": {"games": 256, "minibatch": 512},
    }
    print(train(config, "runs/conv", overwrite=True).curve[-1])
