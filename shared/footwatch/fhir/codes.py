"""CodeableConcepts, looked up in the terminology."""

from collections.abc import Iterable

from footwatch.chart.facts import NOWHERE, BodySite, Side
from footwatch.fhir.resources import Concept
from footwatch.terminology.catalogue import Terminology
from footwatch.terminology.concepts import Code

_REGIONS = frozenset({"toe", "forefoot", "midfoot", "heel"})


def codes(terms: Terminology, concept: Concept | None) -> list[Code]:
    """All its codings, since the useful one is often not first. Bare text is its own code."""
    if concept is None:
        return []
    found = [terms.code(c.system, str(c.code)) for c in concept.coding if c.code is not None]
    return found or ([terms.code(None, concept.text)] if concept.text else [])


def texts(concept: Concept | None) -> list[str]:
    if concept is None:
        return []
    return [text for text in (concept.text, *(c.display for c in concept.coding)) if text]


def body_site(terms: Terminology, concepts: Iterable[Concept | None]) -> BodySite:
    """The place that these name. Where they disagree, the earlier concept wins."""
    site = NOWHERE
    for concept in filter(None, concepts):
        if tags := terms.sites.coded(codes(terms, concept)) + terms.sites.worded(texts(concept)):
            site = site.refined(_from_tags(set(tags)))
    return site


def _from_tags(tags: set[str]) -> BodySite:
    sides: list[Side] = [side for side in ("left", "right") if side in tags]
    toes = [number for number in range(1, 6) if f"toe_{number}" in tags]
    regions = frozenset({"toe"}) if toes else _REGIONS & tags
    on_foot = True if regions or "foot" in tags else False if "elsewhere" in tags else None
    side, toe = sides[0] if len(sides) == 1 else None, toes[0] if len(toes) == 1 else None
    points = frozenset(tag for tag in tags if tag.startswith("point_") and on_foot)
    return BodySite(side, on_foot, regions, toe, points, "leg" in tags)
