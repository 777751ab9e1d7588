"""Cox regression over arrays."""

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter

from footwatch.learning.features import Array


def fit_cox(columns: Array, time: Array, event: Array, ridge: float | Array) -> tuple[Array, Array]:
    """The coefficients and their covariance. A column that never varies gets zeros."""
    varies = columns.std(axis=0) > 1e-9
    frame = pd.DataFrame(columns[:, varies]).add_prefix("x").assign(time=time, event=event)
    penalties = np.broadcast_to(ridge, varies.shape)[varies]
    fitted = CoxPHFitter(penalizer=penalties).fit(frame, "time", "event")
    coefficients, covariance = np.zeros(len(varies)), np.zeros((len(varies), len(varies)))
    coefficients[varies] = fitted.params_.to_numpy()
    covariance[np.ix_(varies, varies)] = fitted.variance_matrix_.to_numpy()
    return coefficients, covariance


def breslow(scores: Array, time: Array, event: Array, at: Array) -> tuple[Array, Array]:
    """The baseline cumulative hazard at these times, and its variance."""
    order = np.argsort(time)
    time, event = time[order], event[order]
    at_risk = np.cumsum(np.exp(scores[order])[::-1])[::-1][np.searchsorted(time, time)]
    passed = np.searchsorted(time, at, side="right")
    hazard, variance = (np.r_[0, np.cumsum(event / at_risk**power)][passed] for power in (1, 2))
    return hazard, variance
