"""What a CodeableConcept says of an illness: by its code, by its code's name, or in words."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from footwatch.chart.facts import NOWHERE, BodySite, Statement
from footwatch.chart.problems import FOOT_PROBLEMS, INFECTIONS, WOUNDS
from footwatch.fhir.codes import body_site, codes, texts
from footwatch.fhir.resources import Concept
from footwatch.terminology.catalogue import Terminology
from footwatch.text.reader import read_name, read_note

_LONGEST_NAME = 120
_WHOLE = ("icd10", "icd9")
# The ICD codes that say too little, and that EHRs send with a fuller name of their own, such as
# "Diabetic foot infection" for L08.9.
_VAGUE = re.compile(
    r"E0[89]|E1[0-4]|I739|I7[47]|I9[69]|L0[28]|L03[19]|L9[78]|M726|M79|M869|R|T14|T8[12]|250|68[26]|707"
)


def is_coded(concept: Concept | None) -> bool:
    return concept is not None and any(coding.code is not None for coding in concept.coding)


def coded_statement(
    terms: Terminology, concept: Concept | None, site: BodySite = NOWHERE
) -> Statement | None:
    """What the lists hold for its codes, and what its names add. `site` outranks the code's."""
    coded = codes(terms, concept)
    listed = frozenset(terms.diagnoses.coded(coded))
    # A code that is marked as ruled out or past gives none, and its name must not bring it back.
    names = list(dict.fromkeys(texts(concept))) if coded and is_coded(concept) else []
    exact = any(system in _WHOLE and not _VAGUE.match(code) for system, code in coded)
    # The lists cover such a code, so only a clinician's own wording beside it can add anything.
    read = names[: len(names) > 1 and bool(concept and concept.text)] if exact else names
    named = [said for name in read for said in read_name(name)]
    if not (listed or named):
        return None
    site = site.refined(body_site(terms, [concept]))
    added = [said for said in named if not (said.ended or said.concepts <= listed)]
    for said in added:
        site = site.refined(said.site)
    concepts = listed.union(*(said.concepts for said in added))
    if not site.on_foot:
        # By its name alone, an infection is the foot's only if the foot is named.
        unplaced = (concepts - listed) & INFECTIONS
        concepts = concepts - unplaced | ({"skin_infection"} if unplaced else set())
    # The clinician's own wording comes first, and may be "healed ulcer" for an ulcer's code.
    if read and any(said.ended and said.concepts & WOUNDS for said in read_name(read[0])):
        concepts = concepts - FOOT_PROBLEMS | ({"past_foot_ulcer"} if site.on_foot else set())
    shown = "infection_elsewhere" in concepts or bool((concepts - listed) & FOOT_PROBLEMS)
    return Statement(
        concepts,
        site,
        suspected=any(said.suspected and said.concepts & FOOT_PROBLEMS for said in named),
        name=(names or [coded[0][1]])[0][:_LONGEST_NAME] if shown else "",
    )


def worded_statements(
    concept: Concept | None, site: BodySite, read: Callable[[str], Iterable[Statement]]
) -> list[Statement]:
    found = (said for text in dict.fromkeys(texts(concept)) for said in read(text))
    return [replace(said, site=site.refined(said.site)) for said in found]


def reasons(
    terms: Terminology, concepts: Sequence[Concept], site: BodySite = NOWHERE, title: str = ""
) -> tuple[Statement, ...]:
    """The reasons for a visit or an order, or a report's coded conclusions.

    `title` names the order, which tells a finger from a toe.
    """
    found: list[Statement] = []
    for concept in concepts:
        if coded := coded_statement(terms, concept):
            found.append(replace(coded, site=coded.site.refined(site)))
        # A complaint's text often says more than the code that was picked for it.
        held = coded.concepts if coded else frozenset()
        held |= WOUNDS if held & WOUNDS else frozenset()
        for said in worded_statements(concept, NOWHERE, partial(read_note, title=title)):
            if not said.concepts <= held:
                found.append(replace(said, site=said.site.refined(site)))
    return tuple(dict.fromkeys(found))
