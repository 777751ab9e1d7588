"""Which photos stand on a chart, and what their outlines say of each wound."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from msgspec.structs import replace

from footwatch.chart.facts import REMOVED, Outline, Photo, PhotoAnalysis, Reading

# The same limit as for a charted area.
LARGEST_AREA_CM2 = 600


def without_removed(photos: list[Photo], analyses: Sequence[PhotoAnalysis]) -> list[Photo]:
    removed = {analysis.photo for analysis in analyses if analysis.model == REMOVED}
    return [photo for photo in photos if photo.resource not in removed] if removed else photos


def outline_key(photo: str, number: int) -> str:
    """How a decision names one outline of a photo. They are numbered from 1."""
    return f"{photo}#{number}"


def with_ties(analysis: PhotoAnalysis, assigned: Mapping[str, str]) -> PhotoAnalysis:
    """`assigned` gives a wound by outline. A review that names another outranks it."""
    outlines = (
        replace(outline, wound=wound, uncharted=False)
        if (wound := assigned.get(outline_key(analysis.photo, number))) and not outline.wound
        else outline
        for number, outline in enumerate(analysis.outlines, 1)
    )
    return replace(analysis, outlines=tuple(outlines))


def outlines_by_wound(
    photo: Photo, analysis: PhotoAnalysis
) -> tuple[dict[str | None, list[Outline]], list[Outline]]:
    """The outlines by the wound that they name, and those that a person must place.

    A lone outline shows the wound that the photo names, or else whichever fits, which is None.
    """
    standing = [outline for outline in analysis.outlines if not outline.rejected]
    named: dict[str | None, list[Outline]] = defaultdict(list)
    loose = []
    for outline in standing:
        if outline.wound:
            named[outline.wound].append(outline)
        elif len(standing) == 1 and not outline.uncharted:
            named[analysis.wound or next(iter(photo.focus), None)].append(outline)
        else:
            loose.append(outline)
    return named, loose


def area_of(outline: Outline) -> float | None:
    area = outline.number("wound_area")
    return area if area is not None and area <= LARGEST_AREA_CM2 else None


def tissue_of(outline: Outline) -> dict[str, float]:
    """The percentage of each tissue."""
    return {
        tissue.answer: share.value
        for tissue, share in pairwise(outline.readings)
        if tissue.measure == "wound_tissue" and tissue.answer and share.value is not None
    }


def tissue_readings(percentages: dict[str, float]) -> list[Reading]:
    return [
        reading
        for name, share in percentages.items()
        for reading in (
            Reading("wound_tissue", answer=name),
            Reading("wound_tissue_share", round(share, 1)),
        )
    ]


def wound_readings(parts: Sequence[Outline]) -> tuple[Reading, ...]:
    """Of one wound. If it is outlined in several parts, their areas add up and it has no length."""
    areas = [area for part in parts if (area := area_of(part)) is not None]
    if len(parts) == 1:
        return tuple(r for r in parts[0].readings if areas or r.measure != "wound_area")
    readings = [Reading("wound_area", round(sum(areas), 3))] if len(areas) == len(parts) else []
    tissue: dict[str, float] = defaultdict(float)
    if all(map(tissue_of, parts)):
        pixels = sum(part.area_px for part in parts)
        for part in parts:
            for name, share in tissue_of(part).items():
                tissue[name] += share * part.area_px / pixels
    return (*readings, *tissue_readings(tissue))
