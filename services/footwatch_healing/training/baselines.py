"""What the sequence model must match: each gets the same inputs, from the last three visits."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from footwatch.learning.features import Array
from footwatch.training.study import Chances, Example, Say, labels
from footwatch_healing.inputs import SIGNS, VISIT_COLUMNS
from footwatch_healing.sequence import OUTCOMES
from footwatch_healing.training.fitting import fit, tensors
from footwatch_healing.training.networks import PublishedLstm

WINDOWS = (2, 3, 5)
_VISITS = 3
# An SVM's cost grows with the square of its rows.
_SVM_ROWS = 4000
_LAST_VALUE = {"worse": "area_step", **{f"{sign}_worse": sign for sign in SIGNS}}


def baselines(
    train: Sequence[Example], test: Sequence[Example], outcomes: Sequence[str], say: Say
) -> Iterator[tuple[str, Chances]]:
    """Each one's name, and its scores for `test`, in which higher means likelier."""
    for window in WINDOWS:
        yield f"Published LSTM, {window} visits", _lstm(train, test, window, say)
    prepare = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    with warnings.catch_warnings(action="ignore"):
        seen, unseen = prepare.fit_transform(_flat(train)), prepare.transform(_flat(test))
    for name, model in _classifiers().items():
        say(name)
        yield name, {o: _scores(model, seen, labels(train, o), unseen) for o in outcomes}
    yield "Last value alone", {outcome: _last_value(train, test, outcome) for outcome in outcomes}


def _classifiers() -> dict[str, Any]:
    return {
        "Logistic regression": LogisticRegression(C=0.1, max_iter=300),
        "k-nearest neighbours": KNeighborsClassifier(100),
        "SVM": SVC(),
        "Naive Bayes": GaussianNB(),
        "Random forest": RandomForestClassifier(
            min_samples_leaf=10, max_samples=0.5, random_state=0
        ),
        "Boosted trees": HistGradientBoostingClassifier(
            learning_rate=0.05, max_iter=150, max_depth=4, early_stopping=False
        ),
        "MLP": MLPClassifier(64, alpha=1, early_stopping=True, n_iter_no_change=4, random_state=0),
    }


def _flat(examples: Sequence[Example]) -> Array:
    rows = np.full((len(examples), _VISITS, len(VISIT_COLUMNS)), np.nan)
    for row, example in zip(rows, examples, strict=True):
        newest_first = example.inputs.visits[::-1][:_VISITS]
        row[: len(newest_first)] = newest_first
    return np.hstack([rows.reshape(len(rows), -1), [e.inputs.chart for e in examples]])


def _scores(model: Any, seen: Array, outcome: Array, unseen: Array) -> Array:
    known = np.flatnonzero(~np.isnan(outcome))
    if isinstance(model, SVC):
        known = np.random.default_rng(0).permutation(known)[:_SVM_ROWS]
        return np.asarray(model.fit(seen[known], outcome[known]).decision_function(unseen))
    return np.asarray(model.fit(seen[known], outcome[known]).predict_proba(unseen)[:, 1])


def _last_value(train: Sequence[Example], test: Sequence[Example], outcome: str) -> Array:
    column = VISIT_COLUMNS.index(_LAST_VALUE.get(outcome, "area"))

    def last(examples: Sequence[Example]) -> Array:
        columns = (example.inputs.visits[:, column] for example in examples)
        return np.array([np.r_[np.nan, values[~np.isnan(values)]][-1:] for values in columns])

    model = make_pipeline(SimpleImputer(), LogisticRegression())
    return _scores(model, last(train), labels(train, outcome), last(test))


def _lstm(train: Sequence[Example], test: Sequence[Example], window: int, say: Say) -> Chances:
    say(f"Published LSTM, {window} visits")
    network = fit(partial(PublishedLstm, window), train, say, rate=3e-3)
    with torch.no_grad():
        chances = network(*tensors(test)).double().numpy()
    return dict(zip(OUTCOMES, chances.T, strict=True))
