"""Fits and scores the one-year model on the Morbach cohort."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from footwatch.learning.features import Array
from footwatch.training.cards import table, write_card
from footwatch.training.scoring import auc, mean
from footwatch_healing.one_year import INPUTS, OneYearModel, terms

FILE = Path("cohorts", "morbach-healing.csv")
HEALED, DURATION = "healing.without.amp", "duration.lesion.days"


def read_cohort(datasets: Path) -> pd.DataFrame:
    cohort = pd.read_csv(datasets / FILE).rename(columns={"PAD": "artery_disease"})
    severe = (cohort.pop("wagner.class") == "3-4-5").astype(int)
    return cohort.assign(severe=severe)


def fit(cohort: pd.DataFrame) -> OneYearModel:
    fitted = LogisticRegression().fit(_design(cohort), cohort[HEALED])
    prevalence = {name: float(cohort[name].mean()) for name in INPUTS}
    return OneYearModel(float(fitted.intercept_[0]), fitted.coef_[0].tolist(), prevalence)


def evaluate(cohort: pd.DataFrame, cards: Path) -> str:
    healed, days = cohort[HEALED].to_numpy(float), cohort[DURATION].to_numpy(float)
    ours, everything = _design(cohort), cohort.drop(columns=[HEALED, DURATION]).to_numpy(float)
    scaled = make_pipeline(StandardScaler(), LogisticRegression())

    def held_out(model: object, *columns: Array) -> Array:
        rows = np.column_stack(columns)
        folds = (StratifiedKFold(5, shuffle=True, random_state=seed) for seed in range(5))
        return np.array(
            [
                cross_val_predict(model, rows, healed, cv=cv, method="predict_proba")[:, 1]
                for cv in folds
            ]
        )

    shipped = held_out(LogisticRegression(), ours)
    pairs = {
        "**Without duration (shipped)**": (shipped, held_out(scaled, everything)),
        "With duration, which leaks": (
            held_out(scaled, ours, days),
            held_out(scaled, everything, np.log1p(days)),
        ),
    }
    scores = {name: [auc(chances, healed) for chances in pair] for name, pair in pairs.items()}
    groups = cohort.groupby(["severe", "artery_disease"]).indices
    over_a_year = days > 365
    blocks = [
        f"Logistic regression on the {len(cohort)} patients of Morbach et al. (Diabetes Care"
        f" 2012), as the R package jarbes gives them; {healed.sum():.0f} healed. Its inputs are"
        " artery disease, Wagner grade 3 to 5, both together, and dialysis. They were chosen"
        " after looking at the whole cohort, so the AUC is a little optimistic. It is one"
        " centre's cohort, with no outside validation. `footwatch evaluate healing-1y` writes"
        " this card.",
        "## Lesion duration is left out",
        f"Of the {over_a_year.sum()} patients whose recorded duration is over 365 days,"
        f" {healed[over_a_year].sum():.0f} healed, against {healed[~over_a_year].mean():.0%} of the"
        " rest. So the column looks like the time to the outcome, which nobody knows at the first"
        " visit. It raises the AUC and would mislead in use.",
        "Five repeats of five-fold cross-validation, with 95% bootstrap intervals. The baseline is"
        " logistic regression on every column, with duration as a logarithm.",
        table(
            ["Inputs", "AUC", "Baseline", "Paired gain"],
            ([name, f"{a:.3f}", f"{b:.3f}", f"{a - b:+.3f}"] for name, (a, b) in scores.items()),
        ),
        "## Calibration",
        table(
            ["Wagner 3 to 5", "Artery disease", "Patients", "Predicted, held out", "Observed"],
            (
                [
                    *("yes" if held else "no" for held in np.ravel(group)),  # type: ignore[call-overload]
                    len(rows),
                    f"{shipped[:, rows].mean():.0%}",
                    f"{mean(healed[rows]):.0%}",
                ]
                for group, rows in groups.items()
            ),
        ),
    ]
    return write_card(cards / "healing-1y.md", blocks)


def _design(cohort: pd.DataFrame) -> Array:
    rows = cohort[list(INPUTS)].to_numpy(float)
    return np.array([terms(dict(zip(INPUTS, row, strict=True))) for row in rows])
