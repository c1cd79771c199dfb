"""The Gymnasium environment whose observations are prompts and whose actions are a model's replies."""

from collections.abc import Callable
from typing import Any

from rally_agents.bots.judge import Judge
from rally_agents.envs.dialogue import AnyText, Dialogue, TextOptions, outcome
from rally_agents.envs.single import LearnerEnv
from rally_env import Game, RallyError
from rally_env.core.registry import AnyGame


class TextEnv(LearnerEnv):
    """A language model against bots. A step reads one reply, and runs on to the model's next real choice.

    Args:
        game: A name, an id or a `Variant`.
        render_mode: "ansi", "rgb_array" or "human".
        judge: A bot that gives win chances. With one, each move's cost is taken off the reward.
        **options: The game's; `opponents`, `lineup`, `seat` and `progress_reward`, as for `LearnerEnv`;
            and `tries`, `system`, `history` and `constrain`, which docs/language-models.md explains.

    Raises:
        RallyError: An option will not do.
    """

    _dialogue: Dialogue | None = None

    def __init__(
        self, game: AnyGame, render_mode: str | None = None, judge: Any = None, **options: Any
    ) -> None:
        self._options = TextOptions.taken_from(options)
        super().__init__(game, render_mode, **options)
        self.observation_space, self.action_space = AnyText(), AnyText()
        self._judge = None if judge is None else Judge(judge, self.setting.variant)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Deal the seed's first game, or with no seed the next; or set up `options["position"]`."""
        super().reset(seed=seed, options=options)
        self._dialogue = dialogue = Dialogue(self.game, self._options, self._judge)
        return dialogue.prompt(self.seat), dialogue.info(self.seat) | outcome()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the move that a reply settles on. After a bad reply, the prompt asks for it again."""
        if (dialogue := self._dialogue) is None:
            raise RallyError("there is no game under way: call reset()")
        read = dialogue.read(action)
        if read["action"]:
            _, reward, terminated, truncated, _ = super().step(self.game.action_names.index(read["action"]))
            dialogue.ask()
        else:
            reward, terminated, truncated = dialogue.rewards[self.seat], dialogue.is_over, False
        info = dialogue.info(self.seat) | read
        return dialogue.prompt(self.seat), reward - read["cost"], terminated, truncated, info

    def action_by(self, move: Callable[[Game], str]) -> str:
        """The reply to pass to `step` for a bot's `move`."""
        return self._options.reply(move(self.game))

    def _play_rivals(self) -> None:
        """Also plays those of the learner's moves that have no alternative."""
        super()._play_rivals()
        while len(legal := self.game.legal_actions()) == 1:
            self.game.play(legal[0])
            super()._play_rivals()
