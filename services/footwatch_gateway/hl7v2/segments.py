"""What each segment of an HL7 v2 message means, as FHIR resources. No I/O."""

import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from datetime import UTC

import msgspec

from footwatch.chart.placeholders import is_placeholder
from footwatch.fhir.dates import parse_time
from footwatch.fhir.extensions import BY_NUMBER_EXTENSION, DOUBTED_DEATH_EXTENSION
from footwatch.fhir.procedures import MODIFIER_EXTENSION
from footwatch.site import Hl7Feed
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
_NO_RESULT_YET = {"I", "O", "N"}
_ICD10 = re.compile(r"[A-UW-Z]\d\d\.?\w{0,4}")
_SEXES = {"F": "female", "M": "male"}


class SegmentReader:
    """Reads segments in order. Each belongs to the last patient, visit and order before it."""

    def __init__(self, message: Message, feed: Hl7Feed) -> None:
        self._message, self._feed = message, feed
        header = message.header
        self._sent = read_time(header, 7)
        self._is_adt = header[9]().upper() == "ADT"
        evn = next((s for s in message.segments if s.name == "EVN"), message.absent)
        self._event = (header[9](2) or evn[1]()).upper()
        self._place = ""
        self._dead = False
        self._number: Json | None = None
        self._visit = self._order = message.absent
        self._seen: Counter[str] = Counter()

    def entries(self, within: str) -> Iterator[Entry]:
        readers: dict[str, Callable[[Segment], Iterator[Entry]]] = {
            "PID": self._pid, "MRG": self._mrg, "PV1": self._pv1, "OBR": self._obr,
            "OBX": self._obx, "DG1": self._dg1, "PRB": self._prb, "PR1": self._pr1,
        }  # fmt: skip
        for line, segment in enumerate(self._message.segments, 1):
            if read := readers.get(segment.name):
                self._place = f"{within}segment {line} ({segment.name})"
                try:
                    if self._number is None and segment.name != "PID":
                        raise ValueError("no PID with a record number comes before it")
                    yield from read(segment)
                except ValueError as error:
                    yield Entry(self._place, error=str(error))

    def _entry(self, kind: str, name: str, /, **fields: object) -> Entry:
        resource = tidy({"resourceType": kind, "id": f"hl7v2-{name}", **fields})
        body = msgspec.json.encode(resource)
        return Entry(self._place, f"{kind}/hl7v2-{name}", body, updated=self._sent)

    def _clinical(self, kind: str, name: str, **fields: object) -> Entry:
        if kind != "Encounter" and self._is_adt and self._visit_name:
            fields["encounter"] = {"reference": f"Encounter/hl7v2-{self._visit_name}"}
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

    def _pv1(self, pv1: Segment) -> Iterator[Entry]:
        self._visit = pv1
        if self._is_adt and self._visit_name:
            end = optional_time(pv1, 45) if self._event != "A13" else None
            status = "finished" if end or self._event == "A03" else "in-progress"
            # An update to a dead patient's last stay must not look like a new admission.
            start = optional_time(pv1, 44) or (
                None if self._dead and self._event not in _ARRIVALS else self._sent
            )
            yield self._clinical(
                "Encounter",
                self._visit_name,
                status=_VISIT_STATUSES.get(self._event, status),
                period=tidy({"start": start, "end": end}),
                **{"class": {"code": _CLASSES.get(pv1[2]().upper(), "AMB")}},
            )

    def _dg1(self, dg1: Segment) -> Iterator[Entry]:
        code = dg1[3]()
        same = id_part(self._number, self._visit_name, code or dg1[4]())
        if dg1[21]().upper() == "D":
            yield self._withdrawal("Condition", same)
            return
        system = dg1[2]() or ("I10" if _ICD10.fullmatch(code) else "")
        coded = real_time(dg1, 5) or real_time(self._visit, 44) or self._sent
        yield self._clinical(
            "Condition",
            # With its day, so that a diagnosis copied forward keeps the day it was first coded.
            same + id_part((coded or "")[:10]),
            category=[{"coding": [{"code": "encounter-diagnosis"}]}],
            code=concept(dg1[3], system) or tidy({"text": dg1[4]()}),
            recordedDate=coded,
        )

    def _prb(self, prb: Segment) -> Iterator[Entry]:
        name = id_part(self._number, prb[4]() or prb[3](), "problem")
        if prb[1]().upper() == "DE":
            yield self._withdrawal("Condition", name)
            return
        said = {prb[14]().lower(), prb[14](2).lower()}
        status = min(said & {"resolved", "inactive", "remission"}, default="active")
        yield self._clinical(
            "Condition",
            name,
            category=[{"coding": [{"code": "problem-list-item"}]}],
            clinicalStatus={"coding": [{"code": status}]},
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
            yield from (
                self._withdrawal(kind, self._order_name) for kind in ("Observation", "Media")
            )

    def _obx(self, obx: Segment) -> Iterator[Entry]:
        order, flag = self._order, obx[11]().upper()
        if flag in _NO_RESULT_YET or order[25]().upper() == "X" or (flag == "U" and not obx.raw(5)):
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
