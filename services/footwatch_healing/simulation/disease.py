"""What really happens to a simulated patient and their ulcer, day by day for two years."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

FOLLOW_UP = 730
CLOSED_CM2 = 0.03
_LARGEST_CM2 = 80
_BED_MEMORY_DAYS = 35
_INFECTION_DAYS = 18

Ending = Literal["healed", "minor_amputation", "major_amputation", "died", "open"]


@dataclass(frozen=True)
class Hospital:
    """The defaults match the published outcomes. Rates are of log area, in a week."""

    healing_rate: float = 0.215
    rate_spread: float = 0.19
    median_area_cm2: float = 1.8
    artery_disease: float = 0.45
    infections_a_year: float = 1.7
    visit_gap_days: float = 10
    measuring_error: float = 0.1
    # The chance that a visit leaves out any one item, and that a size is grossly wrong.
    omitted: float = 0.12
    slips: float = 0.01
    ruler_share: float = 0.5
    debridement: float = 0.08


@dataclass(frozen=True)
class Person:
    age: int
    male: bool
    hba1c: float
    artery_disease: bool
    neuropathy: bool
    kidney_failure: bool
    smoker: bool


@dataclass(frozen=True)
class Day:
    area_cm2: float
    # How unhealthy the wound bed is, in standard deviations. The charted signs reflect it.
    trouble: float
    infected: bool
    visited: bool
    debrided: bool


@dataclass(frozen=True)
class Case:
    person: Person
    waited_days: int
    deep: bool
    # From the first visit, for as long as the wound is there.
    days: list[Day]
    ending: Ending
    death_day: int


def draw_case(rng: np.random.Generator, hospital: Hospital) -> Case:
    person = Person(
        age=int(np.clip(rng.normal(66, 11), 30, 95)),
        male=rng.random() < 0.62,
        hba1c=round(float(np.clip(rng.normal(8.3, 1.6), 5.2, 14)), 1),
        artery_disease=rng.random() < hospital.artery_disease,
        neuropathy=rng.random() < 0.86,
        kidney_failure=rng.random() < 0.06,
        smoker=rng.random() < 0.2,
    )
    # The hazard ratios are Chen 2023's, and the base is set to give that review's one-year rate.
    hazard = 0.078 * 1.054 ** (person.age - 66) * 1.882**person.artery_disease
    death_day = 1 + int(rng.exponential(365 / (hazard * 3.586**person.kidney_failure)))
    waited, deep = int(min(rng.lognormal(math.log(25), 1.1), 700)), rng.random() < 0.25
    size = float(np.clip(rng.normal(math.log(hospital.median_area_cm2), 1), -1.6, 3.6))
    hindrance = (
        0.07 * (person.artery_disease - 0.45)
        + 0.08 * (deep - 0.25)
        + 0.025 * (size - 0.6)
        + 0.04 * (math.log1p(waited) - 3.3)
        + 0.008 * (person.hba1c - 8.3)
        + 0.06 * person.kidney_failure
        + 0.02 * person.smoker
    )
    rate = rng.normal(hindrance - hospital.healing_rate, hospital.rate_spread)
    days, ending = _unfold(rng, hospital, person, deep, size, rate, death_day)
    return Case(person, waited, deep, days, ending, death_day)


def _unfold(
    rng: np.random.Generator,
    hospital: Hospital,
    person: Person,
    deep: bool,
    size: float,
    rate: float,
    death_day: int,
) -> tuple[list[Day], Ending]:
    days: list[Day] = []
    bed, infected, next_visit = rng.normal(), rng.random() < 0.15 + 0.2 * deep, 0
    memory = math.exp(-1 / _BED_MEMORY_DAYS)
    shocks, chances = rng.normal(size=(FOLLOW_UP, 2)).tolist(), rng.random((FOLLOW_UP, 3)).tolist()
    for day in range(min(death_day, FOLLOW_UP)):
        (bed_shock, size_shock), (infection, surgery, sharp) = shocks[day], chances[day]
        trouble = 0.7 * bed + 2.5 * (rate + 0.2) + 1.1 * infected
        visited = day == next_visit
        debrided = visited and sharp < hospital.debridement * math.exp(0.5 * trouble)
        if debrided:
            size, bed = size + rng.uniform(0.05, 0.5), bed - 0.6
        if visited:
            gap = rng.lognormal(math.log(hospital.visit_gap_days), 0.3)
            next_visit += max(2, round(gap * (3 if rng.random() < 0.04 else 1)))
        days.append(Day(math.exp(size), trouble, infected, visited, debrided))

        # Care is stepped up as the months pass, and growth slows as a wound gets large.
        weekly = rate - 0.015 * min(day / 90, 3) + 0.17 * bed + 0.25 * infected
        weekly *= 1 if weekly < 0 else 0.7 * (1 - math.exp(size) / _LARGEST_CM2)
        size += weekly / 7 + 0.025 * size_shock
        bed = memory * bed + math.sqrt(1 - memory**2) * bed_shock
        if size < math.log(CLOSED_CM2):
            return days, "healed"
        threat = (0.0035 if infected else 0.0001) * (1 + person.artery_disease) * (1 + deep)
        if surgery < threat:
            major = rng.random() < (0.38 if person.artery_disease else 0.1)
            return days, "major_amputation" if major else "minor_amputation"
        onset = hospital.infections_a_year / 365 * math.exp(0.8 * bed + 0.4 * deep - 0.4)
        infected = infection > 1 / _INFECTION_DAYS if infected else infection < onset
    return days, "died" if death_day <= FOLLOW_UP else "open"
