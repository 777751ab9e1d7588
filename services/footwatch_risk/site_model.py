"""A site's own chance of a new ulcer within a year: logistic regression, served with numpy."""

import numpy as np
from msgspec import Struct, field

from footwatch.learning.features import Array, Table, features
from footwatch.learning.imputation import Imputer


class UlcerModel(Struct, frozen=True):
    basis: str
    names: list[str]
    imputer: Imputer = field(name="gaps")  # its key in saved models
    coefficients: Array
    intercept: float
    # The training cohort's chances at evenly spaced ranks.
    ladder: Array

    def effects(self, table: Table) -> Array:
        """Each person's terms, in log odds against the training cohort's average."""
        return self.imputer.standardise(features(table, self.names)) * self.coefficients

    def chances(self, table: Table) -> Array:
        return np.asarray(1 / (1 + np.exp(-self.effects(table).sum(axis=1) - self.intercept)))

    def rank(self, table: Table) -> Array:
        steps = np.linspace(0, 1, len(self.ladder))
        return np.asarray(np.interp(self.chances(table), self.ladder, steps))
