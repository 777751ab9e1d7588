"""CodeableConcepts, looked up in the terminology."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from footwatch.chart.body_sites import site_from_tags
from footwatch.chart.facts import NOWHERE, BodySite
from footwatch.fhir.resources import Concept
from footwatch.terminology.catalogue import Sent, Terminology
from footwatch.terminology.concepts import Code
from footwatch.terminology.measure_names import Match
from footwatch.text.places import place_tags

_SIDES = frozenset({"left", "right", "both"})
# What is sent is cached, so its length is limited.
_LONGEST = 500
# In the names of codes: "Cellulitis of finger and toe", "Cellulitis of leg, except foot".
_NO_PLACE = re.compile(
    r"\bfingers? (and|or|and/or) toes?\b|\b(except|excluding) (foot|toe)\w*", re.I
)


def codes(terms: Terminology, concept: Concept | None) -> list[Code]:
    """All its codings, since the useful one is often not first. Bare text is its own code."""
    if concept is None:
        return []
    if not (sent := _sent(concept)):
        return [terms.code(None, concept.text)] if concept.text else []
    text = (concept.text or "")[:_LONGEST]
    return [each for system, code, name in sent for each in terms.read(system, code, name or text)]


def measure_of(terms: Terminology, concept: Concept | None) -> Match | None:
    """The measure that an Observation's code stands for, by a code or else by its name."""
    if concept is None:
        return None
    return terms.measure_of((concept.text or "")[:_LONGEST], *_sent(concept))


def _sent(concept: Concept) -> list[Sent]:
    return [
        (c.system and c.system[:_LONGEST], str(c.code)[:_LONGEST], (c.display or "")[:_LONGEST])
        for c in concept.coding
        if c.code is not None
    ]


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
    coded = terms.sites.coded(codes(terms, concept))
    worded = place_tags(_NO_PLACE.sub("", text[:_LONGEST]) for text in texts(concept))
    if "not_leg" in coded:
        # The word "stump" would put an arm's on the foot.
        return {*coded, *_SIDES.intersection(worded)}
    # A code's name may mention both sides, as a bypass from one leg to the other does.
    if coded and not _SIDES.isdisjoint(coded) and len(_SIDES.intersection(worded)) > 1:
        return {*coded, *worded} - (_SIDES - set(coded))
    return {*coded, *worded}
