"""Cut a sole out of a frame, and lay it toes up with its inner edge on the left."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from scipy import ndimage

from footwatch_wound.pixels import Floats, Mask
from footwatch_wound.thermal.reading import UnreadableThermogram

Side = Literal["left", "right"]

_SKIN_CELSIUS = (15, 42)
_MIN_CONTRAST_CELSIUS = 2
_MIN_LENGTH = 30
_SLIMNESS = (1.5, 4)


@dataclass(frozen=True)
class Sole:
    """A right sole is mirrored, so that both sides share one layout."""

    celsius: Floats  # NaN off the sole
    found_by_warmth: bool = False

    @property
    def mask(self) -> Mask:
        return np.isfinite(self.celsius)

    @property
    def big_toe_lean(self) -> float:
        """How far the tip leans to the inner edge, in sole widths. Negative on the wrong side."""
        mask, tenth = self.mask, len(self.celsius) // 10
        tip, ball = (
            np.nonzero(rows)[1].mean() for rows in (mask[:tenth], mask[2 * tenth : 4 * tenth])
        )
        return float(ball - tip) / int(mask.shape[1])


def find_sole(frame: Floats, side: Side) -> Sole:
    """A frame holds that one sole, or both side by side as seen from below."""
    by_warmth = bool(
        np.isfinite(frame[:, frame.shape[1] // 4 : -frame.shape[1] // 4]).mean() > 0.99
    )
    soles = [
        np.where(part, frame, np.nan)
        for part in _feet(_warm(frame) if by_warmth else np.isfinite(frame))
    ]
    if len(soles) == 2:
        upright = not any(_heel_up(_cropped(sole)) for sole in soles)
        if not upright or any(abs(_slant(sole)) > 45 for sole in soles):
            raise UnreadableThermogram("two soles in one frame must both point up")
    celsius = _upright(soles[-1] if side == "left" else soles[0])
    length, width = celsius.shape
    if length < _MIN_LENGTH or not _SLIMNESS[0] < length / width < _SLIMNESS[1]:
        raise UnreadableThermogram(f"nothing in it is shaped like a sole of {_MIN_LENGTH}+ pixels")
    typical, hottest = np.nanmedian(celsius), np.nanmax(celsius)
    if not _SKIN_CELSIUS[0] <= typical <= _SKIN_CELSIUS[1] or hottest > 50:
        raise UnreadableThermogram(
            f"the sole reads {typical:.1f}, and up to {hottest:.1f}, which is not skin in °C. "
            "Export in °C, or give a TIFF's gain and offset"
        )
    return Sole(celsius if side == "left" else celsius[:, ::-1], by_warmth)


def _warm(frame: Floats) -> Mask:
    """Whatever is clearly warmer than the backdrop at the frame's edge."""
    edge = np.concatenate([frame[0], frame[-1], frame[:, 0], frame[:, -1]])
    edge = edge[np.isfinite(edge)] if np.isfinite(edge).any() else frame[np.isfinite(frame)]
    backdrop = np.median(edge)
    contrast = np.nanpercentile(frame, 95) - backdrop
    if contrast < _MIN_CONTRAST_CELSIUS:
        raise UnreadableThermogram("no sole stands out from the background. Use a cool backdrop")
    # Well under halfway, since toes are often much cooler than the arch.
    warm = frame > backdrop + max(1, 0.3 * contrast)
    return np.asarray(ndimage.binary_fill_holes(ndimage.binary_opening(warm)))


def _feet(mask: Mask) -> list[Mask]:
    """One or two large regions, from left to right. A detached toe joins the nearest."""
    parts, count = ndimage.label(mask)
    if not count:
        raise UnreadableThermogram("it holds no temperatures")
    sizes = np.bincount(parts.ravel())[1:]
    large = np.flatnonzero(sizes > sizes.max() / 3) + 1
    if len(large) > 2:
        raise UnreadableThermogram(
            "it shows more than two warm shapes. Screen off all but the feet"
        )
    gap, nearest = ndimage.distance_transform_edt(~np.isin(parts, large), return_indices=True)
    owner = np.where(mask & (gap < 0.25 * np.sqrt(sizes.max())), parts[tuple(nearest)], 0)
    return sorted((owner == label for label in large), key=lambda m: np.nonzero(m)[1].mean())


def _slant(sole: Floats) -> float:
    """Degrees between the sole's long axis and the vertical."""
    moments = cv2.moments(np.isfinite(sole).astype(np.uint8))
    return float(np.degrees(np.arctan2(2 * moments["mu11"], moments["mu02"] - moments["mu20"])) / 2)


def _cropped(sole: Floats) -> Floats:
    return np.asarray(sole[ndimage.find_objects(np.isfinite(sole).astype(np.uint8))[0]])


def _heel_up(sole: Floats) -> bool:
    """The ball of the foot is wider than the heel."""
    widths = np.isfinite(sole).sum(axis=1)
    start, stop = len(widths) // 5, 2 * len(widths) // 5
    return bool(widths[start:stop].sum() < widths[::-1][start:stop].sum())


def _upright(sole: Floats) -> Floats:
    slant = _slant(sole)
    if abs(slant) > 10:
        sole = ndimage.rotate(_cropped(sole), -slant, order=0, cval=np.nan)
    sole = _cropped(sole)
    return sole[::-1, ::-1] if _heel_up(sole) else sole
