"""Boosted trees on temperature features, by foot or by angiosome."""

from collections.abc import Sequence

import numpy as np
import xgboost

from footwatch_wound.pixels import Floats
from footwatch_wound.thermal.pattern import FEATURES
from footwatch_wound.training.thermal_set import Subject

_SETTINGS = {
    "objective": "binary:logistic",
    "max_depth": 3,
    "eta": 0.05,
    "subsample": 0.8,
    "colsample_bytree": 0.5,
    "nthread": 1,
}


def _features(people: Sequence[Subject], level: str) -> Floats:
    return np.concatenate([FEATURES[level](sole) for person in people for sole in person.soles])


def train(people: Sequence[Subject], level: str) -> xgboost.Booster:
    features = _features(people, level)
    labels = np.repeat([person.diabetes for person in people], len(features) // len(people))
    return xgboost.train(_SETTINGS, xgboost.DMatrix(features, labels), num_boost_round=250)


def held_out_scores(fit_on: Sequence[Subject], test: Sequence[Subject], level: str) -> Floats:
    """One row a person."""
    scores = train(fit_on, level).inplace_predict(_features(test, level))
    return np.reshape(scores, (len(test), -1))
