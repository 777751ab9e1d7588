"""The boosted trees that order patients within a category.

Their label is a past ulcer, so what they give is shown as a rank and never as a forecast.
"""

from pathlib import Path

import numpy as np
from msgspec import Struct, field

from footwatch.learning.features import Array, Table, features
from footwatch.learning.imputation import Imputer
from footwatch.learning.trees import Trees

WEIGHTS = Path(__file__).parent / "weights" / "ordering.json"
# Each column with the way that medicine says it must point: 1 up, -1 down, 0 either.
YES_OR_NO = {
    "female": 0,
    **dict.fromkeys(("insulin", "smoking", "heart_failure", "coronary_disease", "stroke"), 1),
    **dict.fromkeys(("copd", "retinopathy", "dialysis", "deformity"), 1),
    **dict.fromkeys(("hospital_stay", "loop_diuretic"), 1),
    **dict.fromkeys(("lost_sensation", "artery_disease", "foot_numbness", "foot_pain"), 1),
}
CLINICAL = {
    **YES_OR_NO,
    "age": 0,
    **dict.fromkeys(("log_diabetes_years", "hba1c", "kidney_loss", "log_uacr", "anaemia"), 1),
    **dict.fromkeys(("red_cell_width", "log_white_cells", "log_crp", "obesity", "heart_rate"), 1),
    **dict.fromkeys(("height", "log_phosphatase"), 1),
    **dict.fromkeys(("albumin", "hdl", "lymphocyte_share"), -1),
}
# Kept apart from imputation, through which a need could otherwise lower a score.
SOCIAL = dict.fromkeys(("food_need", "money_need", "schooling_need", "insurance_need"), 1)
COLUMNS = [*CLINICAL, *SOCIAL]
CHANCES = range(len(YES_OR_NO))


def filled_columns(table: Table, imputer: Imputer) -> Array:
    """An unknown yes or no becomes the chance of yes."""
    return np.hstack([imputer.fill(features(table, list(CLINICAL))), features(table, list(SOCIAL))])


class OrderingModel(Struct, frozen=True):
    imputer: Imputer = field(name="gaps")  # its key in saved models
    trees: Trees
    # Platt's calibration of the margin.
    slope: float
    intercept: float
    # The training cohort's margins at evenly spaced ranks.
    ladder: Array

    def margins(self, table: Table) -> Array:
        return self.trees.margins(filled_columns(table, self.imputer), CHANCES)

    def past_ulcer_chance(self, table: Table) -> Array:
        """For checking calibration only."""
        return np.asarray(1 / (1 + np.exp(-self.slope * self.margins(table) - self.intercept)))

    def rank(self, table: Table) -> Array:
        steps = np.linspace(0, 1, len(self.ladder))
        return np.asarray(np.interp(self.margins(table), self.ladder, steps))

    def effects(self, table: Table) -> Array:
        """The first person's SHAP values, in log odds, in the order of COLUMNS."""
        return self.slope * self.trees.shap(filled_columns(table, self.imputer)[0], CHANCES)
