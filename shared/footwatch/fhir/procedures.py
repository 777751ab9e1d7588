"""What a Procedure did, where, and whether it was carried through."""

import re
from typing import Any

from msgspec.structs import replace

from footwatch.chart.body_sites import site_from_tags
from footwatch.chart.facts import BodySite
from footwatch.fhir.codes import body_site, body_sites, codes, site_tags, texts
from footwatch.fhir.resources import Coding, Concept, Procedure
from footwatch.terminology.catalogue import Terminology

# FHIR has no field for CPT's modifiers. Any extension with "modifier" in its URL is read.
MODIFIER_EXTENSION = "urn:footwatch:modifier"

_CPT = "http://www.ama-assn.org/go/cpt"
_MODIFIED = re.compile(r"(\d{5})((?:[-\s:,]*[A-Z\d]{2})+)")
_MODIFIER = re.compile(r"[A-Z\d]{2}")
_DISCONTINUED = {"53", "73", "74"}
_UNSUCCESSFUL = "385671000"
_ON_A_LEG = {"amputation", "major_amputation", "revascularisation"}


def procedure_fields(terms: Terminology, procedure: Procedure) -> dict[str, Any] | None:
    """The fields of its Treatment. None if Footwatch has no use for it."""
    code, modifiers = _split(terms, procedure.code or Concept())
    listed = terms.procedures.coded(codes(terms, code))
    name = "" if listed else _name(terms, code, procedure.body_site)
    if not (concepts := set(listed or terms.procedures.worded([name]))):
        return None
    modifiers += _other_modifiers(procedure)
    places = [site_tags(terms, place) for place in procedure.body_site]
    if (
        places
        and all("not_leg" in tags for tags in places)
        and not (concepts := concepts - _ON_A_LEG)
    ):
        return None
    marked = body_sites(terms, [Concept([Coding(_CPT, modifier)]) for modifier in modifiers])
    given_up = (
        procedure.status not in (None, "", "completed")
        or not _DISCONTINUED.isdisjoint(modifiers)
        or bool(procedure.outcome and procedure.outcome.has(_UNSUCCESSFUL))
    )
    stated, coded = body_sites(terms, procedure.body_site), body_site(terms, [code])
    if name and not concepts.isdisjoint(_ON_A_LEG):
        coded = site_from_tags({*site_tags(terms, code), *terms.sites.worded(texts(code))})
    site = _joined(stated, marked, coded)
    disputed = {"left", "right"} <= {stated.side, marked.side, coded.side}
    return {
        "concepts": frozenset(concepts),
        "site": replace(site, side=None) if disputed else site,
        "side_disputed": disputed,
        "unfinished": given_up and not concepts.isdisjoint(_ON_A_LEG),
    }


def _name(terms: Terminology, code: Concept, places: list[Concept]) -> str:
    """All that it is called, with where it was done: "Amputation" alone may be of a finger."""
    if not texts(code) or terms.ignores(codes(terms, code), code.text):
        return ""
    return ", ".join(dict.fromkeys(text for each in (code, *places) for text in texts(each)))


def _split(terms: Terminology, code: Concept) -> tuple[Concept, list[str]]:
    """Takes the modifiers off a code such as 28820-TA."""
    codings, modifiers = [], []
    for coding in code.coding:
        system, value = terms.code(coding.system, str(coding.code))
        if system == "cpt" and (match := _MODIFIED.fullmatch(value.upper())):
            modifiers += _MODIFIER.findall(match[2])
            codings.append(replace(coding, code=match[1]))
        elif system == "cpt" and _MODIFIER.fullmatch(value.upper()):
            modifiers.append(value.upper())
        else:
            codings.append(coding)
    return Concept(codings, code.text), modifiers


def _other_modifiers(procedure: Procedure) -> list[str]:
    """The modifiers in an extension, and lettered ones sent as a coding of any system."""
    beside = (c for place in (procedure.code, *procedure.body_site) if place for c in place.coding)
    found = [str(coding.code) for coding in beside if not str(coding.code).isdigit()]
    for extension in procedure.extension:
        if "modifier" in extension.url.lower():
            concept = extension.value_codeable_concept or Concept()
            codings = filter(None, [extension.value_coding, *concept.coding])
            found += [extension.value_string or "", *(str(coding.code) for coding in codings)]
    return [code.upper() for code in found if _MODIFIER.fullmatch(code.upper())]


def _joined(stated: BodySite, marked: BodySite, coded: BodySite) -> BodySite:
    site = stated.refined(marked).refined(coded)
    if len(coded.regions) > 1:
        # A forefoot is lost with its toes, whichever part the site names.
        site = replace(site, regions=coded.regions | stated.regions)
    return site
