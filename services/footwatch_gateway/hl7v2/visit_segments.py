"""A visit, with its reasons, diagnoses, problems and procedures. No I/O."""

from collections.abc import Iterator

import msgspec

from footwatch.fhir.extensions import (
    WORKING_DIAGNOSIS_EXTENSION,
)
from footwatch.fhir.procedures import MODIFIER_EXTENSION
from footwatch_gateway.hl7v2 import narrative, orders
from footwatch_gateway.hl7v2.cursor import Cursor, marked
from footwatch_gateway.hl7v2.datatypes import (
    concept,
    tidy,
)
from footwatch_gateway.hl7v2.ids import id_part
from footwatch_gateway.hl7v2.message import Segment
from footwatch_gateway.hl7v2.times import optional_time, read_time, real_time
from footwatch_gateway.parsing.documents import Entry

_ARRIVALS = {"A01", "A04", "A06"}
_CLASSES = {"I": "IMP", "E": "EMER"}
_VISIT_STATUSES = {
    "A05": "planned",
    "A14": "planned",
    "A11": "cancelled",
    "A27": "cancelled",
    "A38": "cancelled",
    "A23": "entered-in-error",
}
_CANCELLATIONS = {"A11", "A23", "A27", "A38"}
# From PRB-13's code or text, in lower case and with only its letters and digits.
_CONFIRMATIONS = {
    name: status
    for status, names in {
        "refuted": "refuted ruledout excluded disproved disproven 410516002",
        "entered-in-error": "enteredinerror error erroneous",
        "differential": "differential ruleout ro",
        "provisional": "p provisional suspected probable possible working 415684004 2931005",
        "confirmed": "c confirmed 410605003",
    }.items()
    for name in names.split()
}


def read_pv1(at: Cursor, pv1: Segment) -> Iterator[Entry]:
    at.enter_visit(pv1)
    if not at.is_adt:
        return
    end = optional_time(pv1, 45) if at.event != "A13" else None
    status = "finished" if end or at.event == "A03" else "in-progress"
    status = _VISIT_STATUSES.get(at.event, status)
    # An update to a dead patient's last stay must not look like a new admission.
    start = optional_time(pv1, 44) or (None if at.dead and at.event not in _ARRIVALS else at.sent)
    if at.event in _CANCELLATIONS and (at.visit_name or at.event == "A11"):
        known = {
            "subject": {"identifier": at.number},
            "period": {"start": real_time(pv1, 44)},
        }
        name = f"Encounter/hl7v2-{at.visit_name}" if pv1[19]() else ""
        body = msgspec.json.encode(known)
        yield Entry(at.place, name, body, updated=at.sent, cancels_visit=True)
    if at.visit_name:
        yield at.clinical(
            "Encounter",
            at.visit_name,
            status=status,
            period=tidy({"start": start, "end": end}),
            **{"class": {"code": _CLASSES.get(pv1[2]().upper(), "AMB")}},
        )
    yield from _reasons(at, status, start)


def _reasons(at: Cursor, status: str, start: str | None) -> Iterator[Entry]:
    """Each has an Encounter of its own, so that an update which leaves it out keeps it."""
    following = at.until("PV1")
    at.excerpts.update(s for s in following if s.name == "OBX" and narrative.is_complaint(s))
    # A discharge would give the reason for an admission the wrong date.
    undated = status == "finished" and not real_time(at.visit, 44)
    if at.event in _CANCELLATIONS or undated:
        return
    pv2 = at.first("PV2", following)
    admitted_for = list(filter(None, map(orders.reason, pv2.each(3))))
    for aspect, reasons in (("PV2", admitted_for), ("OBX", narrative.complaint(following))):
        name = at.visit_or_day + id_part(aspect)
        if reasons:
            yield at.clinical(
                "Encounter",
                name,
                status=status,
                partOf=at.encounter,
                period=tidy({"start": start}),
                reasonCode=reasons,
                # It stands for the arrival, and must not count as a second stay.
                **{"class": {"code": "EMER" if at.visit[2]().upper() in _CLASSES else "AMB"}},
            )
        elif aspect == "PV2" and pv2.raw(3) == '""':
            yield Entry(at.place, f"Encounter/hl7v2-{name}", updated=at.sent)


def read_dg1(at: Cursor, dg1: Segment) -> Iterator[Entry]:
    same = at.own_part(at.visit_name, dg1[3]() or dg1[4]())
    cancelled = at.is_adt and at.event in _CANCELLATIONS
    if dg1[21]().upper() == "D" or (cancelled and at.visit_name):
        yield at.withdrawal("Condition", same)
    if dg1[21]().upper() == "D" or cancelled:
        return
    coded = real_time(dg1, 5) or real_time(at.visit, 44) or at.sent
    stage = dg1[6]().upper()[:1]
    yield at.clinical(
        "Condition",
        # With its day, so that a diagnosis copied forward keeps the day it was first coded.
        same + id_part((coded or "")[:10]),
        extension=marked(WORKING_DIAGNOSIS_EXTENSION, stage == "W"),
        category=[{"coding": [{"code": "encounter-diagnosis"}]}],
        verificationStatus={"coding": [{"code": "confirmed"}]} if stage == "F" else None,
        code=orders.diagnosis(dg1),
        recordedDate=coded,
        encounter=at.encounter if at.is_adt else None,
    )


def read_prb(at: Cursor, prb: Segment) -> Iterator[Entry]:
    name = at.own_part(prb[4]() or prb[3](), "problem")
    if prb[1]().upper() == "DE":
        yield at.withdrawal("Condition", name)
        return
    said = {prb[14]().lower(), prb[14](2).lower()}
    status = min(said & {"resolved", "inactive", "remission"}, default="active")
    words = ("".join(filter(str.isalnum, prb[13](n).lower())) for n in (2, 1))
    verified = next(filter(None, map(_CONFIRMATIONS.get, words)), None)
    yield at.clinical(
        "Condition",
        name,
        category=[{"coding": [{"code": "problem-list-item"}]}],
        clinicalStatus={"coding": [{"code": status}]},
        verificationStatus={"coding": [{"code": verified}]} if verified else None,
        code=concept(prb[3]),
        onsetDateTime=optional_time(prb, 16),
        abatementDateTime=optional_time(prb, 9),
        recordedDate=optional_time(prb, 7) or optional_time(prb, 2),
    )


def read_pr1(at: Cursor, pr1: Segment) -> Iterator[Entry]:
    name, done = at.own_part(pr1[3](), pr1[5]()[:8]), read_time(pr1, 5)
    # One message may give a code once for each leg or toe.
    at.seen[name] += 1
    if at.seen[name] > 1:
        name += id_part(at.seen[name])[:6]
    ahead = bool(done and at.sent and done[:10] > at.sent[:10])
    planned = ahead or _VISIT_STATUSES.get(at.event) == "planned"
    status = "preparation" if planned else "completed"
    modifiers = (concept(modifier, "CPT") for modifier in pr1.each(16))
    yield at.clinical(
        "Procedure",
        name,
        extension=[{"url": MODIFIER_EXTENSION, "valueCodeableConcept": m} for m in modifiers if m],
        status="entered-in-error" if pr1[20]().upper() == "D" else status,
        code=concept(pr1[3], pr1[2]()),
        performedDateTime=done,
    )
