"""CodeableConcepts, looked up in the terminology."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from footwatch.chart.body_sites import site_from_tags
from footwatch.chart.facts import NOWHERE, BodySite
from footwatch.fhir.resources import Concept
from footwatch.terminology.catalogue import Terminology
from footwatch.terminology.concepts import Code
from footwatch.text.places import place_tags

_SIDES = frozenset({"left", "right", "both"})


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
        if tags := site_tags(terms, concept):
            site = site.refined(site_from_tags(tags))
    return site


def body_sites(terms: Terminology, places: Sequence[Concept]) -> BodySite:
    """For a list in which each item may be another place, such as each foot or each toe."""
    site = body_site(terms, places)
    if len(places) < 2:
        return site
    each = [body_site(terms, [place]) for place in places]
    if {"left", "right"} <= {one.side for one in each}:
        site = replace(site, side=None, both=True)
    if len(toes := frozenset(toe for one in each for toe in one.named_toes)) > 1:
        site = replace(site, toe=None, toes=toes)
    if all(one.regions for one in each) and not all(one.regions & site.regions for one in each):
        site = replace(site, regions=frozenset(region for one in each for region in one.regions))
    return site


def site_tags(terms: Terminology, concept: Concept) -> set[str]:
    coded, worded = terms.sites.coded(codes(terms, concept)), place_tags(texts(concept))
    # A code's name may mention both sides, as a bypass from one leg to the other does.
    if coded and not _SIDES.isdisjoint(coded) and len(_SIDES.intersection(worded)) > 1:
        return {*coded, *worded} - (_SIDES - set(coded))
    return {*coded, *worded}
