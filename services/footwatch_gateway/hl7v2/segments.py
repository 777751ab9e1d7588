"""What each segment of an HL7 v2 message means, as FHIR resources. No I/O."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from datetime import UTC
from functools import cached_property
from itertools import takewhile

import msgspec

from footwatch.chart.placeholders import is_placeholder
from footwatch.fhir.dates import parse_time
from footwatch.fhir.extensions import (
    BY_NUMBER_EXTENSION,
    DOUBTED_DEATH_EXTENSION,
    EXCERPT_EXTENSION,
    WORKING_DIAGNOSIS_EXTENSION,
)
from footwatch.fhir.procedures import MODIFIER_EXTENSION
from footwatch.site import Hl7Feed
from footwatch_gateway.hl7v2 import narrative, orders
from footwatch_gateway.hl7v2.datatypes import (
    Json,
    concept,
    picture,
    record_number,
    result_value,
    tidy,
)
from footwatch_gateway.hl7v2.ids import id_part, link_id
from footwatch_gateway.hl7v2.message import Message, Segment
from footwatch_gateway.hl7v2.times import optional_time, read_time, real_time
from footwatch_gateway.parsing.documents import Entry

ORDERS = {"ORM", "OML", "OMG", "OMI", "OMP", "RDE"}
# A43 to A45 have an MRG too, but move an account or a visit between two different people.
_MERGES = {"A18", "A30", "A34", "A36", "A39", "A40", "A47"}
_LINK, _UNLINK = "A24", "A37"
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
_RESULT_STATUSES = {
    "P": "preliminary",
    "R": "preliminary",
    "S": "preliminary",
    "C": "corrected",
    "X": "cancelled",
    "D": "entered-in-error",
    "W": "entered-in-error",
}
_CANCELLATIONS = {"A11", "A23", "A27", "A38"}
_ADDENDA, _REPLACEMENTS, _DOCUMENT_CANCELLED = {"T05", "T06"}, {"T09", "T10"}, "T11"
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
_MOST_SHARED = 100
_SEXES = {"F": "female", "M": "male"}


class SegmentReader:
    """Reads segments in order. Each belongs to the last patient, visit and order before it."""

    def __init__(self, message: Message, feed: Hl7Feed) -> None:
        self._message, self._feed = message, feed
        header = message.header
        self._sent = read_time(header, 7)
        self._kind = header[9]().upper()
        self._is_adt = self._kind == "ADT"
        evn = next((s for s in message.segments if s.name == "EVN"), message.absent)
        self._event = (header[9](2) or evn[1]()).upper()
        self._place, self._line = "", 0
        # The segments whose words have been read as a part of a whole text.
        self._excerpts: set[Segment] = set()
        self._dead = False
        self._number: Json | None = None
        self._visit = self._order = message.absent
        self._seen: Counter[str] = Counter()

    def entries(self, within: str) -> Iterator[Entry]:
        readers: dict[str, Callable[[Segment], Iterator[Entry]]] = {
            "PID": self._pid, "MRG": self._mrg, "PV1": self._pv1, "OBR": self._obr,
            "OBX": self._obx, "DG1": self._dg1, "PRB": self._prb, "PR1": self._pr1,
            "TXA": self._txa,
        }  # fmt: skip
        if self._kind in ORDERS:
            readers = {"PID": self._pid, "PV1": self._pv1, "ORC": self._orc}
        elif self._kind == "SIU":
            readers = {"PID": self._siu}
        for line, segment in enumerate(self._message.segments, 1):
            if read := readers.get(segment.name):
                self._line = line
                self._place = f"{within}segment {line} ({segment.name})"
                try:
                    if self._number is None and segment.name != "PID":
                        raise ValueError("no PID with a record number comes before it")
                    yield from read(segment)
                except ValueError as error:
                    yield Entry(self._place, error=str(error))

    def _until(self, *names: str) -> list[Segment]:
        """The segments after this one, up to the next patient or the next of these."""
        segments = self._message.segments
        later = (segments[index] for index in range(self._line, len(segments)))
        return list(takewhile(lambda s: s.name != "PID" and s.name not in names, later))

    def _first(self, name: str, segments: list[Segment]) -> Segment:
        return next((s for s in segments if s.name == name), self._message.absent)

    def _entry(self, kind: str, name: str, /, **fields: object) -> Entry:
        resource = tidy({"resourceType": kind, "id": f"hl7v2-{name}", **fields})
        body = msgspec.json.encode(resource)
        return Entry(self._place, f"{kind}/hl7v2-{name}", body, updated=self._sent)

    def _clinical(self, kind: str, name: str, **fields: object) -> Entry:
        if kind != "Encounter" and self._is_adt and self._visit_name:
            fields["encounter"] = self._encounter
        return self._entry(kind, name, subject={"identifier": self._number}, **fields)

    def _withdrawal(self, kind: str, start: str) -> Entry:
        return Entry(self._place, f"{kind}/hl7v2-{start}", updated=self._sent, by_prefix=True)

    # The patient. Demographics, a death and a merge each get a Patient resource of their own, so
    # that a later message which knows nothing of the death or the merge cannot undo it.

    def _person(self, number: Json, aspect: str, doubt: str = "", **fields: object) -> Entry:
        known_by: list[Json] = [{"url": BY_NUMBER_EXTENSION, "valueBoolean": True}]
        if doubt:
            known_by.append({"url": DOUBTED_DEATH_EXTENSION, "valueString": doubt})
        name = id_part(number) + aspect
        return self._entry("Patient", name, extension=known_by, identifier=[number], **fields)

    def _pid(self, pid: Segment) -> Iterator[Entry]:
        earlier, self._visit, self._order = self._number, self._message.absent, self._message.absent
        self._number = record_number(
            [*pid.each(3)] if pid.raw(3) else [pid[2]], self._feed.authorities
        )
        if self._number is None:
            raise ValueError("PID-3 has no record number")
        if earlier and self._event == _LINK:
            yield from self._merge(self._number, earlier)
        elif earlier and self._event == _UNLINK:
            link = f"Patient/hl7v2-{link_id(earlier, self._number)}"
            yield Entry(self._place, link, updated=self._sent)
        doubt = yield from self._death(pid, self._number)
        born, home = optional_time(pid, 7), pid[11]
        yield self._person(
            self._number,
            # The chart takes its demographics from the first of these by name.
            "" if self._is_adt and born else "-a" if born else "-b",
            doubt,
            name=[tidy({"family": pid[5](), "given": [g for g in (pid[5](2), pid[5](3)) if g]})],
            gender=_SEXES.get(pid[8]().upper()[:1]),
            birthDate=born and born[:10],
            address=[tidy({"state": home(4), "postalCode": home(5), "district": home(9)})],
        )
        if self._is_adt and not self._first("PV1", self._until()).name:
            yield from self._pv1(self._message.absent)

    def _death(self, pid: Segment, number: Json) -> Generator[Entry, None, str]:
        """Returns what is wrong with a doubtful death, which must not replace a real one."""
        said, died = pid[30]().upper()[:1], optional_time(pid, 29)
        moment = parse_time(died, UTC)
        dated = moment is not None and not is_placeholder(moment)
        self._dead = said == "Y" or (dated and said != "N")
        if self._dead:
            undated = {"deceasedBoolean": True, "meta": tidy({"lastUpdated": self._sent_instant})}
            yield self._person(
                number, "-death", "", **({"deceasedDateTime": died} if dated else undated)
            )
            return ""
        # Two quotation marks tell the receiver to clear the field.
        if self._is_adt and (said == "N" or '""' in (pid.raw(29), pid.raw(30))):
            yield self._person(number, "-death", deceasedBoolean=False)
        if dated:
            return "PID-29 gives a date of death, yet PID-30 says that there was no death"
        return "PID-29 is a placeholder or cannot be read" if pid[29]().strip("0") else ""

    @property
    def _sent_instant(self) -> str | None:
        # The hour matters little here, so a time with no zone is taken as UTC.
        sent = parse_time(self._sent, UTC)
        return sent.isoformat() if sent else None

    def _mrg(self, mrg: Segment) -> Iterator[Entry]:
        if self._event in _MERGES and self._number:
            old = record_number([*mrg.each(1)] if mrg.raw(1) else [mrg[4]], self._feed.authorities)
            if old is None:
                raise ValueError("MRG-1 has no record number")
            if old != self._number:
                yield from self._merge(old, self._number)

    def _merge(self, old: Json, new: Json) -> Iterator[Entry]:
        # A record number that no fact uses links nobody.
        yield self._person(old, "-merged")
        link = [
            {"type": "replaces", "other": {"identifier": old}},
            {"type": "replaced-by", "other": {"identifier": new}},
        ]
        yield self._entry("Patient", link_id(old, new), link=link)

    # The visit

    @property
    def _visit_name(self) -> str:
        number = self._visit[19]() or self._visit[44]()
        return id_part(self._number, number) if number else ""

    @property
    def _visit_or_day(self) -> str:
        """A visit with no number and no time is known only by the day of its messages."""
        return self._visit_name or id_part(self._number, "day", (self._sent or "")[:10])

    @property
    def _encounter(self) -> Json | None:
        named = self._is_adt or self._visit_name
        return {"reference": f"Encounter/hl7v2-{self._visit_or_day}"} if named else None

    def _pv1(self, pv1: Segment) -> Iterator[Entry]:
        self._visit = pv1
        if not self._is_adt:
            return
        end = optional_time(pv1, 45) if self._event != "A13" else None
        status = "finished" if end or self._event == "A03" else "in-progress"
        status = _VISIT_STATUSES.get(self._event, status)
        # An update to a dead patient's last stay must not look like a new admission.
        start = optional_time(pv1, 44) or (
            None if self._dead and self._event not in _ARRIVALS else self._sent
        )
        if self._event in _CANCELLATIONS and (self._visit_name or self._event == "A11"):
            known = {
                "subject": {"identifier": self._number},
                "period": {"start": real_time(pv1, 44)},
            }
            name = f"Encounter/hl7v2-{self._visit_name}" if pv1[19]() else ""
            body = msgspec.json.encode(known)
            yield Entry(self._place, name, body, updated=self._sent, cancels_visit=True)
        if self._visit_name:
            yield self._clinical(
                "Encounter",
                self._visit_name,
                status=status,
                period=tidy({"start": start, "end": end}),
                **{"class": {"code": _CLASSES.get(pv1[2]().upper(), "AMB")}},
            )
        yield from self._reasons(status, start)

    def _reasons(self, status: str, start: str | None) -> Iterator[Entry]:
        """Each has an Encounter of its own, so that an update which leaves it out keeps it."""
        following = self._until("PV1")
        self._excerpts.update(s for s in following if s.name == "OBX" and narrative.is_complaint(s))
        # A discharge would give the reason for an admission the wrong date.
        undated = status == "finished" and not real_time(self._visit, 44)
        if self._event in _CANCELLATIONS or undated:
            return
        pv2 = self._first("PV2", following)
        admitted_for = list(filter(None, map(orders.reason, pv2.each(3))))
        for aspect, reasons in (("PV2", admitted_for), ("OBX", narrative.complaint(following))):
            name = self._visit_or_day + id_part(aspect)
            if reasons:
                yield self._clinical(
                    "Encounter",
                    name,
                    status=status,
                    partOf=self._encounter,
                    period=tidy({"start": start}),
                    reasonCode=reasons,
                    # It stands for the arrival, and must not count as a second stay.
                    **{
                        "class": {"code": "EMER" if self._visit[2]().upper() in _CLASSES else "AMB"}
                    },
                )
            elif aspect == "PV2" and pv2.raw(3) == '""':
                yield Entry(self._place, f"Encounter/hl7v2-{name}", updated=self._sent)

    def _dg1(self, dg1: Segment) -> Iterator[Entry]:
        same = id_part(self._number, self._visit_name, dg1[3]() or dg1[4]())
        cancelled = self._is_adt and self._event in _CANCELLATIONS
        if dg1[21]().upper() == "D" or (cancelled and self._visit_name):
            yield self._withdrawal("Condition", same)
        if dg1[21]().upper() == "D" or cancelled:
            return
        coded = real_time(dg1, 5) or real_time(self._visit, 44) or self._sent
        stage = dg1[6]().upper()[:1]
        yield self._clinical(
            "Condition",
            # With its day, so that a diagnosis copied forward keeps the day it was first coded.
            same + id_part((coded or "")[:10]),
            extension=_marked(WORKING_DIAGNOSIS_EXTENSION, stage == "W"),
            category=[{"coding": [{"code": "encounter-diagnosis"}]}],
            verificationStatus={"coding": [{"code": "confirmed"}]} if stage == "F" else None,
            code=orders.diagnosis(dg1),
            recordedDate=coded,
            encounter=self._encounter if self._is_adt else None,
        )

    def _prb(self, prb: Segment) -> Iterator[Entry]:
        name = id_part(self._number, prb[4]() or prb[3](), "problem")
        if prb[1]().upper() == "DE":
            yield self._withdrawal("Condition", name)
            return
        said = {prb[14]().lower(), prb[14](2).lower()}
        status = min(said & {"resolved", "inactive", "remission"}, default="active")
        words = ("".join(filter(str.isalnum, prb[13](n).lower())) for n in (2, 1))
        verified = next(filter(None, map(_CONFIRMATIONS.get, words)), None)
        yield self._clinical(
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

    def _pr1(self, pr1: Segment) -> Iterator[Entry]:
        name, done = id_part(self._number, pr1[3](), pr1[5]()[:8]), read_time(pr1, 5)
        # One message may give a code once for each leg or toe.
        self._seen[name] += 1
        if self._seen[name] > 1:
            name += id_part(self._seen[name])[:6]
        ahead = bool(done and self._sent and done[:10] > self._sent[:10])
        planned = ahead or _VISIT_STATUSES.get(self._event) == "planned"
        status = "preparation" if planned else "completed"
        modifiers = (concept(modifier, "CPT") for modifier in pr1.each(16))
        yield self._clinical(
            "Procedure",
            name,
            extension=[
                {"url": MODIFIER_EXTENSION, "valueCodeableConcept": m} for m in modifiers if m
            ],
            status="entered-in-error" if pr1[20]().upper() == "D" else status,
            code=concept(pr1[3], pr1[2]()),
            performedDateTime=done,
        )

    # Results

    @property
    def _order_name(self) -> str:
        order = self._order
        number = order[3]() or order[2]()
        return id_part(self._message.header[3](), number, order[4](), order[7]()) if number else ""

    def _obr(self, obr: Segment) -> Iterator[Entry]:
        self._order = obr
        if obr[25]().upper() == "X" and self._order_name:
            kinds = ("Observation", "Media", "DiagnosticReport")
            yield from (self._withdrawal(kind, self._order_name) for kind in kinds)
        elif obr[25]().upper() != "X" and self._kind in ("ORU", "OUL"):
            yield from self._report(obr)

    def _obx(self, obx: Segment) -> Iterator[Entry]:
        order, flag = self._order, obx[11]().upper()
        if (
            flag in narrative.NO_RESULT_YET
            or order[25]().upper() == "X"
            or (flag == "U" and not obx.raw(5))
        ):
            return
        status = _RESULT_STATUSES.get(flag, "final")
        taken = read_time(obx, 14) or read_time(order, 7) or self._sent
        # Under an order with a time of its own, a correction may change the result's time.
        timed = None if self._order_name and order[7]() else taken
        result = (self._order_name or id_part(self._number)) + id_part(obx[3](), obx[4](), timed)
        self._seen[mine := id_part(result, self._number)] += 1
        result += id_part(self._seen[mine])[:6]
        name = result + id_part(self._number)
        attached = obx[2]().upper() in ("ED", "RP")
        if flag in ("C", "D", "W", "X") and self._order_name:
            # It may first have been sent for another patient, or under a retired record number.
            yield self._withdrawal("Media" if attached else "Observation", result)
        site = concept(obx[20]) or tidy(
            {
                "text": " ".join(
                    filter(None, [order[15](4, 2) or order[15](4), order[15](5, 2) or order[15](5)])
                )
            }
        )
        if not attached:
            code = concept(obx[3])
            value = tidy(result_value(obx))
            yield self._clinical(
                "Observation",
                name,
                extension=_marked(EXCERPT_EXTENSION, obx in self._excerpts),
                status=status,
                code=code,
                effectiveDateTime=taken,
                bodySite=site,
                **value,
            )
        elif status in ("cancelled", "entered-in-error"):
            yield Entry(self._place, f"Media/hl7v2-{name}", updated=self._sent)
        elif content := picture(obx):
            yield self._clinical(
                "Media",
                name,
                status="completed",
                createdDateTime=taken,
                bodySite=site,
                content=content,
            )

    def _report(self, obr: Segment) -> Iterator[Entry]:
        """The lines of a report are read as one text, since a sentence may run over several."""
        following, culture = self._until("OBR", "TXA"), narrative.is_culture(obr)
        results = [s for s in following if s.name == "OBX"]
        lines = [obx for obx in results if narrative.is_narrative(obx, culture)]
        if not (lines or (culture and results)):
            return
        self._excerpts.update(lines)
        taken = optional_time(obr, 7) or optional_time((lines or results)[0], 14) or self._sent
        timed = None if self._order_name and obr[7]() else taken
        report = (self._order_name or id_part(self._number)) + id_part(obr[4](), timed)
        self._seen[mine := id_part("report", report, self._number)] += 1
        report += id_part(self._seen[mine])[:6]
        flags = {obr[25]().upper(), *(obx[11]().upper() for obx in lines)}
        if flags & {"C", *narrative.WITHDRAWN} and self._order_name:
            yield self._withdrawal("DiagnosticReport", report)
        said = [s for s in following if s.name in ("OBX", "NTE")]
        name = report + id_part(self._number)
        if all(obx[11]().upper() in narrative.WITHDRAWN for obx in lines or results):
            yield Entry(self._place, f"DiagnosticReport/hl7v2-{name}", updated=self._sent)
        elif (content := narrative.attachments(said, obr[4](2), culture)) or culture:
            place = orders.specimen(obr, following)
            yield self._clinical(
                "DiagnosticReport",
                name,
                status=_RESULT_STATUSES.get(obr[25]().upper(), "final"),
                code=concept(obr[4]),
                specimen=[{"display": place}] if place else None,
                effectiveDateTime=taken,
                presentedForm=content,
                encounter=self._encounter,
            )

    # Documents

    def _txa(self, txa: Segment) -> Iterator[Entry]:
        def family(field: int) -> str:
            # Some senders leave the first component empty, and give the number in the third.
            number = txa[field]() or txa[field](3)
            return id_part(self._message.header[3](), "document", number) if number else ""

        said = [s for s in self._until("TXA") if s.name in ("OBX", "NTE")]
        self._excerpts.update(s for s in said if s.name == "OBX" and narrative.is_narrative(s))
        written = next(filter(None, (real_time(txa, field) for field in (4, 6, 7))), None)
        own = family(12) or family(16) or id_part(self._number, txa[2](), written or self._sent)
        if self._event in _REPLACEMENTS and family(13) not in ("", own):
            yield self._withdrawal("DocumentReference", family(13))
        if self._event == _DOCUMENT_CANCELLED or txa[19]().upper() in ("CA", "OB"):
            yield self._withdrawal("DocumentReference", own)
            return
        title = txa[25]() or self._order[4](2)
        # A notice with no content says nothing of the text, which stays as it was.
        if not (content := narrative.attachments(said, title or txa[2](2))):
            return
        name = own + id_part(self._number)
        if self._event in _ADDENDA:
            written = real_time(txa, 8) or written
            # Under its parent's number, it adds to the parent and does not replace it.
            name += id_part(content) if family(13) in ("", own) else ""
        yield self._clinical(
            "DocumentReference",
            name,
            status="current",
            type=concept(txa[2]),
            description=title,
            date=written or optional_time(self._order, 7) or self._sent,
            content=[{"attachment": attachment} for attachment in content],
            context={"encounter": [self._encounter]} if self._encounter else None,
        )

    # Orders and appointments

    def _orc(self, orc: Segment) -> Iterator[Entry]:
        segments = [orc, *self._until("ORC")]
        obr = self._first("OBR", segments)
        # The placer's number comes first, since a new order has no other.
        number = orc[2]() or obr[2]() or orc[3]() or obr[3]()
        order = id_part(self._number, "order", number or self._sent)
        if orders.is_cancelled(orc):
            kinds = ("ServiceRequest", "MedicationRequest") if number else ()
            yield from (self._withdrawal(kind, order) for kind in kinds)
            return
        placed = (real_time(orc, 15), real_time(obr, 6), real_time(orc, 9), self._sent)
        common = {
            "intent": "order",
            "authoredOn": next(filter(None, placed), None),
            "reasonCode": orders.reasons(segments),
            "encounter": self._encounter,
        }
        drug = self._first("RXE", segments)
        if (drug := drug if drug.name else self._first("RXO", segments)).name:
            fields = orders.prescription(orc, drug, self._visit)
            # Under a number, the pharmacy's RXE replaces the prescriber's RXO.
            name = order + ("" if number else id_part(fields["medicationCodeableConcept"]))
            if fields["medicationCodeableConcept"]:
                yield self._clinical("MedicationRequest", name, **common, **fields)
        # A change of status that gives no reason leaves the order's reason as it was.
        elif common["reasonCode"]:
            place = orders.specimen(obr, segments)
            yield self._clinical(
                "ServiceRequest",
                order + id_part(obr[4]()),
                status="active",
                code=concept(obr[4]),
                bodySite=[{"text": place}] if place else None,
                **common,
            )

    @cached_property
    def _before_patients(self) -> list[Segment]:
        """At most a few, so that many patients cannot each repeat a long list."""
        return list(takewhile(lambda s: s.name != "PID", self._message.segments[:_MOST_SHARED]))

    def _siu(self, pid: Segment) -> Iterator[Entry]:
        """An appointment's SCH should come before its patients, but some senders put it after."""
        yield from self._pid(pid)
        segments = [*self._before_patients, *self._until()]
        if not (sch := self._first("SCH", segments)).name:
            return
        fields = orders.appointment(self._event, sch, segments)
        yield self._entry(
            "Appointment",
            id_part(self._number, "appointment", sch[2]() or sch[1]() or fields["start"]),
            **fields | {"start": fields["start"] or self._sent},
            created=self._sent if self._event == "S12" else None,
            participant=[{"actor": {"type": "Patient", "identifier": self._number}}],
        )


def _marked(url: str, applies: bool) -> list[Json]:
    return [{"url": url, "valueBoolean": True}] if applies else []
