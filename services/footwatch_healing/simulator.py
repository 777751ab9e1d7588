"""Simulated foot ulcers, as a hospital would chart them. docs/healing.md gives the method.

Nothing here is a real patient, and whatever is trained on it is marked `simulated`.
"""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

import numpy as np

from footwatch_healing.simulation.charting import Resource, Story, StoryVisit, chart_story
from footwatch_healing.simulation.disease import Hospital, draw_case

__all__ = ["Hospital", "Resource", "Story", "StoryVisit", "simulate"]


def simulate(
    seed: int,
    patients: int,
    end: date,
    *,
    days: int = 180,
    hospital: Hospital | None = None,
    prefix: str = "sim",
) -> Iterator[Story]:
    """Patients who first came with one ulcer in the `days` up to `end`, charted until `end`.

    A patient's story depends on the seed and on their number, not on how many there are.
    """
    hospital = hospital or Hospital()
    for number in range(1, patients + 1):
        rng = np.random.default_rng([seed, number])
        elapsed = int(rng.integers(days + 1))
        first_visit = datetime.combine(end - timedelta(days=elapsed), time(9), UTC)
        case = draw_case(rng, hospital)
        yield chart_story(rng, hospital, case, f"{prefix}-{number}", first_visit, elapsed)
