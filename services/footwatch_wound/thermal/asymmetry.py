"""Register one sole on the other and find where they differ by more than 2.2 °C."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from footwatch_wound.pixels import Floats, Mask
from footwatch_wound.thermal.angiosomes import REFERENCE_CELSIUS, angiosome_at
from footwatch_wound.thermal.drawing import draw_map
from footwatch_wound.thermal.soles import Side, Sole

HOT_SPOT_CELSIUS = 2.2
_LENGTH, _WIDTH, _MARGIN = 160, 64, 8
_SLACK = 2  # pixels, about 3 mm
_MIN_SPOT_SHARE = 0.005  # about 1 cm² of an adult's sole


@dataclass(frozen=True)
class HotSpot:
    foot: Side  # the warmer one
    angiosome: str
    difference_c: float  # at its peak
    share_of_sole: float
    from_toes: float  # shares of the sole's length and width, at the peak
    from_inner_edge: float


@dataclass(frozen=True)
class Asymmetry:
    difference: Floats  # left minus right, laid out as a left sole; NaN where not compared
    overlap: float  # of the two registered outlines, from 0 to 1

    def hot_spots(self) -> list[HotSpot]:
        """Largest difference first."""
        spots = [*self._warmer("left", self.difference), *self._warmer("right", -self.difference)]
        return sorted(spots, key=lambda spot: -spot.difference_c)

    def _warmer(self, foot: Side, excess: Floats) -> list[HotSpot]:
        spots = []
        for part in _hot_parts(excess):
            share = round(float(part.sum() / np.isfinite(excess).sum()), 3)
            peak = np.unravel_index(np.where(part, excess, 0).argmax(), excess.shape)
            down, across = ((np.array(peak) - _MARGIN) / (_LENGTH, _WIDTH)).round(2)
            angiosome = list(REFERENCE_CELSIUS)[int(angiosome_at(down, across))]
            degrees = round(float(excess[peak]), 2)
            spots.append(HotSpot(foot, angiosome, degrees, share, float(down), float(across)))
        return spots

    def picture(self) -> bytes:
        """A JPEG of both soles, each coloured where it is the warmer."""
        return draw_map(self.difference, HOT_SPOT_CELSIUS, self._hot_places())

    def _hot_places(self) -> Mask:
        parts = (part for sign in (1, -1) for part in _hot_parts(sign * self.difference))
        return np.asarray(sum(parts, np.zeros(self.difference.shape)) > 0)


def _hot_parts(excess: Floats) -> list[Mask]:
    labels, count = ndimage.label(excess > HOT_SPOT_CELSIUS)
    parts = (labels == label for label in range(1, count + 1))
    return [part for part in parts if part.sum() / np.isfinite(excess).sum() >= _MIN_SPOT_SHARE]


def compare(left: Sole, right: Sole) -> Asymmetry:
    fixed, moving = _standard(left), _standard(right)
    # Outlines alone drive the fit. Matching temperatures would shrink the very differences sought.
    shapes = [
        ndimage.gaussian_filter(np.isfinite(s).astype(np.float32), 3) for s in (fixed, moving)
    ]
    warp: Floats = np.eye(2, 3, dtype=np.float32)
    with suppress(cv2.error):  # With no better fit, the matched boxes stand.
        warp = cv2.findTransformECC(shapes[0], shapes[1], warp.copy(), cv2.MOTION_AFFINE)[1]
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(moving, warp, fixed.shape[::-1], flags=flags, borderValue=(np.nan,))
    both = np.isfinite(fixed) & np.isfinite(moved)
    # Pixels at the edge mix skin with the backdrop.
    inner = ndimage.binary_erosion(both, iterations=2)
    left_c, right_c = _smoothed(fixed, inner), _smoothed(moved, inner)
    difference = _excess(left_c, right_c) - _excess(right_c, left_c)
    return Asymmetry(
        difference, float(both.sum() / (np.isfinite(fixed) | np.isfinite(moved)).sum())
    )


def _standard(sole: Sole) -> Floats:
    scaled = cv2.resize(sole.celsius, (_WIDTH, _LENGTH), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.pad(scaled, _MARGIN, constant_values=np.nan)


def _smoothed(celsius: Floats, where: Mask) -> Floats:
    total = ndimage.gaussian_filter(np.where(where, celsius, 0), 1)
    weight = ndimage.gaussian_filter(where.astype(np.float32), 1)
    return np.asarray(np.divide(total, weight, out=np.full_like(total, np.nan), where=where))


def _excess(celsius: Floats, other: Floats) -> Floats:
    """Over the warmest point near the matching site, since two feet never line up exactly."""
    nearby = ndimage.maximum_filter(np.nan_to_num(other), 2 * _SLACK + 1)
    return np.asarray(np.maximum(celsius - nearby, 0))
