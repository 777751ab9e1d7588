"""A wound that was added here is where its entry now says, and so is whatever was tied to it.

Each visit, photo and mark was written with the site that the wound had then.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from footwatch.chart.facts import AnyFact, BodySite, Decision, Photo, PhotoAnalysis, Result
from footwatch.chart.photos import with_ties


def with_moves(facts: list[AnyFact]) -> list[AnyFact]:
    decisions = sorted((f for f in facts if isinstance(f, Decision)), key=lambda each: each.made)
    sites = {key: d.site for d in decisions if d.kind == "added" for key in d.wound}
    if not sites:
        return facts
    assignments = (d for d in decisions if d.kind == "assigned" and d.wound)
    assigned = {key: d.wound[0] for d in assignments for key in d.others}
    facts = [with_ties(f, assigned) if isinstance(f, PhotoAnalysis) else f for f in facts]
    ties = _ties(facts, decisions)

    def moved(fact: AnyFact) -> AnyFact:
        if isinstance(fact, Result):
            return _result(fact, ties.get(fact.resource, fact.wound), sites)
        if isinstance(fact, Photo):
            return _photo(fact, ties.get(fact.resource, fact.focus), sites)
        return _mark(fact, sites) if isinstance(fact, Decision) and fact.kind == "known" else fact

    return list(map(moved, facts))


def _ties(facts: Iterable[AnyFact], decisions: Iterable[Decision]) -> dict[str, Sequence[str]]:
    """By resource, the evidence of the wound that a clinician has since put it with."""
    ties: dict[str, Sequence[str]] = {}
    analyses = (fact for fact in facts if isinstance(fact, PhotoAnalysis))
    for read in sorted(analyses, key=lambda analysis: analysis.reviewed):
        if named := [w for outline in read.outlines if (w := outline.wound or read.wound)]:
            ties[read.photo] = named
    for decision in decisions:
        if decision.kind == "assigned":
            ties |= dict.fromkeys(decision.others, decision.wound)
        elif decision.kind == "split":
            for part in (decision.wound, decision.others):
                ties |= dict.fromkeys(part, part)
    return ties


def _result(result: Result, evidence: Sequence[str], sites: Mapping[str, BodySite]) -> Result:
    added = [key for key in evidence if key in sites]
    if not added or any(sites[key].could_be(result.site) for key in added):
        return result
    # It leaves behind any code of the EHR's for the old place.
    return replace(result, site=sites[added[0]], wound=(added[0],) if result.wound else ())


def _photo(photo: Photo, evidence: Sequence[str], sites: Mapping[str, BodySite]) -> Photo:
    sides = {sites[key].side for key in evidence if key in sites}
    if len(sides) != 1 or photo.site.side in (None, *sides):
        return photo
    return replace(photo, site=BodySite(sides.pop(), on_foot=True))


def _mark(mark: Decision, sites: Mapping[str, BodySite]) -> Decision:
    """A mark names a wound only if all its signs are that wound's."""
    if not (site := next((sites[key] for key in mark.wound if key in sites), None)):
        return mark
    part = BodySite(regions=site.regions, toe=site.toe)
    signs = (replace(sign, site=part) if sign.site.regions else sign for sign in mark.signs)
    return replace(mark, site=site, signs=tuple(signs))
