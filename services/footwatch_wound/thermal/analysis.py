"""Everything that a pair of soles shows."""

from dataclasses import dataclass

import numpy as np

from footwatch_wound.thermal import angiosomes
from footwatch_wound.thermal.asymmetry import HotSpot, compare
from footwatch_wound.thermal.soles import Sole

UNLIKE = (
    "The soles differ in shape, as after an amputation or when cold toes fade into the backdrop. "
    "Sites may not match, so check the difference map."
)
SWAPPED = (
    "The big toes are on the wrong sides. Check that left and right are not swapped or mirrored."
)
FOUND_BY_WARMTH = (
    "The soles were found by their warmth. Any part as cool as the backdrop is left out."
)
IDENTICAL = "The two soles are identical. Check that they are not the same recording."
_MIN_OVERLAP = 0.85
_MAX_SLIMNESS_GAP = 0.2


@dataclass(frozen=True)
class Foot:
    tci: float
    tci_class: int
    angiosomes: dict[str, float]  # mean °C


@dataclass(frozen=True)
class ThermogramReport:
    left: Foot
    right: Foot
    tci: float
    tci_class: int
    hot_spots: list[HotSpot]
    problems: list[str]


def analyse_soles(left: Sole, right: Sole) -> ThermogramReport:
    feet = _foot(left), _foot(right)
    index = round((feet[0].tci + feet[1].tci) / 2, 2)
    asymmetry = compare(left, right)
    # Registration stretches a shortened foot to fit, so its proportions are checked too.
    slim, slimmer = sorted(len(sole.celsius) / sole.celsius.shape[1] for sole in (left, right))
    checks = {
        UNLIKE: asymmetry.overlap < _MIN_OVERLAP or slimmer / slim > 1 + _MAX_SLIMNESS_GAP,
        SWAPPED: max(left.big_toe_lean, right.big_toe_lean) < 0,
        IDENTICAL: np.array_equal(left.celsius, right.celsius[:, ::-1], equal_nan=True),
        FOUND_BY_WARMTH: left.found_by_warmth or right.found_by_warmth,
    }
    problems = [problem for problem, found in checks.items() if found]
    hot_spots = asymmetry.hot_spots()
    return ThermogramReport(*feet, index, angiosomes.index_class(index), hot_spots, problems)


def _foot(sole: Sole) -> Foot:
    means = angiosomes.mean_temperatures(sole)
    index = round(angiosomes.thermal_change_index(means), 2)
    rounded = {name: round(mean, 2) for name, mean in means.items()}
    return Foot(index, angiosomes.index_class(index), rounded)


def in_words(report: ThermogramReport) -> list[str]:
    feet = [
        f"{side}: thermal change index {foot.tci:.2f} °C (class {foot.tci_class})"
        for side, foot in (("Left", report.left), ("Right", report.right))
    ]
    spots = [
        f"Hot spot: {spot.foot} {spot.angiosome.replace('_', ' ')}, up to "
        f"{spot.difference_c:.1f} °C warmer, over {spot.share_of_sole:.1%} of the sole"
        for spot in report.hot_spots
    ]
    return [*(spots or ["No hot spot."]), *feet, *(f"! {problem}" for problem in report.problems)]
