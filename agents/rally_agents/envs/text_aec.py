"""The PettingZoo environment in which every seat reads prompts and writes replies, for self-play."""

from collections.abc import Callable, Mapping
from typing import Any

from gymnasium import spaces

from rally_agents.bots.judge import Judge
from rally_agents.envs.dialogue import AnyText, Dialogue, Prompt, TextOptions, outcome
from rally_env import Game, RallyError
from rally_env.adapters.aec import RallyEnv
from rally_env.core.registry import AnyGame


class TextAECEnv(RallyEnv):
    """A language model in every seat. An agent that gives a bad reply is selected again.

    Args:
        game: A name, an id or a `Variant`.
        render_mode: "ansi", "rgb_array" or "human".
        judge: A bot that gives win chances. With one, each move's cost is taken off its mover's reward.
        **options: The game's, and `tries`, `system`, `history` and `constrain`, which
            docs/language-models.md explains.

    Raises:
        RallyError: An option will not do.
    """

    def __init__(
        self, game: AnyGame, render_mode: str | None = None, judge: Any = None, **options: Any
    ) -> None:
        self._options = TextOptions.taken_from(options)
        super().__init__(render_mode, game=game, **options)
        self._judge = None if judge is None else Judge(judge, self.variant)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal the seed's first game, or with no seed the next; or set up `options["position"]`."""
        super().reset(seed, options)
        self._play_forced_moves()
        self._dialogue = Dialogue(self.game, self._options, self._judge)
        self._outcomes = {agent: outcome() for agent in self.agents}
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._report()

    def step(self, action: Any) -> None:
        """Play the move that the selected agent's reply settles on."""
        if self._is_over():
            super().step(action)
            return
        mover = self.agent_selection
        self._outcomes[mover] = read = self._dialogue.read(action)
        if read["action"]:
            self.game.play(read["action"])
            self._play_forced_moves()
            self._dialogue.ask()
        self._cumulative_rewards[mover] = 0.0
        self._report({mover: read["cost"]})

    def observe(self, agent: str) -> Any:
        """The agent's prompt if it is to move, and otherwise its view of the game as text."""
        if agent not in self._seats:
            raise RallyError(f"there is no agent {agent!r}; the agents are {', '.join(self._seats)}")
        return Prompt(self._dialogue.prompt(self._seats[agent]))

    def action_by(self, move: Callable[[Game], str]) -> str | None:
        """The reply to pass to `step` for a bot's `move`. It is None once the game is over."""
        return None if self._is_over() else self._options.reply(move(self.game))

    def _is_over(self) -> bool:
        return self.game.is_over or self._dialogue.is_over

    def _new_observation_space(self) -> spaces.Space[Any]:
        return AnyText()

    def _new_action_space(self) -> spaces.Space[Any]:
        return AnyText()

    def _play_forced_moves(self) -> None:
        self._display.follow(self.game)
        while len(legal := self.game.legal_actions()) == 1:
            self.game.play(legal[0])
            self._display.follow(self.game)

    def _report(self, costs: Mapping[str, float] | None = None) -> None:
        """Select the mover, pay the rewards of this step, and give every agent a fresh info."""
        dialogue, is_cut_off = self._dialogue, self.game.is_cut_off
        self.agent_selection = self.possible_agents[self.game.to_move]
        results = zip(self.agents, dialogue.rewards, strict=True)
        self.rewards = {agent: result - (costs or {}).get(agent, 0.0) for agent, result in results}
        self._accumulate_rewards()
        self.terminations = dict.fromkeys(self.agents, dialogue.is_over and not is_cut_off)
        self.truncations = dict.fromkeys(self.agents, is_cut_off)
        self.infos = {
            agent: dialogue.info(seat) | self._outcomes[agent] for agent, seat in self._seats.items()
        }
