"""Orders and appointments as entries. Their fields are in `orders`. No I/O."""

from collections.abc import Iterator

from footwatch_gateway.hl7v2 import orders
from footwatch_gateway.hl7v2.cursor import Cursor
from footwatch_gateway.hl7v2.datatypes import (
    concept,
)
from footwatch_gateway.hl7v2.ids import id_part
from footwatch_gateway.hl7v2.message import Segment
from footwatch_gateway.hl7v2.patient_segments import read_pid
from footwatch_gateway.hl7v2.times import real_time
from footwatch_gateway.parsing.documents import Entry


def read_orc(at: Cursor, orc: Segment) -> Iterator[Entry]:
    segments = [orc, *at.until("ORC")]
    obr = at.first("OBR", segments)
    # The placer's number comes first, since a new order has no other.
    number = orc[2]() or obr[2]() or orc[3]() or obr[3]()
    order = at.own_part("order", number or at.sent)
    if orders.is_cancelled(orc):
        kinds = ("ServiceRequest", "MedicationRequest") if number else ()
        yield from (at.withdrawal(kind, order) for kind in kinds)
        return
    placed = (real_time(orc, 15), real_time(obr, 6), real_time(orc, 9), at.sent)
    common = {
        "intent": "order",
        "authoredOn": next(filter(None, placed), None),
        "reasonCode": orders.reasons(segments),
        "encounter": at.encounter,
    }
    drug = at.first("RXE", segments)
    if (drug := drug if drug.name else at.first("RXO", segments)).name:
        fields = orders.prescription(orc, drug, at.visit)
        # Under a number, the pharmacy's RXE replaces the prescriber's RXO.
        name = order + ("" if number else id_part(fields["medicationCodeableConcept"]))
        if fields["medicationCodeableConcept"]:
            yield at.clinical("MedicationRequest", name, **common, **fields)
    # A change of status that gives no reason leaves the order's reason as it was.
    elif common["reasonCode"]:
        place = orders.specimen(obr, segments)
        yield at.clinical(
            "ServiceRequest",
            order + id_part(obr[4]()),
            status="active",
            code=concept(obr[4]),
            bodySite=[{"text": place}] if place else None,
            **common,
        )


def read_siu(at: Cursor, pid: Segment) -> Iterator[Entry]:
    """An appointment's SCH should come before its patients, but some senders put it after."""
    yield from read_pid(at, pid)
    segments = [*at.before_patients, *at.until()]
    if not (sch := at.first("SCH", segments)).name:
        return
    fields = orders.appointment(at.event, sch, segments)
    name = at.own_part("appointment", sch[2]() or sch[1]() or fields["start"])
    at.enter_visit(at.first("PV1", at.until()))
    yield at.entry(
        "Appointment",
        name,
        extension=at.filing(name),
        **fields | {"start": fields["start"] or at.sent},
        created=at.sent if at.event == "S12" else None,
        participant=[{"actor": {"type": "Patient", "identifier": at.number}}],
    )
