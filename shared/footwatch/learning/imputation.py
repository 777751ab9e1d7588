"""Imputes missing values from the known ones, and gives the uncertainty that this adds.

No model sees whether a value was missing: that would tell who was tested, not who is ill.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from footwatch.learning.features import Array, Mask

_RIDGE = 0.05


@dataclass(frozen=True)
class Imputer:
    """The columns as one multivariate normal, within the range that training saw."""

    low: Array
    high: Array
    mean: Array
    spread: Array
    precision: Array

    @classmethod
    def fit(cls, columns: Array) -> Self:
        low, high = np.nanquantile(columns, [0.005, 0.995], axis=0)
        # A rare yes-or-no column would be clipped away.
        high = np.where(high > low, high, np.nanmax(columns, axis=0))
        clipped = np.clip(columns, low, high)
        mean, spread = np.nanmean(clipped, axis=0), np.nanstd(clipped, axis=0)
        spread = np.where(spread > 0, spread, 1)
        known = ~np.isnan(clipped)
        scores = np.where(known, (clipped - mean) / spread, 0)
        pairs = known.T.astype(float) @ known
        sizes, axes = np.linalg.eigh(scores.T @ scores / np.maximum(pairs, 1))
        return cls(low, high, mean, spread, (axes / np.maximum(sizes, _RIDGE)) @ axes.T)

    def standardise(self, columns: Array) -> Array:
        """Standard scores, with each missing value imputed from the rest of its row."""
        scores = (np.clip(columns, self.low, self.high) - self.mean) / self.spread
        unknown = np.isnan(scores)
        scores[unknown] = 0
        filled = scores - self._solve(unknown, scores @ self.precision)
        limits = (self.low - self.mean) / self.spread, (self.high - self.mean) / self.spread
        return np.clip(filled, *limits)

    def fill(self, columns: Array) -> Array:
        """The same, in the columns' own units."""
        filled = self.standardise(columns) * self.spread + self.mean
        return np.where(np.isnan(columns), filled, columns)

    def variance(self, columns: Array, weights: Array) -> Array:
        """The variance that missing values add to each row's weighted sum of standard scores."""
        unknown = np.isnan(columns)
        return self._solve(unknown, np.broadcast_to(weights, columns.shape)) @ weights

    def _solve(self, unknown: Mask, right: Array) -> Array:
        """Each row times the covariance of its missing values, inverted once for each pattern."""
        packed = np.packbits(unknown, axis=1)
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        both = unknown[first, :, None] & unknown[first, None, :]
        covariance = np.linalg.inv(np.where(both, self.precision, np.eye(len(self.mean)))) * both
        solved: Array = (covariance[which] @ right[..., None])[..., 0]
        return solved
