"""Checks on outlines that a person has drawn."""

import cv2
import numpy as np

from footwatch_wound.pixels import Mask, Points

_SIDE = 1000


def crosses_itself(points: Points) -> bool:
    """Whether it loops enough to change its area. A last tap just past the first does not."""
    (shape,) = _enlarged(points)
    filled = int(_filled(shape).sum())
    # A loop counts against the signed area, or twice. The fill includes the edge's pixels.
    slack = 0.02 * filled + cv2.arcLength(shape, closed=True)
    return bool(abs(filled - cv2.contourArea(shape)) > slack)


def overlap(one: Points, other: Points) -> float:
    """The share of the smaller outline that lies within the larger."""
    first, second = map(_filled, _enlarged(one, other))
    return float((first & second).sum() / min(first.sum(), second.sum()))


def _enlarged(*shapes: Points) -> list[Points]:
    every = np.vstack(shapes)
    zoom = _SIDE / max(1, np.ptp(every, axis=0).max())
    return [((shape - every.min(axis=0)) * zoom).round().astype(np.int32) for shape in shapes]


def _filled(shape: Points) -> Mask:
    return cv2.fillPoly(np.zeros((_SIDE + 1, _SIDE + 1), np.uint8), [shape], 1)
