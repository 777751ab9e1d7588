"""Scores of repeated predictions, with intervals that resample whole patients."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from footwatch.learning.features import Array
from footwatch.learning.scoring import Score, resamples


class Scorer:
    """All its scores share their resamples, so that one can be subtracted from another."""

    def __init__(self, patients: Sequence[str], happened: Array) -> None:
        names, self._owner = np.unique(patients, return_inverse=True)
        self._draws = resamples(len(names))
        self.happened = happened

    def mean(self, values: NDArray[Any]) -> Score:
        totals, counts = np.bincount(self._owner, values), np.bincount(self._owner)
        figures = (self._draws @ totals) / (self._draws @ counts)
        return Score(float(figures[0]), figures[1:])

    def brier(self, chances: Array) -> Score:
        return self.mean((chances - self.happened) ** 2)

    def auc(self, chances: Array) -> Score:
        rank = np.unique(chances, return_inverse=True)[1]

        def weighted(weights: Array) -> float:
            cases = np.bincount(rank, weights * self.happened)
            others = np.bincount(rank, weights) - cases
            pairs = cases.sum() * others.sum()
            return float(cases @ (np.cumsum(others) - others / 2) / pairs) if pairs else np.nan

        return self._resampled(weighted)

    def net_benefit(self, chances: Array, threshold: float) -> Score:
        """True alerts less false ones weighed at the threshold's odds, for each prediction."""
        worth = np.where(self.happened == 1, 1, -threshold / (1 - threshold))
        return self.mean((chances >= threshold) * worth)

    def _resampled(self, figure: Callable[[Array], float]) -> Score:
        figures = np.array([figure(draw[self._owner]) for draw in self._draws])
        return Score(float(figures[0]), figures[1:])


def calibration(chances: Array, happened: Array, groups: int = 10) -> tuple[Array, Array]:
    """The mean chance and the share that happened, in equal groups by chance."""
    parts = np.array_split(np.argsort(chances, kind="stable"), min(groups, len(chances)))
    return np.array([chances[p].mean() for p in parts]), np.array(
        [happened[p].mean() for p in parts]
    )
