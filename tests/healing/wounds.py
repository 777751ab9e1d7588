"""Wound stories for tests, and what the model says of them."""

from footwatch.chart.facts import Outline, PhotoAnalysis, Reading
from footwatch.report import as_json
from footwatch.site import Site
from footwatch_healing.model import HealingModel
from tests.fhir import area, assess, diabetic, fact_of, media, observation, ulcer

MODEL = HealingModel(Site())


def measured(areas, last=0):
    """An ulcer with these areas by day of care, the last of them `last` days ago."""
    span = max(areas) + last
    return [ulcer(span, id="u"), *(area(cm2, span - day) for day, cm2 in areas.items())]


def ruler(length, width, days, **fields):
    return [
        observation("39126-8", length, "cm", days, **fields),
        observation("39125-0", width, "cm", days, **fields),
    ]


def photo(cm2, days, **fields):
    taken = fact_of(media({"url": f"blob:{days}"}, days, **fields))
    outline = Outline(((0, 0), (9, 0), (9, 9)), 40, 0.9, (Reading("wound_area", cm2),))
    analysis = PhotoAnalysis(
        source=taken.source,
        resource=f"Observation/of-{taken.resource[6:]}",
        subject=taken.subject,
        time=taken.time,
        photo=taken.resource,
        url=taken.url,
        model="test",
        judged=True,
        outlines=(outline,),
    )
    return [taken, analysis]


def course(resources, model=MODEL):
    (wound,) = assess(model, [*diabetic(), *resources]).healing.wounds
    return as_json(wound)


def alerts(resources, model=MODEL):
    return {found.kind: found for found in assess(model, [*diabetic(), *resources]).findings}
