"""What a bot's games against itself show: the seats, the length, the choices and the lead."""

from typing import Any

import numpy as np

from rally_agents.bots.kernels import NO_ACTION
from rally_agents.playtest.chances import WinChances
from rally_agents.playtest.games import Games
from rally_agents.playtest.sums import Sums, win_shares
from rally_env import Replay

CLEAR_LEAD = 0.2
"""A seat leads while its win chance is this much above every other's."""
MOMENTS = np.linspace(0, 1, 11)
"""The shares of a game's turns at which the winner's chance is read."""
_RECORDED = 200
"""The replays are chosen among so many games."""


class SelfPlay:
    """Plays some games to their ends, and watches them."""

    def __init__(self, games: Games, most_moves: int) -> None:
        self.games, size, kinds = games, len(games.deals), len(games.kinds)
        self.had_choice_of = np.zeros((size, games.variant.players, kinds), bool)
        """Whether a seat ever had that kind of action and another to choose from."""
        self._turn = np.full((size, 2), -1)  # its number and its mover
        self._turns, self._choices, self._options = np.zeros((3, size))
        self._now = np.zeros((2, size, kinds), bool)  # in this turn, each kind was taken, and was a choice
        self._in_all = np.zeros((2, size, kinds))  # the turns in which that was so
        self._checksums, self._steps = np.zeros(size, np.int64), list[np.ndarray]()
        self._judge = WinChances(games.games, games.players[0])
        for actions in games.play(most_moves):
            self._watch(actions, np.flatnonzero(actions != NO_ACTION))
        self._in_all += self._now
        self._wins = win_shares(games.rewards)
        self._chances = self._judge.of_each_game(self._wins)
        self._decided = np.flatnonzero((self._wins.max(axis=1) == 1) & ~games.is_cut_off)

    @property
    def different_games(self) -> int:
        """How many different sequences of moves there were."""
        return len(set(self._checksums.tolist()))

    def add_to(self, sums: Sums, kinds: list[str]) -> None:
        games, deals, batch = self.games, self.games.deals, self.games.games
        for seat in range(batch.players):
            sums.add(f"wins/{seat}", deals, self._wins[:, seat])
            sums.add(f"reward/{seat}", deals, games.rewards[:, seat])
        sums.add("ties", deals, (self._wins.max(axis=1) < 1) & ~games.is_cut_off)
        sums.add("cut_off", deals, games.is_cut_off)
        sums.add("rounds", deals, batch.turns / batch.players)
        sums.add("choices", deals, self._choices, self._turns)
        sums.add("options", deals, self._options, self._choices)
        self._add_lead(sums)
        for index, kind in enumerate(kinds):
            sums.add(f"taken/{kind}", deals, *self._in_all[:, :, index])
        counts = {name: each.sum(axis=1) for name, each in batch.counts().items()}
        averages = games.variant.engine.averages
        for name in (name for name in counts if not any(name in pair for pair in averages.values())):
            sums.add(f"count/{name}", deals, counts[name], batch.players)
        for name, (total, count) in averages.items():
            sums.add(f"average/{name}", deals, counts[total], counts[count])

    def replays(self) -> list[dict[str, Any]]:
        """A few games that are worth a look, each with its win chances."""
        among = self._decided[self._decided < _RECORDED].tolist() or [0]
        by_length = sorted(among, key=lambda slot: len(self._chances[slot]))
        titles = {by_length[0]: "A short game"}
        if len(self._decided) and self._is_comeback(best := min(among, key=self._lowest_chance)):
            titles[best] = "A comeback"
        titles[by_length[len(among) // 2]] = "A typical game"
        return [self._replay(slot, title) for slot, title in reversed(titles.items())]

    def _watch(self, actions: np.ndarray, slots: np.ndarray) -> None:
        batch, kinds = self.games.games, self.games.kinds
        turn = np.column_stack([batch.turns[slots], movers := batch.to_move[slots]])
        if len(begun := slots[(turn != self._turn[slots]).any(axis=1)]):
            self._turn[slots] = turn
            self._turns[begun] += 1
            self._in_all[:, begun] += self._now[:, begun]
            self._now[:, begun] = False
            self._judge.note(begun)
        masks = batch.masks[slots].astype(np.float32)
        legal, of_kind = masks.sum(axis=1), masks @ kinds.T.astype(np.float32)
        is_choice = (of_kind > 0) & (of_kind < legal[:, None])
        self._now[:, slots] |= [is_choice & kinds.T[actions[slots]], is_choice]
        self.had_choice_of[slots, movers] |= is_choice
        self._choices[slots] += legal > 1
        self._options[slots] += legal * (legal > 1)
        self._checksums[slots] = self._checksums[slots] * 1_000_003 + actions[slots] + 1
        self._steps.append(actions[:_RECORDED].copy())

    def _add_lead(self, sums: Sums) -> None:
        deals, decided = self.games.deals, self._decided.tolist()
        sums.add("lead_changes", deals, list(map(_lead_changes, self._chances)))
        sums.add("comebacks", deals[decided], list(map(self._is_comeback, decided)))
        paths = map(self._winners_chances, decided)
        curves = np.array([np.interp(MOMENTS, np.linspace(0, 1, len(path)), path) for path in paths])
        for moment, chances in zip(MOMENTS, curves.T, strict=False):
            sums.add(f"winner_chance/{moment:.1f}", deals[decided], chances)

    def _winners_chances(self, slot: int) -> np.ndarray:
        return self._chances[slot][:, self._wins[slot].argmax()]

    def _lowest_chance(self, slot: int) -> float:
        return self._winners_chances(slot).min()

    def _is_comeback(self, slot: int) -> bool:
        """Whether the winner's chance was once below half of an even share."""
        return self._lowest_chance(slot) < 0.5 / self.games.variant.players

    def _replay(self, slot: int, title: str) -> dict[str, Any]:
        game = self.games.start_of(slot)
        for action in (int(step[slot]) for step in self._steps if step[slot] != NO_ACTION):
            game.play(action)
        chances = self._chances[slot].round(3).tolist()
        return {"title": title, "win_chances": chances, "replay": Replay.of(game).model_dump(mode="json")}


def _lead_changes(chances: np.ndarray) -> int:
    ranked = np.sort(chances)
    leaders = chances.argmax(axis=1)[ranked[:, -1] - ranked[:, -2] >= CLEAR_LEAD]
    return int(np.count_nonzero(np.diff(leaders)))
