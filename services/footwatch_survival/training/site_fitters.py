"""Fitters for a site's own outcomes, over arrays with one row a patient and NaN for unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xgboost
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from sklearn.neural_network import MLPClassifier

from footwatch.learning.features import Array
from footwatch.learning.imputation import Imputer
from footwatch.learning.trees import Trees
from footwatch_survival.site_models import (
    CAUSES,
    STAY_OUTCOMES,
    BoostedRisks,
    CoxRisks,
    NetworkRisks,
    StayModel,
    softmax,
    with_time,
)
from footwatch_survival.training.cox import breslow, fit_cox

FEWEST_EVENTS = 20
LONGEST_YEARS = 5
_STEP_YEARS = 0.25
_DEPTH = 2
_MOST_EPOCHS, _PATIENCE = 80, 8


@dataclass(frozen=True)
class Outcomes:
    """`cause` is the first event (1 up, as in CAUSES) or 0, at `years` after the inputs' date."""

    names: Sequence[str]
    columns: Array
    years: Array
    cause: Array

    def __post_init__(self) -> None:
        _check(self.names, self.columns, self.cause, ("censored", *CAUSES), first=1)
        if (
            self.years.shape != self.cause.shape
            or not (np.isfinite(self.years) & (self.years > 0)).all()
        ):
            raise ValueError("every row needs a follow-up time above 0")
        if len(self.grid) < 2:
            raise ValueError(f"fewer than {FEWEST_EVENTS} patients were followed for three months")

    @property
    def grid(self) -> Array:
        """Quarters, for as long as enough patients are still followed."""
        reach = min(LONGEST_YEARS, np.sort(self.years)[-FEWEST_EVENTS])
        return np.arange(reach // _STEP_YEARS + 1) * _STEP_YEARS

    @property
    def events(self) -> list[Array]:
        return [(self.cause == code).astype(float) for code in range(1, len(CAUSES) + 1)]

    def held_out(self) -> list[np.ndarray]:
        """Rows to fit on, and rows that say when to stop."""
        rows = np.arange(len(self.cause))
        strata = np.maximum(self.cause, 1)
        return list(train_test_split(rows, test_size=0.2, stratify=strata, random_state=0))


def fit_cause_specific_cox(data: Outcomes) -> CoxRisks:
    imputer = Imputer.fit(data.columns)
    standard = imputer.standardise(data.columns)
    # A ridge worth about one patient, which matters only where inputs separate or repeat.
    fitted = [fit_cox(standard, data.years, e, 1 / len(standard))[0] for e in data.events]
    baselines = _baselines(data, [standard @ coefficients for coefficients in fitted])
    return CoxRisks(list(data.names), imputer, data.grid, np.array(fitted), baselines)


def fit_boosted_trees(data: Outcomes) -> BoostedRisks:
    imputer = Imputer.fit(data.columns)
    standard = imputer.standardise(data.columns)
    settings = {
        "objective": "survival:cox",
        "max_depth": _DEPTH,
        "eta": 0.05,
        "min_child_weight": 5,
        "subsample": 0.7,
        "nthread": 1,
    }
    train, stop = data.held_out()
    forests = []
    for event in data.events:
        # XGBoost reads a negative time as censored.
        rows = xgboost.DMatrix(standard, np.where(event, data.years, -data.years))
        watch = [(rows.slice(stop), "held")]
        trial = xgboost.train(
            settings,
            rows.slice(train),
            500,
            evals=watch,
            early_stopping_rounds=25,
            verbose_eval=False,
        )
        forests.append(Trees.of(xgboost.train(settings, rows, trial.best_iteration + 1), _DEPTH))
    baselines = _baselines(data, [trees.margins(standard) for trees in forests])
    return BoostedRisks(list(data.names), imputer, data.grid, forests, baselines)


def fit_network(data: Outcomes) -> NetworkRisks:
    """A discrete-time model: a row for each quarter that each patient was followed."""
    imputer, grid = Imputer.fit(data.columns), data.grid
    inputs = with_time(imputer.standardise(data.columns), grid)
    years, cause = data.years[:, None], data.cause[:, None]
    labels = np.where(years <= grid[1:], cause, 0).astype(int)
    # A quarter cut short by censoring counts if at least half of it was seen.
    followed = years > grid[:-1] + (cause == 0) * _STEP_YEARS / 2
    # Split by patient: scikit-learn's own early stopping would split one patient's quarters.
    train, stop = ((inputs[r][followed[r]], labels[r][followed[r]]) for r in data.held_out())
    network = MLPClassifier(
        (16,), "tanh", alpha=0.01, batch_size=min(512, len(train[1])), learning_rate_init=0.003,
        random_state=np.random.RandomState(0),
    )  # fmt: skip
    classes = np.arange(len(CAUSES) + 1)
    losses, kept = [], []
    for epoch in range(_MOST_EPOCHS):
        # Small cohorts get as many steps between checks as large ones.
        for _ in range(max(1, 20_000 // len(train[1]))):
            network.partial_fit(*train, classes=classes)
        losses.append(log_loss(stop[1], network.predict_proba(stop[0]), labels=classes))
        layers = zip(network.coefs_, network.intercepts_, strict=True)
        kept.append([part.copy() for layer in layers for part in layer])
        if epoch - np.argmin(losses) >= _PATIENCE:
            break
    return NetworkRisks(list(data.names), imputer, grid, *kept[np.argmin(losses)])


def fit_stay_model(names: Sequence[str], columns: Array, outcome: Array) -> StayModel:
    """Multinomial ridge regression, with its temperature set on held-out predictions."""
    _check(names, columns, outcome, STAY_OUTCOMES, first=0)
    imputer = Imputer.fit(columns)
    standard, model = imputer.standardise(columns), LogisticRegression(max_iter=1000)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    held = cross_val_predict(model, standard, outcome, cv=folds, method="decision_function")
    usual = np.log(np.bincount(outcome.astype(int)) / len(outcome))

    # Temperature scaling draws predictions towards the base rates, not one third each.
    def loss(share: float) -> float:
        return float(log_loss(outcome, softmax(share * held + (1 - share) * usual)))

    share = minimize_scalar(loss, bounds=(0, 2), method="bounded").x
    model.fit(standard, outcome)
    intercepts = share * model.intercept_ + (1 - share) * usual
    return StayModel(list(names), imputer, share * model.coef_, intercepts)


def _baselines(data: Outcomes, scores: list[Array]) -> Array:
    pairs = zip(scores, data.events, strict=True)
    return np.array([breslow(score, data.years, event, data.grid)[0] for score, event in pairs])


def _check(
    names: Sequence[str], columns: Array, outcome: Array, labels: Sequence[str], first: int
) -> None:
    if not names or columns.shape != (len(outcome), len(names)):
        raise ValueError("the inputs need one row for each outcome and one column for each name")
    if not np.isin(outcome, range(len(labels))).all():
        raise ValueError(f"an outcome must be one of {dict(enumerate(labels))}")
    for name, column in zip(names, columns.T, strict=True):
        if np.isnan(column).all() or np.isinf(column).any():
            raise ValueError(f"{name} is never known, or is infinite")
    for code, label in list(enumerate(labels))[first:]:
        if (count := int((outcome == code).sum())) < FEWEST_EVENTS:
            raise ValueError(f"{count} cases of {label} are too few; {FEWEST_EVENTS} are needed")
