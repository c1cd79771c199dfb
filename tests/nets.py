"""Modules and rewards, as a researcher would write them."""

import math

import numpy as np
import torch
from torch import nn


class Small(nn.Module):
    def __init__(self, shape, actions, width=8):
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Flatten(), nn.Linear(math.prod(shape), width), nn.BatchNorm1d(width), nn.GELU()
        )
        self.policy, self.value, self.unused = nn.Linear(width, actions), nn.Linear(width, 1), nn.Linear(2, 2)

    def forward(self, observations):
        features = self.trunk(observations)
        return self.policy(features), self.value(features)[:, 0]


class LogitsOnly(Small):
    def forward(self, observations):
        return super().forward(observations)[0]


class TooFew(Small):
    def __init__(self, shape, actions):
        super().__init__(shape, actions - 1)


class Unexportable(Small):
    def forward(self, observations):
        return super().forward(torch.special.zeta(observations + 3, 2))


class Branching(Small):
    def forward(self, observations):
        return super().forward(observations * (1 if len(observations) < 5 else 2))


class ReadingValues(Small):
    def forward(self, observations):
        return super().forward(observations * (1 if observations.sum() < 500 else 2))


def one_a_hit(step):
    return step.counts["hits_given"] + 100 * step.gains


def one_number_a_game(step):
    return np.zeros(len(step.ended))


class Remembering(nn.Module):
    def __init__(self, shape, actions, width=32):
        super().__init__()
        self.state_size = width
        self.cell = nn.GRUCell(math.prod(shape), width)
        self.policy, self.value = nn.Linear(width, actions), nn.Linear(width, 1)

    def forward(self, observations, state):
        state = self.cell(observations.flatten(1), state)
        return self.policy(state), self.value(state)[:, 0], state
