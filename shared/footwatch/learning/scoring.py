"""Fixed folds, and rank scores with bootstrap intervals that can be compared in pairs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold

from footwatch.learning.features import Array, Mask
from footwatch.learning.nhanes import Cohort

FOLDS = 5
RESAMPLES = 1000
# Fits on the first cohort, and gives named predictions for the second.
Trial = Callable[[Cohort, Cohort], Mapping[str, Array]]


def out_of_fold(people: Cohort, label: str, trial: Trial, repeats: int) -> dict[str, Array]:
    """For each of the trial's names, a row of held-out predictions for each repeat."""
    folds = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=0)
    held: dict[str, Array] = {}
    for number, (train, test) in enumerate(folds.split(people[label], people[label])):
        for name, values in trial(people.take(train), people.take(test)).items():
            held.setdefault(name, np.zeros((repeats, len(people))))[number // FOLDS, test] = values
    return held


@dataclass(frozen=True)
class Score:
    """A figure, and the same figure in each resample of the people."""

    value: float
    resampled: Array

    def __sub__(self, other: "Score") -> "Score":
        return Score(self.value - other.value, self.resampled - other.resampled)

    def __format__(self, spec: str) -> str:
        low, high = np.nanquantile(self.resampled, [0.025, 0.975])
        return f"{self.value:{spec}} ({low:{spec}} to {high:{spec}})"


def resamples(count: int) -> Array:
    """How often each person is drawn. The first row is the cohort itself."""
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.vstack([np.ones(count), drawn])


def ratio(above: Array, below: Array) -> Score:
    """The sum of one over the sum of the other."""
    weights = resamples(len(above))
    return _score(weights @ above, weights @ below)


def auc(predictions: Array, label: Array) -> Score:
    return _ranked(predictions, label == 1, label == 0, None)


def concordance(predictions: Array, time: Array, event: Array) -> Score:
    """Harrell's C."""
    died = event == 1
    outlived = (time[died, None] < time) | ((time[died, None] == time) & ~died)
    return _ranked(predictions, died, np.ones(len(time), dtype=bool), outlived)


def _ranked(predictions: Array, cases: Mask, others: Mask, comparable: Mask | None) -> Score:
    """The share of pairs in which the case is ranked higher, averaged over the repeats."""
    rows = np.atleast_2d(predictions)
    pairs = np.ones((cases.sum(), others.sum())) if comparable is None else comparable.astype(float)
    right = sum(np.sign(row[cases, None] - row[others]) + 1 for row in rows) / (2 * len(rows))
    weights = resamples(len(cases))
    first, second = weights[:, cases], weights[:, others]
    return _score(*(((first @ counted) * second).sum(axis=1) for counted in (right * pairs, pairs)))


def _score(above: Array, below: Array) -> Score:
    figures = above / np.where(below > 0, below, np.nan)
    return Score(float(figures[0]), figures[1:])
