"""Sequences of decisions, which a policy with memory learns from.

A set of *sequences* is an array with a row of indices for each, in the order of play and padded with END.
For a policy without memory it is a plain array of indices, since each decision stands alone.
"""

import numpy as np

END = -1


def spans(starts: np.ndarray, lengths: np.ndarray, longest: int) -> np.ndarray:
    """The sequences that count up from each start."""
    steps = np.arange(longest)
    return np.where(steps < lengths[:, None], starts[:, None] + steps, END)


def count_rows(sequences: np.ndarray) -> int:
    return int(np.count_nonzero(sequences != END))


def packed(sequences: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The indices as in torch's `PackedSequence`, and how many sequences reach each step.

    All first steps come first, then all second steps, and so on, each with the longest sequence in front.
    """
    if sequences.ndim == 1:
        return sequences, [len(sequences)]
    by_step = sequences[np.argsort((sequences == END).sum(axis=1), kind="stable")].T
    widths = (by_step != END).sum(axis=1)
    return by_step[by_step != END], widths[widths > 0].tolist()
