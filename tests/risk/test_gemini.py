import csv
import os
from pathlib import Path

import numpy as np
import pytest

from footwatch.site import Site
from footwatch_risk import gemini
from footwatch_risk.model import RiskModel
from tests.fhir import ago, assess, condition, diabetic, observation, ulcer
from tests.risk.charts import stay

MODEL = RiskModel(Site())


@pytest.mark.datasets
def test_eighty_cases_scored_in_r():
    path = Path(os.environ["FOOTWATCH_DATASETS"]).parent / "reference" / "gemini" / "cases.csv"
    rows = list(csv.DictReader(path.read_text().splitlines()))
    table = {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}
    expected = np.column_stack([table.pop(f"risk_{years}y") for years in (1, 3, 5)])
    for lab in gemini.LABS:
        table[lab][table.pop(f"{lab}_missing") == 1] = np.nan
    assert len(rows) == 80
    assert np.abs(gemini.risks(table) - expected).max() < 1e-5


def test_the_authors_example_from_a_chart():
    chart = [
        *diabetic(gender="female", birthDate=ago(67 * 365.25 + 100)[:10]),
        stay(10, 5),
        condition("I25.10", 400),
        condition("I10", 400),
        observation("14682-9", 140, "umol/L", 7),
        observation("4548-4", 8.5, "%", 7),
        observation("1751-7", 32.1, "g/L", 7),
        observation("4548-4", 13, "%", 1),
    ]
    # The example is an elective stay; a chart's stay is taken as unplanned.
    hazard = -np.log1p(-0.0171758) * np.exp(0.1135844)
    risk = assess(MODEL, chart).risk
    assert risk.foot_complication_1y == pytest.approx(-np.expm1(-hazard), abs=1e-5)
    assert risk.foot_complication_1y < risk.foot_complication_3y < risk.foot_complication_5y


@pytest.mark.parametrize(
    ("chart", "shown"),
    [
        ([stay(370, 365)], True),
        ([stay(370, 366)], False),
        ([], False),
        ([stay(3, None)], False),
        ([stay(10, 5, kind="AMB")], False),
        ([stay(10, 5), ulcer(2)], False),
        ([stay(10, 5), condition("Z86.31", 400)], False),
    ],
)
def test_it_is_for_people_discharged_with_unharmed_feet(chart, shown):
    assert assess(MODEL, diabetic() + chart).risk.HasField("foot_complication_1y") == shown
