"""Death and amputation as competing risks."""

import numpy as np

from footwatch.learning.features import Array
from footwatch.v1.survival_pb2 import Curve
from footwatch_survival.death import YEARS, Band

DIGITS = 6
# Shown to one decimal place, a smaller chance would read as 0%.
LEAST_AMPUTATION = 0.001


def compete(death: Band, amputation_hazard: Band) -> tuple[Band, Band, Band]:
    """Amputation, death before amputation, and amputation-free survival."""
    dying = Band(*(-np.log1p(-np.minimum(risk, 1 - 1e-12)) for risk in death.parts))
    cutting = amputation_hazard
    amputated = Band(
        first_event(cutting.estimate, dying.estimate),
        first_event(cutting.low, dying.high),
        first_event(cutting.high, dying.low),
    )
    died = Band(
        first_event(dying.estimate, cutting.estimate),
        first_event(dying.low, cutting.high),
        first_event(dying.high, cutting.low),
    )
    floored = Band(*(np.maximum(part, LEAST_AMPUTATION * (YEARS > 0)) for part in amputated.parts))
    added = floored.estimate - amputated.estimate
    died = Band(died.estimate * (1 - added), died.low * (1 - added), died.high)
    free = 1 - floored.estimate - died.estimate
    low, high = np.exp(-cutting.high - dying.high), np.exp(-cutting.low - dying.low)
    return floored, died, Band(free, np.minimum(low, free), np.maximum(high, free))


def beside_published(death: Band, amputated: Band) -> tuple[Band, Band, Band]:
    """The same three, where the published share amputated already allows for death."""
    kept = Band(1 - amputated.estimate, 1 - amputated.high, 1 - amputated.low)
    died = Band(*(a * b for a, b in zip(kept.parts, death.parts, strict=True)))
    alive = (1 - death.estimate, 1 - death.high, 1 - death.low)
    return amputated, died, Band(*(a * b for a, b in zip(kept.parts, alive, strict=True)))


def as_lists(band: Band) -> list[list[list[float]]]:
    """For each person and year from 1, the estimate, low and high."""
    rounded: list[list[list[float]]] = np.stack(band.parts, axis=-1)[:, 1:].round(DIGITS).tolist()
    return rounded


def fill(curve: Curve, points: list[list[float]], source: str) -> None:
    curve.source, add = source, curve.points.add
    for years, (estimate, low, high) in enumerate(points, start=1):
        add(years=years, estimate=estimate, low=low, high=high)


def first_event(own: Array, other: Array) -> Array:
    """The chance that this event comes first, from cumulative hazards steady within each year."""
    step, total = np.diff(own), own + other
    gained = -np.diff(np.exp(-total)) * step / np.maximum(np.diff(total), 1e-300)
    return np.pad(np.cumsum(gained, axis=1), ((0, 0), (1, 0)))
