"""What a bot makes of a position, and when its expected reward is a chance of winning."""

from typing import Any, NamedTuple, Self

from rally_env import Variant
from rally_env.core import payoffs


class _Fields(NamedTuple):
    action: str
    """The bot's best move."""
    probabilities: dict[str, float] | None
    """Of each legal action, by the network's policy. A search gives its guide's here; see `policy`."""
    win_chance: float | None
    """The mover's chance of winning, with a tie as a share of the win. None where it may not be true."""
    scores: dict[str, float] | None = None
    """A search's verdict on each legal action, on a scale of its own. Higher is better."""
    win_chances: dict[str, float] | None = None
    """A search's `win_chance` after each legal action."""


class Analysis(_Fields):
    """What a bot makes of a position. It unpacks as its first five attributes."""

    value: float | None = None
    """The mover's expected reward. None if the bot has no value head, or was trained for another reward."""
    values: dict[str, float] | None = None
    """A search's `value` after each legal action."""

    policy: dict[str, float] | None = None
    """A search's improved policy: a probability for each legal action, of which `action` has the highest."""

    def with_values(
        self,
        variant: Variant,
        value: float,
        values: dict[str, float] | None = None,
        *,
        is_trusted: bool = True,
    ) -> Self:
        """A copy with these expected rewards and, if they are trusted, any win chances that follow."""
        analysis, clipped = self._replace(), variant.reward_range.clipped
        if is_trusted and pays_for_wins(variant):
            chances = values and {name: rescaled(variant, each) for name, each in values.items()}
            analysis = self._replace(win_chance=rescaled(variant, value), win_chances=chances)
        analysis.policy, analysis.value = self.policy, clipped(value)
        analysis.values = values and {name: clipped(each) for name, each in values.items()}
        return analysis


def rescaled(variant: Variant, reward: Any) -> Any:
    """A reward, or an array of them, on a scale from 0 for the worst to 1 for the best."""
    return variant.reward_range.share_of(reward)


def pays_for_wins(variant: Variant) -> bool:
    """Whether a `rescaled` reward is always the seat's share of the win, so that its mean is a win chance.

    That is not so where second place pays more than third, or where the stakes vary, as in poker.
    """
    return payoffs.pays_for_wins(variant.engine, variant.players)
