"""Baselines for the shipped models: the same inputs, untransformed, with median imputation."""

from collections.abc import Iterable

from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from footwatch.learning.features import BEYOND_ORDINARY, Array, features, input_of
from footwatch.training.nhanes import Cohort


def plain_inputs(names: Iterable[str], *, ordinary: bool = False) -> list[str]:
    inputs = dict.fromkeys(map(input_of, names))
    return [name for name in inputs if not (ordinary and name in BEYOND_ORDINARY)]


def plain_columns(train: Cohort, test: Cohort, names: list[str]) -> tuple[Array, Array]:
    prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    fitted = prepare.fit_transform(features(train.table, names))
    return fitted, prepare.transform(features(test.table, names))
