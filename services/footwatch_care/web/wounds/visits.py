"""A visit to a wound: what was measured, seen and done, as one Observation."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from footwatch.fhir.decisions import EVIDENCE_EXTENSION, strings
from footwatch.report import Json
from footwatch_care.web import wording
from footwatch_care.web.entries import (
    Buttons,
    Choice,
    Choices,
    Date,
    Draft,
    Field,
    Kind,
    Number,
    Problem,
    Query,
    own_concept,
)
from footwatch_care.web.entries.fhir import unsigned
from footwatch_care.web.entries.kind import instant
from footwatch_care.web.visit_wording import GRADES, OFFLOADING, SIGNS
from footwatch_care.web.wounds.subject import (
    about_wound,
    as_first_named,
    check_open,
    decision,
    earlier_resource,
    is_open,
    some_evidence,
    subject_of,
    with_earlier,
    wound_in_words,
    wounds_of,
)

_DEBRIDEMENT = {"none": "None", "sharp": "Sharp", "surgical": "Surgical", "other": "Other"}
_TISSUES = ("epithelium", "granulation", "slough", "necrosis")
_SIZE, _BED, _INFECTION, _DONE = "Size and depth", "Wound bed", "Infection", "Treatment"
_PANEL = {"coding": [{"system": "http://loinc.org", "code": "39135-9"}]}


def _centimetres(name: str, label: str, group: str, limits: tuple[float, float, float]) -> Number:
    least, likely, most = limits
    return Number(
        name,
        label,
        group=group,
        unit="cm",
        possible=(least, most),
        likely=(least, likely),
        bounds=False,
        slip="Was it measured in millimetres?",
    )


def _options(*names: str) -> dict[str, str]:
    return {name: name.capitalize() for name in names}


# A field that is named for a measure is sent as that measure.
FINDINGS: Sequence[Field] = (
    _centimetres("wound_length", "Length", _SIZE, (0, 10, 40)),
    _centimetres("wound_width", "Width", _SIZE, (0, 10, 40)),
    _centimetres("wound_depth", "Depth", _SIZE, (0, 3, 15)),
    Choice(
        "wound_structure",
        "Deepest tissue",
        group=_SIZE,
        options=_options("skin", "fat", "muscle", "tendon", "joint", "bone"),
    ),
    Buttons(
        "probe_to_bone", "Probe to bone", group=_SIZE, options=_options("negative", "positive")
    ),
    *(
        Number(name, name.capitalize(), group=_BED, unit="%", possible=(0, 100), bounds=False)
        for name in _TISSUES
    ),
    Choice(
        "wound_exudate",
        "Exudate",
        group=_BED,
        options=_options("none", "scant", "small", "moderate", "large"),
    ),
    Choices(
        "signs", "Signs", group=_INFECTION, options=SIGNS | {"pus": "Pus", "none": "None of these"}
    ),
    _centimetres("erythema_width", "Redness from the edge", _INFECTION, (0, 20, 60)),
    Choice("grade", "IWGDF/IDSA grade", group=_INFECTION, options=GRADES, blank="By the signs"),
    Choice("wound_debridement", "Debridement", group=_DONE, options=_DEBRIDEMENT),
    Choice("wound_offloading", "Offloading", group=_DONE, options=OFFLOADING),
)


def visit_resources(draft: Draft, site: str, evidence: Sequence[str]) -> Iterator[Json]:
    if components := list(_components(draft.values)):
        yield draft.resource("Observation", "visit") | {
            "status": "final",
            "code": _PANEL,
            "bodySite": {"text": site},
            "effectiveDateTime": draft.moment(draft.values.get("date")),
            "issued": draft.moment(),
            "extension": strings(EVIDENCE_EXTENSION, evidence),
            "component": [_answer("wound_status", "open"), *components],
        }


def check_findings(draft: Draft) -> Iterator[Problem]:
    values = draft.values
    for name, other in (("wound_length", "wound_width"), ("wound_width", "wound_length")):
        if name in values and not values[name].value:
            yield Problem(name, "An open wound has a size. If it has closed, mark it as healed.")
        elif other in values and name not in values:
            yield Problem(name, "Give both the length and the width, or neither.")
    shares = [name for name in _TISSUES if name in values]
    if (total := sum(values[name].value for name in shares)) > 100:
        yield Problem(shares[-1], f"The shares add up to {total:g}%. They cannot pass 100%.")
    signs = values.get("signs", [])
    if "none" in signs and len(signs) > 1:
        yield Problem("signs", "Tick either the signs or “None of these”.")
    elif len(signs) > 1 and values.get("grade") == "1":
        yield Query(
            "grade", "Two or more signs mean infection, so the wound will count as infected."
        )


def _components(values: Mapping[str, Any]) -> Iterator[Json]:
    for field in (field for field in FINDINGS if field.name in values):
        name, value = field.name, values[field.name]
        if name in _TISSUES:
            yield _answer("wound_tissue", name)
            yield _quantity("wound_tissue_share", value.quantity)
        elif name == "grade":
            yield _quantity("infection_grade", {"value": int(value)})
        elif name == "signs":
            skin = [sign for sign in value if sign in SIGNS]
            yield from (_answer("periwound", sign) for sign in skin or ["intact"])
            yield _answer("wound_drainage", "purulent" if "pus" in value else "not_purulent")
        else:
            yield (
                _answer(name, value) if isinstance(value, str) else _quantity(name, value.quantity)
            )


def _answer(measure: str, answer: str) -> Json:
    return {"code": own_concept(measure), "valueCodeableConcept": own_concept(answer)}


def _quantity(measure: str, quantity: Json) -> Json:
    return {"code": own_concept(measure), "valueQuantity": quantity}


def _resources(draft: Draft) -> Iterator[Json]:
    wound = subject_of(draft)
    site, evidence = (wound.site, some_evidence(wound)) if wound else ("", [])
    key = draft.reference("Observation", "visit")["reference"]
    evidence = [each for each in evidence if each != key]
    for visit in visit_resources(draft, site, evidence):
        yield as_first_named(draft, visit)
        # Made now, this outranks each decision that named the visit as its old wound's.
        move = decision(draft, "assigned", site, wound=evidence, others=[key])
        if draft.moved:
            yield move | dict.fromkeys(("issued", "effectiveDateTime"), instant(draft.now))
        elif earlier := earlier_resource(draft, move):
            yield unsigned(earlier)


def _fields(draft: Draft) -> Sequence[Field]:
    day = Date("date", "Seen on", required=True, default="today", likely_days=60)
    if not draft.earlier:
        return day, *FINDINGS
    own = subject_of(draft)
    others = {w.id: wound_in_words(w) for w in wounds_of(draft) if not own or w.id != own.id}
    options, stays = with_earlier(draft, "wound", others), f"As it is: {draft.earlier.latest.about}"
    return day, *[Choice("wound", "Wound", options=options, blank=stays)] * bool(options), *FINDINGS


def _check(draft: Draft) -> Iterator[Problem]:
    yield from check_open(draft)
    yield from check_findings(draft)
    if (wound := subject_of(draft)) and str(draft.values["date"]) < wound.began:
        yield Query("date", f"The wound is on record only since {wording.day(wound.began)}.")
    if draft.moved and wound and not is_open(wound) and str(draft.values["date"]) >= wound.ended:
        over = f"That wound is recorded as {wound.status}."
        yield Query("wound", f"{over} A visit after its end counts as an open wound again.")


KIND = Kind(
    name="wound-visit",
    title="Wound visit",
    fields=_fields,
    resources=_resources,
    check=_check,
    about=about_wound,
    moved_by="wound",
    once_on="date",
    template="wound_visit_form.html",
    page=lambda request, draft: {"wound": subject_of(draft)},
)
