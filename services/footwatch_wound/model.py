"""The wound service's assessment: a patient's photos, and those that a person must look at."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

from pydantic import Field

from footwatch.chart.chart import Chart
from footwatch.chart.facts import Outline, Photo, PhotoAnalysis
from footwatch.clinical.red_flags import NO_PICTURE
from footwatch.findings import day_text, evidence, finding, sign
from footwatch.site import Section, Site
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.common_pb2 import Finding
from footwatch.v1.wound_pb2 import OutlinedWound, PhotoReading, Photos

MOST_PHOTOS = 200


class WoundSettings(Section):
    review_days: int = Field(default=30, ge=1)


class WoundModel:
    """`version` is that of the rules here. Each photo names the network that read it."""

    name = "wound"
    version = "photos-1"
    measures = ()

    def __init__(self, site: Site) -> None:
        self._review = timedelta(days=site.section("wound", WoundSettings).review_days)

    def assess(self, charts: Sequence[Chart]) -> list[Assessment]:
        return [self._assess(chart) if chart.photos else Assessment() for chart in charts]

    def _assess(self, chart: Chart) -> Assessment:
        readings, findings = [], []
        for photo, analysis in chart.photos[-MOST_PHOTOS:]:
            reading = _reading(chart, photo, analysis)
            readings.append(reading)
            if photo.from_home and chart.within(photo.time, self._review):
                findings.append(_review(chart, photo, reading))
        return Assessment(photos=Photos(photos=readings), findings=findings)


def _reading(chart: Chart, photo: Photo, analysis: PhotoAnalysis | None) -> PhotoReading:
    reading = PhotoReading(
        resource=photo.resource,
        date=day_text(chart, photo.time),
        foot=photo.site.side or "",
        from_home=photo.from_home,
        wound=next(
            (w.id for w in chart.wounds for v in w.values if v.resource == photo.resource), ""
        ),
        status="waiting",
        thermal_map=photo.thermal_map,
    )
    if photo.url == NO_PICTURE:
        reading.status = "not_judged"
        reading.problems.append("No photo came with the patient's answers.")
    elif analysis:
        unusable = "rejected" if analysis.reviewed else "not_judged"
        reading.status = "read" if analysis.judged else unusable
        reading.model = analysis.model
        reading.problems.extend(analysis.problems)
        reading.wounds.extend(map(_outlined, analysis.outlines))
    return reading


def _outlined(outline: Outline) -> OutlinedWound:
    xs, ys = zip(*outline.points, strict=True)
    sizes = {reading.measure: reading.value for reading in outline.readings}
    return OutlinedWound(
        box=[min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1],
        area_px=outline.area_px,
        confidence=outline.confidence,
        area_cm2=sizes.get("wound_area"),
        length_cm=sizes.get("wound_length"),
        width_cm=sizes.get("wound_width"),
        tissue={
            tissue.answer: round(share.value / 100, 3)
            for tissue, share in pairwise(outline.readings)
            if tissue.measure == "wound_tissue" and tissue.answer and share.value is not None
        },
    )


def _review(chart: Chart, photo: Photo, reading: PhotoReading) -> Finding:
    known = [wound for wound in chart.current_wounds if wound.site.could_be(photo.site)]
    reasons = [f"the patient reports {flag}" for flag in photo.red_flags]
    if len(reading.wounds) > len(known):
        reasons.append("it shows a wound that is not on the chart")
    came = "Answers with no photo" if photo.url == NO_PICTURE else "A photo"
    summary = f"{came} came from home" + (f": {'; '.join(reasons)}." if reasons else ".")
    shown = [
        evidence(
            chart, photo, "Answers from home" if photo.url == NO_PICTURE else "Photo from home"
        )
    ]
    return finding(
        "photo_review",
        summary,
        shown,
        foot=photo.site.side,
        wound=photo.resource,
        severity=int(bool(reasons)),
        urgency="urgent" if reasons else "routine",
        signs=[sign(reason, reason, shown) for reason in reasons or ["a photo from home"]],
    )
