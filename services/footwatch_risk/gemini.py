"""GEMINI's Fine-Gray model of foot complications after a hospital stay.

The coefficients are from GEMINI-Medicine/DFC-risk-model (ce458ee), under weights/gemini.LICENSE.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from footwatch.chart.chart import Chart
from footwatch.chart.facts import Encounter
from footwatch.clinical.feet import Feet, Source, began
from footwatch.learning.features import Array, Table

_MODEL = json.loads((Path(__file__).parent / "weights" / "gemini.json").read_bytes())
_BASELINE = _MODEL["baseline"]
# At one, three and five years.
_HAZARDS = np.interp(
    np.array([1, 3, 5]) * 365.25, _BASELINE["days"], _BASELINE["cumulative_subdistribution_hazard"]
)
_AGES = range(18, 106)
# A stay's diagnoses are coded in the weeks after it.
_CODING_LAG = timedelta(days=30)
_COMPLICATIONS = ("gangrene", "foot_infection")

# The model's name for each input: (the concepts or measure that give it, its label).
CONDITIONS = {
    "homelessness": (("homelessness",), "Homelessness"),
    "peripheral_AD": (("peripheral_artery_disease",), "Peripheral artery disease"),
    "coronary_AD": (("myocardial_infarction", "ischaemic_heart_disease"), "Coronary disease"),
    "stroke": (("ischaemic_stroke_or_tia",), "Stroke or TIA"),
    "CHF": (("heart_failure",), "Heart failure"),
    "hypertension": (("hypertension",), "Hypertension"),
    "COPD": (("copd",), "Chronic lung disease"),
    "CKD": (("chronic_kidney_disease", "kidney_failure", "kidney_transplant"), "Kidney disease"),
    "malignancy": (("cancer",), "Cancer"),
    "mental_illness": (("mental_illness",), "Mental illness"),
}
# (our measure, the factor to the model's unit)
LABS = {"Hb_A1C": ("hba1c", 1), "creatinine": ("creatinine", 88.4), "albumin": ("albumin", 10)}
# The range that the authors saw. Beyond it the splines run on with no data behind them.
_SEEN = {"Hb_A1C": (1.2, 21.7), "creatinine": (1, 2124), "albumin": (7, 100)}
# Our what-if inputs, where the model has the same one.
_OURS = {
    "artery_disease": "peripheral_AD",
    "coronary_disease": "coronary_AD",
    "stroke": "stroke",
    "heart_failure": "CHF",
    "copd": "COPD",
    "female": "sex_f",
}


@dataclass(frozen=True)
class Stay:
    discharged: date
    values: dict[str, float]
    sources: dict[str, Source]

    def changed(self, changes: Mapping[str, float]) -> dict[str, float]:
        labs = {name: changes[ours] * f for name, (ours, f) in LABS.items() if ours in changes}
        return self.values | labs | {_OURS[k]: v for k, v in changes.items() if k in _OURS}


def last_stay(chart: Chart, feet: Feet, window: timedelta) -> Stay | None:
    """For an adult discharged lately. The model has no term for feet already harmed."""
    stays = [e for e in chart.facts(Encounter) if e.setting == "inpatient" and e.time]
    if not stays or not chart.person or chart.age is None:
        return None
    stay = stays[-1]
    end = stay.end or (stay.time if stay.finished else None)
    if stay.time is None or end is None or end > chart.now or not chart.within(end, window):
        return None
    admitted, discharged = chart.day(stay.time), chart.day(end)
    born = chart.person.born or admitted
    age = admitted.year - born.year - ((admitted.month, admitted.day) < (born.month, born.day))
    harmed = feet.ulcers or feet.amputations or feet.coded(*_COMPLICATIONS) or chart.current_wounds
    if harmed or age not in _AGES:
        return None

    values: dict[str, float] = {"age": age, "sex_f": chart.sex == "female", "elective_adm": 0}
    sources: dict[str, Source] = {"age": chart.person, "sex_f": chart.person}
    for name, (concepts, _) in CONDITIONS.items():
        for diagnosis in feet.coded(*concepts):
            since, until = began(diagnosis), diagnosis.ended
            by_then = since is None or chart.day(since) <= discharged + _CODING_LAG
            over = name in ("homelessness", "malignancy") and until and until < stay.time
            if by_then and not over:
                sources[name] = diagnosis
    housing = [v for v in chart.series("housing") if chart.day(v.time) <= discharged][-1:]
    sources.update(("homelessness", v) for v in housing if v.answer == "homeless")
    values |= {name: name in sources for name in CONDITIONS}
    for name, (measure, factor) in LABS.items():
        values[name] = math.nan
        for result in chart.series(measure):
            if result.value and admitted <= chart.day(result.time) <= discharged:
                values[name], sources[name] = result.value * factor, result
    return Stay(discharged, values, sources)


def terms(table: Table) -> dict[str, Array]:
    """Each input's part of the linear predictor. A lab that was not drawn is NaN in the table."""
    weights: dict[str, float] = _MODEL["coefficients"]
    parts = {}
    for name, column in table.items():
        values = np.nan_to_num(np.clip(column, *_SEEN[name])) if name in LABS else column
        parts[name] = weights[name] * values + weights.get(f"{name}_missing", 0) * np.isnan(column)
        for place, term in enumerate(_spline(values, _MODEL["knots"].get(name, ())), start=1):
            parts[name] += weights[f"{name}{place}"] * term
    return parts


def risks(table: Table) -> Array:
    """A row for each person, at one, three and five years."""
    return np.asarray(-np.expm1(-np.outer(np.exp(sum(terms(table).values())), _HAZARDS)))


def _spline(values: Array, knots: Sequence[float]) -> list[Array]:
    """Harrell's restricted cubic terms."""
    if not knots:
        return []
    *inner, penultimate, last = knots
    past = {knot: np.maximum(values - knot, 0) ** 3 for knot in knots}
    return [
        (
            past[knot]
            - (past[penultimate] * (last - knot) - past[last] * (penultimate - knot))
            / (last - penultimate)
        )
        / (last - knots[0]) ** 2
        for knot in inner
    ]
