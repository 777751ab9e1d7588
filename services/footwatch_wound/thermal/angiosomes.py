"""The four plantar angiosomes, and the thermal change index of Hernandez-Contreras et al."""

from bisect import bisect_left

import numpy as np

from footwatch_wound.pixels import Floats
from footwatch_wound.thermal.reading import UnreadableThermogram
from footwatch_wound.thermal.soles import Sole

# Mean temperatures of the authors' control group.
REFERENCE_CELSIUS = {
    "medial_plantar": 25.8,
    "lateral_plantar": 25.7,
    "medial_calcaneal": 26.4,
    "lateral_calcaneal": 26.1,
}
_CLASS_LIMITS = (2, 3, 4, 5)
# Shares of the sole's length and width at which the authors' own masks are cut.
_HEEL_FROM, _TOES_TO = 0.6, 0.31
_INNER_FOREFOOT, _INNER_HEEL = 0.35, 0.43


def angiosome_at(down: Floats, across: Floats) -> Floats:
    """Indexes into REFERENCE_CELSIUS, for shares of the length and width of a sole."""
    heel = down >= _HEEL_FROM
    return np.asarray(2 * heel + (across >= np.where(heel, _INNER_HEEL, _INNER_FOREFOOT)))


def split(sole: Sole) -> dict[str, Floats]:
    """The sole's matrix four times, NaN outside each angiosome."""
    length, width = sole.celsius.shape
    down, across = np.ogrid[:length, :width]
    region = angiosome_at(down / length, across / width)
    masks = [region == index for index in range(len(REFERENCE_CELSIUS))]
    # The lateral plantar artery also feeds the big toe, so the two overlap there.
    masks[1] |= down / length < _TOES_TO
    if not all((mask & sole.mask).any() for mask in masks):
        raise UnreadableThermogram("a whole angiosome is missing from the sole")
    parts = (np.where(mask, sole.celsius, np.nan) for mask in masks)
    return dict(zip(REFERENCE_CELSIUS, parts, strict=True))


def mean_temperatures(sole: Sole) -> dict[str, float]:
    return {name: float(np.nanmean(part)) for name, part in split(sole).items()}


def thermal_change_index(means: dict[str, float]) -> float:
    return float(np.mean([abs(means[name] - usual) for name, usual in REFERENCE_CELSIUS.items()]))


def index_class(index: float) -> int:
    return bisect_left(_CLASS_LIMITS, index) + 1
