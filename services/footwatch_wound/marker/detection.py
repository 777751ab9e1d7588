"""Find the printed card in a photo. It gives the scale, the perspective and the light's colour."""

from dataclasses import dataclass

import cv2
import numpy as np

from footwatch_wound.marker import card
from footwatch_wound.pixels import Floats, Picture, Points, projected

_MIN_TAGS = 3
_MAX_MISFIT_MM = 0.5
_CENTRE_MM = np.array([card.WIDTH_MM, card.HEIGHT_MM]) / 2


@dataclass(frozen=True)
class Marker:
    to_mm: Floats  # homography from the picture to the card's plane

    def in_picture(self, points_mm: Points) -> Points:
        return projected(points_mm, np.linalg.inv(self.to_mm))

    @property
    def corners(self) -> Points:
        return self.in_picture(card.rectangle(0, 0, card.WIDTH_MM, card.HEIGHT_MM))

    @property
    def px_per_mm(self) -> tuple[float, float]:
        """At the card's centre, along its least and its most foreshortened direction."""
        centre, *steps = self.in_picture(_CENTRE_MM + np.array([(0, 0), (1, 0), (0, 1)]))
        most, least = np.linalg.svd(np.array(steps) - centre, compute_uv=False)
        return float(most), float(least)

    @property
    def tilt_degrees(self) -> float:
        most, least = self.px_per_mm
        return float(np.degrees(np.arccos(least / most)))

    def distance_mm(self, points: Points) -> float:
        """From the card's centre to the middle of these points of the picture."""
        middle = projected(points.mean(axis=0)[None], self.to_mm)[0]
        return float(np.linalg.norm(middle - _CENTRE_MM))


def find_marker(picture: Picture) -> Marker | None:
    """None unless exactly one flat card is in view."""
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    settings.adaptiveThreshWinSizeMin, settings.adaptiveThreshWinSizeStep = 11, 30
    settings.adaptiveThreshWinSizeMax = 41
    settings.minMarkerPerimeterRate = 0.04
    detector = cv2.aruco.ArucoDetector(card.TAG_DICTIONARY, settings)
    corners, ids, _ = detector.detectMarkers(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
    tags = [] if ids is None else [int(tag) for tag in ids.ravel()]
    ours = [(tag, at) for tag, at in zip(tags, corners, strict=True) if tag in card.TAG_ORIGINS_MM]
    if len(ours) < _MIN_TAGS:
        return None
    seen = np.concatenate([at.reshape(4, 2) for _, at in ours]).astype(np.float64)
    printed = np.concatenate(
        [card.rectangle(*card.TAG_ORIGINS_MM[tag], card.TAG_MM, card.TAG_MM) for tag, _ in ours]
    )
    to_mm = cv2.findHomography(seen, printed)[0]
    # A bent card, or tags from two cards, fit no single plane.
    if to_mm is None or np.abs(projected(seen, to_mm) - printed).max() > _MAX_MISFIT_MM:
        return None
    return Marker(to_mm)


def white_balanced(picture: Picture, marker: Marker) -> Picture:
    """Make the card's grey patches grey, keeping the exposure."""
    centres = marker.in_picture(np.array(list(card.GREY_PATCHES)) + card.PATCH_MM / 2)
    side = max(1, round(marker.px_per_mm[1] * card.PATCH_MM / 3))
    patches = [cv2.getRectSubPix(picture, (side, side), tuple(centre)) for centre in centres]
    greys = np.array([np.median(patch, axis=(0, 1)) for patch in patches])
    usable = greys[(greys.max(axis=1) < 250) & (greys.min(axis=1) > 30)]
    if len(usable) < 2:
        return picture
    gains = usable.mean(axis=1, keepdims=True) / usable
    # Greys that disagree are stained or under a finger, and would tint the wound.
    if np.ptp(gains, axis=0).max() > 0.12:
        return picture
    return cv2.transform(picture, np.diag(gains.mean(axis=0).clip(0.7, 1.4)))
