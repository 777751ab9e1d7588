"""Fits the ordering trees. Participants without diabetes join in, at their own base rate."""

from itertools import product

import numpy as np
import xgboost
from msgspec.structs import replace
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from footwatch.learning.features import features
from footwatch.learning.imputation import Imputer
from footwatch.learning.trees import Trees
from footwatch.training.nhanes import Cohort
from footwatch_risk.ordering import CHANCES, CLINICAL, SOCIAL, OrderingModel, filled_columns

LABEL = "ulcer_answer"
# (depth of a tree, weight of a participant without diabetes)
CHOICES = list(product((1, 2), (0.3, 1.0)))
ROUNDS = 150


def split(everyone: Cohort) -> tuple[Cohort, Cohort]:
    """Those who answered the ulcer question: with diabetes, and without."""
    asked = everyone.take(~np.isnan(everyone[LABEL]))
    return asked.take(asked["diabetes"] == 1), asked.take(asked["diabetes"] == 0)


def fit_ordering(people: Cohort, others: Cohort) -> OrderingModel:
    """Cross-validation within `people` makes the choices, and gives the calibration."""
    label = people[LABEL]
    held = {choice: np.zeros(len(people)) for choice in CHOICES}
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(label, label):
        for choice, model in _fit(people.take(train), others, CHOICES).items():
            held[choice][test] = model.margins(people.take(test).table)
    best = max(CHOICES, key=lambda choice: roc_auc_score(label, held[choice]))
    platt = LogisticRegression(C=1e6).fit(held[best][:, None], label)
    model = _fit(people, others, [best])[best]
    return replace(
        model,
        slope=float(platt.coef_[0, 0]),
        intercept=float(platt.intercept_[0]),
        ladder=np.quantile(model.margins(people.table), np.linspace(0, 1, 201)),
    )


def _fit(
    people: Cohort, others: Cohort, choices: list[tuple[int, float]]
) -> dict[tuple[int, float], OrderingModel]:
    imputer = Imputer.fit(features(people.table, list(CLINICAL)))
    columns = np.vstack([filled_columns(group.table, imputer) for group in (people, others)])
    # A chance between 0 and 1 would tell the trees who missed the examination, so it is drawn.
    chances = columns[:, CHANCES]
    columns[:, CHANCES] = np.random.default_rng(0).random(chances.shape) < chances
    sizes = [len(people), len(others)]
    rows = xgboost.DMatrix(
        columns,
        np.r_[people[LABEL], others[LABEL]],
        base_margin=np.repeat(logit([people[LABEL].mean(), others[LABEL].mean()]), sizes),
    )
    models = {}
    for depth, weight in choices:
        rows.set_weight(np.repeat([1, weight], sizes))
        settings = {
            "objective": "binary:logistic",
            "max_depth": depth,
            "eta": 0.1 / depth**1.5,
            "min_child_weight": 5,
            "colsample_bytree": 0.3,
            "max_bin": 32,
            "monotone_constraints": (*CLINICAL.values(), *SOCIAL.values()),
            "nthread": 1,
        }
        trees = Trees.of(xgboost.train(settings, rows, ROUNDS), depth)
        models[depth, weight] = OrderingModel(imputer, trees, 1, 0, np.zeros(1))
    return models
