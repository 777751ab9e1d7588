"""What the analysis of one photo gives."""

from dataclasses import dataclass, field

from footwatch_wound.pixels import Box

Outline = list[tuple[int, int]]


class UnreadablePhoto(ValueError):
    """The file can never be analysed, so trying again is pointless."""


@dataclass(frozen=True)
class Wound:
    """Positions are pixels of the upright, full-size photo. Without a scale, sizes are None."""

    box: Box
    outline: Outline
    area_px: int
    confidence: float
    area_cm2: float | None = None
    length_cm: float | None = None
    width_cm: float | None = None
    perimeter_cm: float | None = None
    tissue: dict[str, float] | None = None
    callus_rim: float | None = None
    wound_type: str | None = None
    # For each classifier, the probability of each of its classes.
    labels: dict[str, dict[str, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class PhotoReport:
    """Wounds come largest first. An empty list means "no wound" only when `judged` is true."""

    width: int
    height: int
    problems: list[str]
    judged: bool
    wounds: list[Wound]
    scale: str | None = None  # "marker", "dicom" or "ruler"
