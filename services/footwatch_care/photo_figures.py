"""Which photos show a wound, and what each of them measured of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from footwatch.v1.wound_pb2 import OutlinedWound, PhotoReading

# From healthy to dead, so that every bar reads the same way.
_TISSUES = ("epithelium", "granulation", "callus", "slough", "necrosis")


class Share(NamedTuple):
    tissue: str
    start: float
    percent: float


def photos_of(wound: str, photos: Iterable[PhotoReading]) -> list[PhotoReading]:
    return [photo for photo in photos if photo.wound == wound or outlines_of(wound, photo)]


def unplaced(photos: Iterable[PhotoReading]) -> list[PhotoReading]:
    """Those that belong to no wound, or that have an outline which does not."""
    return [photo for photo in photos if not photo.wound or outlines_of("", photo)]


def outlines_of(wound: str, photo: PhotoReading) -> list[OutlinedWound]:
    return [outline for outline in photo.wounds if outline.wound == wound]


def wound_areas(photo: PhotoReading) -> dict[str, float]:
    """By wound, for each whose outlines all have a size."""
    # A reading that was stored before outlines named their wounds has no numbers.
    lone = photo.wound if len(photo.wounds) == 1 and not photo.wounds[0].number else ""
    parts = defaultdict(list)
    for outline in photo.wounds:
        parts[outline.wound or lone].append(outline.area_cm2)
    return {wound: round(sum(areas), 3) for wound, areas in parts.items() if wound and all(areas)}


def shares(tissue: Mapping[str, float]) -> list[Share]:
    """The parts of a bar that is 100 long. Charted shares may leave some of it empty."""
    found, start = [], 0.0
    for name in _TISSUES:
        if (percent := round(100 * tissue.get(name, 0), 1)) >= 0.5:
            found.append(Share(name, round(start, 1), percent))
            start += percent
    return found
