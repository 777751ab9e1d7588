"""A new model beside the one in use, on predictions that neither was trained on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from footwatch.learning.features import Array
from footwatch.training.scoring import Score, auc, mean, ratio
from footwatch.training.study import FEWEST_TO_JUDGE, Example, Outcome, labels, patients_with

# A new model may trail by this little, and still count as no worse.
AUC_MARGIN, BRIER_MARGIN = 0.01, 0.005


@dataclass(frozen=True)
class Performance:
    """How well one model predicts the bad result."""

    chances: Array
    auc: Score
    brier: Score
    predicted: Score
    net_benefit: Score
    alerts_per_100_patient_weeks: Score


class Comparison:
    """One outcome in one set of predictions."""

    def __init__(
        self, outcome: Outcome, examples: Sequence[Example], new: Array, in_use: Array
    ) -> None:
        usable = ~np.isnan(labels(examples, outcome.name) + new)
        # Where the model in use gives this figure at all, both are judged where both give it.
        self.contested = bool(np.isfinite(in_use[usable]).any())
        usable &= np.isfinite(in_use) | (not self.contested)
        self.outcome = outcome
        self.examples = [example for example, kept in zip(examples, usable, strict=True) if kept]
        self.patients = len({example.patient for example in self.examples})
        self.enough = min(patients_with(self.examples, outcome.name)) >= FEWEST_TO_JUDGE
        self.happened = self._bad(labels(self.examples, outcome.name))
        self._owners = np.array([example.patient for example in self.examples])
        self._new, self._in_use = new[usable], in_use[usable]

    @property
    def observed(self) -> Score:
        return mean(self.happened, self._owners)

    @cached_property
    def new(self) -> Performance:
        return self._performance(self._bad(self._new))

    @cached_property
    def in_use(self) -> Performance:
        """With no figure from the model in use, everyone is given the observed rate."""
        rate = np.full(len(self.examples), self.happened.mean())
        return self._performance(self._bad(self._in_use) if self.contested else rate)

    def subgroups(self) -> Iterator[tuple[str, "Comparison"]]:
        members = defaultdict(list)
        for row, example in enumerate(self.examples):
            for kind, group in example.groups.items():
                members[f"{kind}: {group}"].append(row)
        for name, rows in sorted(members.items()):
            if len(rows) < len(self.examples):
                examples = [self.examples[row] for row in rows]
                yield name, Comparison(self.outcome, examples, self._new[rows], self._in_use[rows])

    def shortcomings(self) -> Iterator[str]:
        new, old = self.new, self.in_use
        if new.auc.value < old.auc.value - AUC_MARGIN:
            yield f"its AUC is {new.auc.value:.3f} against {old.auc.value:.3f}"
        elif np.nanquantile(new.auc.resampled, 0.025) <= 0.5:
            yield f"its AUC of {new.auc:.3f} is not clearly above chance"
        if new.brier.value > old.brier.value + BRIER_MARGIN:
            yield f"its Brier score is {new.brier.value:.3f} against {old.brier.value:.3f}"

    def benefits(self, chances: Array, threshold: float) -> Array:
        """A true alert is worth 1, and a false one costs the threshold's odds."""
        worth = np.where(self.happened == 1, 1, -threshold / (1 - threshold))
        return np.where(chances >= threshold, worth, 0)

    def _bad(self, values: Array) -> Array:
        return 1 - values if self.outcome.good else values

    def _performance(self, chances: Array) -> Performance:
        owners, threshold = self._owners, self.outcome.threshold
        weeks = [example.stands / 7 for example in self.examples]
        return Performance(
            chances,
            auc(chances, self.happened, owners),
            mean((chances - self.happened) ** 2, owners),
            mean(chances, owners),
            mean(self.benefits(chances, threshold), owners),
            ratio(100 * (chances >= threshold), weeks, owners),
        )
