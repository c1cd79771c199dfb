"""One game as questions and replies in text. Both text environments are built on this."""

import string
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import CustomSpaceError
from gymnasium.vector.utils import create_shared_memory
from pydantic import Field

from rally_agents.bots.errors import NoLegalAnswer
from rally_agents.bots.external.answers import read_move
from rally_agents.bots.external.prompts import Message, Prompter
from rally_agents.bots.judge import Judge
from rally_agents.bots.single import History
from rally_env import Game, IllegalAction, RallyError
from rally_env.core.replay import Forfeit
from rally_env.support.errors import UnknownOption
from rally_env.support.schema import Whole

_FOR_NUMBERED_ACTIONS = "actions", "illegal", "observation"


class TextOptions(Prompter):
    """The options that the text environments share with `llm:` players."""

    tries: Annotated[Whole, Field(ge=1)] = 3

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "TextOptions":
        """Remove these options from an environment's, and read them."""
        if options.get("illegal") == "forfeit":
            del options["illegal"]
        for key in options.keys() & _FOR_NUMBERED_ACTIONS:
            raise UnknownOption(f"a text environment has no option {key!r}; `tries` governs bad replies")
        return cls.read({key: options.pop(key) for key in cls.model_fields if key in options})


class AnyText(spaces.Text):
    """Contains every string, since a model may write anything. Only its samples are short and in ASCII."""

    def __init__(self) -> None:
        super().__init__(max_length=256, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


@create_shared_memory.register(AnyText)
def _refuse_shared_memory(*arguments: Any, **options: Any) -> Any:
    """A prompt has no fixed length or alphabet. `AsyncVectorEnv` then says to use `shared_memory=False`."""
    raise CustomSpaceError("text of any length does not fit in shared memory")


class Prompt(str):
    """A string with a `dtype`, which PettingZoo's `api_test` requires of every observation."""

    dtype = np.dtype(str)


class Dialogue:
    """Asks the mover of a game for a move, and reads its replies. The caller plays the moves."""

    def __init__(self, game: Game, options: TextOptions, judge: Judge | None) -> None:
        self.game, self._options, self._judge = game, options, judge
        self._history = History(game)
        self.forfeit: Forfeit | None = None
        self.ask()

    @property
    def is_over(self) -> bool:
        return self.game.is_over or self.forfeit is not None

    @property
    def rewards(self) -> list[float]:
        """Each seat's result. A forfeit never pays more than the worst way to play the game out."""
        return self.forfeit.rewards(self.game.variant) if self.forfeit else self.game.rewards

    def ask(self) -> None:
        """Begin a new chat, for the decision that is now due."""
        self._messages: list[Message] = []
        self._bad_replies = 0
        if not self.is_over:
            history = self._history.sentences(self.game) if self._options.history else ()
            self._messages = self._options.messages(self.game.position(self.game.to_move), history)

    def read(self, reply: Any) -> dict[str, Any]:
        """The `action` that a reply settles on and its `cost`; or the `error`, and then it asks again."""
        if self.is_over:
            raise RallyError("there is no game under way: call reset()")
        if not isinstance(reply, str):
            raise IllegalAction(f"an action is the model's reply, as a string, not {reply!r:.60}")
        game, legal = self.game, self.game.legal_actions()
        try:
            action = read_move(reply, legal, game.action_names)
        except NoLegalAnswer as error:
            self._bad_replies += 1
            self._messages = self._options.again(self._messages, reply, str(error), legal)
            if self._bad_replies == self._options.tries:
                self.forfeit = Forfeit(seat=game.to_move, cause="illegal", detail=str(error))
            return outcome(error=str(error), cost=self._cost(None) if self.forfeit else 0.0)
        return outcome(action, cost=self._cost(action))

    def prompt(self, seat: int) -> str:
        """A seat's chat as one text. A seat that is not being asked gets only its view."""
        if self.is_over or seat != self.game.to_move:
            return self.game.render(seat)
        return "\n\n".join(message["content"] for message in self._messages)

    def info(self, seat: int) -> dict[str, Any]:
        """A seat's `messages` and `legal` actions, as fresh lists. They are empty unless it is asked."""
        is_asked = not self.is_over and seat == self.game.to_move
        return {
            "seat": seat,
            "messages": list(map(dict, self._messages)) if is_asked else [],
            "legal": self.game.legal_actions() if is_asked else [],
            "forfeit": self.forfeit is not None and self.forfeit.seat == seat,
        }

    def _cost(self, action: str | None) -> float:
        return self._judge.verdict(self.game, action).cost if self._judge else 0.0


def outcome(action: str = "", error: str = "", cost: float = 0.0) -> dict[str, Any]:
    """What came of a seat's last reply, as keys of its info."""
    return {"action": action, "error": error, "cost": cost}
