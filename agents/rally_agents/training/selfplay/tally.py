"""Following each seat's `progress` and counts through the steps of a batch with autoreset."""

import numpy as np

from rally_env import Batch


class Tally:
    """Its arrays are games × players × tallies: `progress`, and then each of `names`."""

    def __init__(self, batch: Batch, with_counts: bool) -> None:
        self._batch, self.names = batch, list(batch.counts()) if with_counts else []
        self._before = self._read(final=False)

    def after_step(self, ended: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the tallies and their changes. For a game that has `ended`, they are its last."""
        before, self._before = self._before, self._read(final=False)
        now = (
            np.where(ended[:, None, None], self._read(final=True), self._before)
            if ended.any()
            else self._before
        )
        return now, now - before

    def for_step(
        self, now: np.ndarray, changes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """Copies of them as a `Step`'s `progress`, `gains` and `counts`."""
        counts = {
            name: changes[:, :, index].astype(np.int64) for index, name in enumerate(self.names, start=1)
        }
        return now[:, :, 0].copy(), changes[:, :, 0].copy(), counts

    def _read(self, final: bool) -> np.ndarray:
        counts = self._batch.counts(final).values() if self.names else ()
        return np.stack([self._batch.progress(final), *counts], axis=2, dtype=np.float32, casting="unsafe")
