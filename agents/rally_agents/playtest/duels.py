"""Games in which one seat differs from the rest: it has other rivals, or does without a kind of action."""

from collections.abc import Mapping

import numpy as np

from rally_agents.bots.player import Player
from rally_agents.playtest.games import FREE, Games
from rally_agents.playtest.self_play import SelfPlay
from rally_agents.playtest.sums import Sums, win_shares

SHARE = 1 / 3
"""The games against each rival, and without each kind of action, for each game of self-play."""


def add_duels(
    sums: Sums, usual: SelfPlay, rivals: Mapping[str, Player], kinds: list[str], most_moves: int
) -> None:
    """Play the first deals of the self-play again, with each seat in turn as the one that differs.

    A kind's worth is what that seat then loses, beside its own result on the same deal. Where it never had
    the choice of that kind, the game would be the same, and is not played again.
    """
    base, players = usual.games, usual.games.variant.players
    deals = int(np.ceil(len(base.deals) * SHARE / players))
    is_played = np.dstack([usual.had_choice_of[:deals], np.ones((deals, players, len(rivals)), bool)])
    slots, seats, duels = is_played.nonzero()
    rows, is_ban = np.arange(len(slots)), duels < len(kinds)
    holders = np.where(is_ban, 0, 1 + duels - len(kinds))[:, None] * (np.arange(players) != seats[:, None])
    games = Games(base.variant, [*base.players, *rivals.values()], base.seed, base.deals[slots], holders)
    games.kinds, games.bans[rows, seats] = base.kinds, np.where(is_ban, duels, FREE)
    for _ in games.play(most_moves):
        pass
    for prefix, result_of in (("", win_shares), ("reward_", np.asarray)):
        before = result_of(base.rewards[:deals])
        after = np.repeat(before[:, :, None], is_played.shape[2], axis=2)
        after[slots, seats, duels] = result_of(games.rewards)[rows, seats]
        for duel, kind in enumerate(kinds):
            lost = (before - after[:, :, duel]).sum(axis=1)
            sums.add(f"{prefix}worth/{kind}", base.deals[:deals], lost, players)
        for duel, rival in enumerate(rivals, start=len(kinds)):
            sums.add(f"{prefix}against/{rival}", base.deals[:deals], after[:, :, duel].sum(axis=1), players)
