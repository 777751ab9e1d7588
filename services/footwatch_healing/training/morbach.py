"""Fits and scores the one-year model on the Morbach cohort."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from footwatch_healing.one_year import INPUTS, OneYearModel, terms

FILE = Path("cohorts", "morbach-healing.csv")
HEALED, DURATION = "healing.without.amp", "duration.lesion.days"


def read_cohort(datasets: Path) -> pd.DataFrame:
    cohort = pd.read_csv(datasets / FILE).rename(columns={"PAD": "artery_disease"})
    return cohort.assign(severe=(cohort.pop("wagner.class") == "3-4-5").astype(int))


def design(cohort: pd.DataFrame) -> np.ndarray:
    return np.array([terms(row) for _, row in cohort.iterrows()])  # type: ignore[arg-type]


def fit(cohort: pd.DataFrame) -> OneYearModel:
    fitted = LogisticRegression().fit(design(cohort), cohort[HEALED])
    prevalence = {name: float(cohort[name].mean()) for name in INPUTS}
    return OneYearModel(float(fitted.intercept_[0]), fitted.coef_[0].tolist(), prevalence)
