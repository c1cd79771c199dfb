"""Small environments that do what people's own do."""

import random

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

STONES = 10
SPACES = {
    "box": (spaces.Box(0, 1, (STONES + 1,), np.float64), lambda left: np.eye(STONES + 1)[left]),
    "image": (
        spaces.Box(0, 255, (2, 3, 2), np.uint8),
        lambda left: (np.eye(12, dtype=np.uint8)[left] * 255).reshape(2, 3, 2),
    ),
    "discrete": (spaces.Discrete(STONES + 1, start=5), lambda left: left + 5),
    "binary": (spaces.MultiBinary([3, 4]), lambda left: np.eye(12, dtype=np.int8)[left].reshape(3, 4)),
    "nested": (
        spaces.Dict(pile=spaces.Dict(left=spaces.Discrete(STONES + 1)), far=spaces.Box(-np.inf, np.inf, ())),
        lambda left: {"pile": {"left": left}, "far": np.float32(1e6 * left)},
    ),
}


class TurnTaking(AECEnv):
    """The bookkeeping of an AEC environment. A game adds `deal`, `play` and `observe`."""

    def __init__(self, agents, seen, actions):
        self.possible_agents, self._seen, self._actions = list(agents), seen, actions

    def observation_space(self, agent):
        return self._seen

    def action_space(self, agent):
        return self._actions

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = self.possible_agents[:], self.possible_agents[0]
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        self.deal(seed)

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            return self._was_dead_step(action)
        self._cumulative_rewards[agent] = 0
        self._clear_rewards()
        self.agent_selection = self.agents[(self.agents.index(agent) + 1) % len(self.agents)]
        self.play(agent, action)
        self._accumulate_rewards()
        return self._deads_step_first()

    def end(self):
        self.terminations = dict.fromkeys(self.agents, True)


class Nim(TurnTaking):
    """Take one to three stones; the last one wins. With no mask, taking too many loses."""

    def __init__(self, mask="observation", space="box", names=("left", "right"), stake=1):
        seen, self._show = SPACES[space]
        if mask == "observation":
            seen = spaces.Dict(observation=seen, action_mask=spaces.MultiBinary(3))
        super().__init__(names, seen, spaces.Discrete(3, start=1))
        self._mask, self._stake = mask, stake

    def deal(self, seed):
        self.left = STONES
        self.play(None, 0)

    def play(self, agent, action):
        is_foul, self.left = action > self.left, max(0, self.left - action)
        if self._mask == "info":
            self.infos = {each: {"action_mask": [1, self.left > 1, self.left > 2]} for each in self.agents}
        if not self.left:
            self.rewards = {each: self._stake * (-1, 1)[(each == agent) != is_foul] for each in self.agents}
            self.end()

    def observe(self, agent):
        shown, legal = self._show(self.left), (np.arange(3) < self.left).astype(np.int8)
        return {"observation": shown, "action_mask": legal} if self._mask == "observation" else shown


class Harvest(TurnTaking):
    """Action 0 pays a point, 1 pays three and moves again if it is the first of a turn, and 2 leaves for -5.

    It is truncated after so many `moves`, and without those has no end, since nobody may leave then.
    """

    def __init__(self, players=3, moves=24, point=1):
        super().__init__(range(10, 10 + players), spaces.Discrete(2), spaces.Discrete(3 if moves else 2))
        self._moves, self._point = moves, point

    def deal(self, seed):
        self.made, self.is_extra = 0, False

    def play(self, agent, action):
        self.made += 1
        self.rewards[agent] = self._point * (1, 0 if self.is_extra else 3, -5)[action]
        self.terminations[agent] = action == 2
        self.is_extra = action == 1 and not self.is_extra
        if self.is_extra:
            self.agent_selection = agent
        if self.made == self._moves:
            self.truncations = dict.fromkeys(self.agents, True)

    def observe(self, agent):
        return int(self.is_extra and agent == self.agent_selection)


class Guess(TurnTaking):
    """Name the face that a die shows you, for a point. The dice come from `chance`."""

    def __init__(self, chance="seed", moves=6):
        super().__init__("ab", spaces.Discrete(4), spaces.Discrete(3))
        self._chance, self._moves, self._own = chance, moves, random.Random()

    def deal(self, seed):
        self._dice = {"seed": random.Random(seed), "global": random, "own": self._own}[self._chance]
        self.made, self.face = 0, self._dice.randrange(3)

    def play(self, agent, action):
        self.rewards[agent] = float(action == self.face)
        self.made, self.face = self.made + 1, self._dice.randrange(3)
        if self.made == self._moves:
            self.end()

    def observe(self, agent):
        return self.face if agent == self.agent_selection else 3


class Recall(TurnTaking):
    """Each agent is shown a face at its first move, and gets a point for naming it at its second."""

    def __init__(self):
        super().__init__("ab", spaces.Discrete(3), spaces.Discrete(2))

    def deal(self, seed):
        dice, self.made = random.Random(seed), 0
        self.faces = {agent: dice.randrange(2) for agent in self.agents}

    def play(self, agent, action):
        self.made += 1
        self.rewards[agent] = float(self.made > 2 and action == self.faces[agent])
        if self.made == 4:
            self.end()

    def observe(self, agent):
        return self.faces[agent] if self.made < 2 else 2


class Doors(ParallelEnv):
    """All see the same number, and each is paid for the door that is its seat's number further on."""

    def __init__(self, players=3):
        self.possible_agents = [("door", seat) for seat in range(players)]

    def observation_space(self, agent):
        return spaces.Discrete(3)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, self._dice, self.round = self.possible_agents[:], np.random.default_rng(seed), 0
        return self._shown(), {}

    def step(self, actions):
        assert list(actions) == self.agents
        rewards = {agent: float(action == (self.number + agent[1]) % 3) for agent, action in actions.items()}
        self.round += 1
        leaves = {agent: self.round == 2 + agent[1] for agent in self.agents}
        shown, self.agents = self._shown(), [agent for agent in self.agents if not leaves[agent]]
        return shown, rewards, leaves, dict.fromkeys(leaves, False), {}

    def _shown(self):
        self.number = int(self._dice.integers(3))
        return dict.fromkeys(self.agents, self.number)


def totals(env, bots, seed=0):
    """Each agent's rewards in one game of PettingZoo's usual loop. `bots` has one for each seat."""
    sums, bots = dict.fromkeys(env.possible_agents, 0), dict(zip(env.possible_agents, bots, strict=True))
    if isinstance(env, ParallelEnv):
        observations, infos = env.reset(seed=seed)
        while env.agents:
            actions = {agent: bots[agent].move(env, observations, infos)[agent] for agent in env.agents}
            observations, rewards, _, _, infos = env.step(actions)
            sums |= {agent: sums[agent] + reward for agent, reward in rewards.items()}
    else:
        env.reset(seed=seed)
        for agent in env.agent_iter():
            sums[agent] += env.last()[1]
            env.step(bots[agent].move(env))
    return list(sums.values())
