"""A wound's size in centimetres, from its outline and a map of pixels to millimetres."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.distance import pdist, squareform

from footwatch_wound.photo.report import Wound
from footwatch_wound.pixels import Floats, projected


def measured(wound: Wound, to_mm: Floats) -> Wound:
    """Length is the longest span, and width the greatest extent at right angles to it."""
    in_pixels = np.array(wound.outline, np.float32)
    edge = (projected(in_pixels, to_mm) / 10).astype(np.float32)
    # The outline runs through the middle of its edge pixels, so it encloses a little too little.
    growth = float(np.sqrt(wound.area_px / cv2.contourArea(in_pixels)))
    hull = cv2.convexHull(edge)[:, 0]
    spans = squareform(pdist(hull))
    start, end = np.unravel_index(spans.argmax(), spans.shape)
    length = float(spans.max())
    along = (hull[end] - hull[start]) / length
    across = hull @ np.array([-along[1], along[0]])
    # Pixel steps would lengthen the perimeter by about 5%.
    smooth = cv2.approxPolyDP(edge, length / 100, closed=True)
    return replace(
        wound,
        area_cm2=round(cv2.contourArea(edge) * growth**2, 3),
        length_cm=round(length * growth, 2),
        width_cm=round(float(np.ptp(across)) * growth, 2),
        perimeter_cm=round(cv2.arcLength(smooth, closed=True) * growth, 2),
    )
