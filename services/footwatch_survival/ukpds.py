"""The amputation equations of UKPDS Outcomes Model 2 (Hayes et al., Diabetologia 2013;56:1925)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from footwatch.learning.features import Array, Table
from footwatch_survival.death import YEARS, Z95, Band

ALBUMINURIA_MG_L = 50
_HDL_MG_DL = 38.67


@dataclass(frozen=True)
class Equation:
    """A Weibull hazard over years since diagnosis. Terms are in a profile's units."""

    name: str
    constant: float
    shape: float
    terms: Mapping[str, float]


FIRST = Equation(
    "first amputation, no ulcer history",
    -14.844,
    2.067,
    {
        "age_at_diagnosis": 0.023,
        "female": -0.445,
        "atrial_fibrillation": 1.088,
        "hba1c": 0.248,
        "hdl": -0.059 * 10 / _HDL_MG_DL,
        "heart_rate": 0.098 / 10,
        "albuminuria": 0.602,
        "artery_disease": 1.010,
        "systolic": 0.086 / 10,
        "white_cells": 0.040,
        "stroke": 1.299,
    },
)
# Two transcriptions of the paper give -0.881 and -0.811, whose hazards differ by 7%.
AFTER_ULCER = Equation(
    "first amputation after an ulcer",
    -0.881,
    1,
    {"age_at_diagnosis": -0.065, "artery_disease": 1.769},
)
SECOND = Equation("second amputation", -3.455, 1, {"hba1c": 0.127})
EQUATIONS = (FIRST, AFTER_ULCER, SECOND)


def which(table: Table) -> Array:
    """Each person's place in EQUATIONS."""
    return np.where(table["past_amputation"] == 1, 2, table["past_ulcer"])


def inputs(table: Table) -> dict[str, Array]:
    # A ratio in mg/g is close to a concentration in mg/L, as urine holds about 1 g/L of creatinine.
    urine = np.where(np.isnan(table["urine_albumin"]), table["uacr"], table["urine_albumin"])
    return {
        **table,
        "age_at_diagnosis": table["age"] - table["diabetes_years"],
        "albuminuria": np.where(np.isnan(urine), np.nan, urine >= ALBUMINURIA_MG_L),
    }


def cumulative_hazard(table: Table, typical: Mapping[str, tuple[float, float]]) -> Band:
    """From now to each of YEARS. The interval is what the missing inputs leave open."""
    known, chosen = inputs(table), which(table)
    since = table["diabetes_years"][:, None]
    hazard, variance = np.zeros((len(since), len(YEARS))), np.zeros((len(since), 1))
    for place, equation in enumerate(EQUATIONS):
        if not (rows := chosen == place).any():
            continue
        weights = np.array(list(equation.terms.values()))
        means, spreads = np.array([typical.get(name, (np.nan, 0)) for name in equation.terms]).T
        values = np.column_stack([known[name][rows] for name in equation.terms])
        score = equation.constant + np.where(np.isnan(values), means, values) @ weights
        elapsed = (since[rows] + YEARS) ** equation.shape - since[rows] ** equation.shape
        hazard[rows] = np.exp(score)[:, None] * elapsed
        variance[rows, 0] = np.isnan(values) @ (weights * spreads) ** 2
    margin = np.exp(Z95 * np.sqrt(variance))
    return Band(hazard * np.exp(variance / 2), hazard / margin, hazard * margin)
