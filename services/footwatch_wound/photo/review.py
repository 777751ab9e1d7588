"""A clinician's reading of a photo, which outranks the model's."""

import cv2
import numpy as np
from msgspec.structs import replace

from footwatch.chart.facts import CLINICIAN, Outline, Photo, PhotoAnalysis, Reading
from footwatch.fhir.photo_analysis import analysis_resource
from footwatch.runtime.rpc import InvalidRequest
from footwatch.v1.wound_pb2 import ReviewPhotoRequest

_MOST_POINTS = 400


def reviewed(
    photo: Photo, analysis: PhotoAnalysis, request: ReviewPhotoRequest, size: tuple[int, int]
) -> PhotoAnalysis:
    if request.outline > len(analysis.outlines):
        raise InvalidRequest(f"the photo has no outline {request.outline}")
    outline = analysis.outlines[request.outline - 1] if request.outline else None
    if request.drawn:
        outline = _redrawn(list(request.drawn), size, outline)
    if request.HasField("area_cm2"):
        if outline is None or not request.area_cm2 > 0:
            raise InvalidRequest("an area must be above 0, and needs an outline")
        tissue = [r for r in outline.readings if r.measure.startswith("wound_tissue")]
        outline = replace(outline, readings=(Reading("wound_area", request.area_cm2), *tissue))
    return replace(
        analysis,
        resource=analysis_resource(photo, reviewed=True),
        subject=photo.subject,
        model=CLINICIAN,
        judged=outline is not None,
        problems=(),
        outlines=(outline,) if outline else (),
        wound=request.wound or None,
    )


def _redrawn(shares: list[float], size: tuple[int, int], replaced: Outline | None) -> Outline:
    """Its area takes the scale of the outline that it replaces, if that had one."""
    inside = all(0 <= share <= 1 for share in shares)
    if len(shares) % 2 or not 3 <= len(shares) // 2 <= _MOST_POINTS or not inside:
        raise InvalidRequest(f"an outline needs 3 to {_MOST_POINTS} points inside the photo")
    points = (np.reshape(shares, (-1, 2)) * np.subtract(size, 1)).round().astype(np.int32)
    if not (area_px := round(cv2.contourArea(points))):
        raise InvalidRequest("the outline encloses nothing")
    scaled = [
        Reading("wound_area", round(reading.value * area_px / replaced.area_px, 2))
        for reading in (replaced.readings if replaced else ())
        if replaced and reading.measure == "wound_area" and reading.value
    ]
    return Outline(tuple((x, y) for x, y in points.tolist()), area_px, 1.0, tuple(scaled))
