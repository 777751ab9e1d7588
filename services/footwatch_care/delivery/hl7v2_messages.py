"""A notice as an HL7 v2.5.1 ORU or MDM. No I/O."""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import datetime, tzinfo

from footwatch.findings import KINDS
from footwatch.hl7v2.writing import APPLICATION, escaped, segment, timestamp
from footwatch.report import Json, probable_text
from footwatch.text.own_words import OPENING_WORDS
from footwatch_care.delivery.identity import Identity
from footwatch_care.settings import Hl7Receiver

_CODES = "99FOOTWATCH"
_SERVICE = f"FOOT-ALERT^Footwatch alert^{_CODES}"
_MODES = {"original": ("", ""), "enhanced": ("AL", "NE"), "enhanced-application": ("AL", "AL")}
_SEXES = {"female": "F", "male": "M"}
_FLAGS = {"emergency": "AA"}
_ACTIVE = ("open", "acknowledged", "snoozed")
# HL7 allows an FT 65,536 characters, and HAPI 32,000. Escaping can make a line three times as long.
_LONGEST_LINE, _MOST_EVIDENCE = 300, 20


def control_id(delivery: str) -> str:
    """The same at each attempt. MSH-10 holds 20 characters."""
    return hashlib.sha256(delivery.encode()).hexdigest()[:20]


def patient_number(
    identity: Identity, authorities: Mapping[str, str], wanted: str | None
) -> str | None:
    """PID-3: the record number, or else the number from the `wanted` authority. None if in doubt.

    `authorities` are those of the patient's source, from each one's name to its system.
    """
    found = identity.identifiers
    own = [pair for pair in found if pair[1] == identity.record_number]
    if wanted:
        issued = [pair for pair in found if pair[0] == authorities.get(wanted)]
        found = [pair for pair in issued if pair in own] or issued
    else:
        found = ([pair for pair in own if pair[0] in authorities.values()] or own)[:1]
    if len(found) != 1:
        return None
    [(system, value)] = found
    named = wanted or next((name for name, known in authorities.items() if known == system), None)
    return f"{escaped(value)}^^^{_authority(named or system)}^MR"


def message(
    receiver: Hl7Receiver,
    delivery: str,
    notice: Json,
    pid: str,
    zone: tzinfo,
    replaces: bool,
) -> str:
    """Each holds the whole alert under its id, and `replaces` any that the receiver has taken."""
    sent, raised = (_time(notice[name], zone) for name in ("at", "raised"))
    alert, status = f"{notice['id']}^{APPLICATION}", "C" if replaces else "F"
    event = "T08" if replaces else "T02"
    accept, application = _MODES[receiver.acknowledgement]
    header = {
        3: APPLICATION,
        4: _designator(receiver.sending_facility),
        5: _designator(receiver.receiving_application),
        6: _designator(receiver.receiving_facility),
        7: sent,
        9: "ORU^R01^ORU_R01" if receiver.message == "ORU" else f"MDM^{event}^MDM_T02",
        10: control_id(delivery),
        11: receiver.processing_id,
        12: "2.5.1",
        15: accept,
        16: application,
        18: receiver.charset,
    }
    flag = "" if notice["state"] not in _ACTIVE else _FLAGS.get(notice["urgency"], "A")
    text = "\\.br\\".join(escaped(line) for line in _lines(notice, zone))
    results = [("FT", "TEXT^Footwatch alert", text, flag)]
    if receiver.message == "ORU":
        order = {1: "1", 3: alert, 4: _SERVICE, 7: raised, 22: sent, 25: status}
        body = [pid, segment("OBR", order)]
        # For the engine's own routing.
        results += [
            ("CWE", f"{name.upper()}^Alert {name}", f"{notice[name]}^^{_CODES}", "")
            for name in ("kind", "urgency", "state", "event")
        ]
    else:
        document = {1: "1", 2: "FOOT-ALERT", 3: "FT", 4: raised, 6: raised, 12: alert}
        document |= {8: sent if replaces else "", 17: "DO", 19: "AV"}
        visit = segment("PV1", {1: "1", 2: "N"})
        body = [segment("EVN", {1: event, 2: sent}), pid, visit, segment("TXA", document)]
    for number, (kind, code, value, abnormal) in enumerate(results, 1):
        fields = {1: str(number), 2: kind, 3: f"{code}^{_CODES}", 5: value, 8: abnormal}
        body.append(segment("OBX", fields | {11: status, 14: sent}))
    return segment("MSH", header) + "".join(body)


def pid_segment(identity: Identity, number: str) -> str:
    name = f"{escaped(identity.family)}^{escaped(identity.given)}".rstrip("^")
    born, sex = identity.birth_date.replace("-", ""), _SEXES.get(identity.sex, "U")
    # PID-5 is required, and U is the type of a name that is not known.
    return segment("PID", {1: "1", 3: number, 5: name or "^^^^^^U", 7: born, 8: sex})


def _lines(notice: Json, zone: tzinfo) -> Iterator[str]:
    """They open with OPENING_WORDS and end with the link, by which they are known if sent back."""
    kind, foot = KINDS.get(notice["kind"]), notice.get("foot")
    title = kind.title if kind else notice["kind"]
    yield f"{OPENING_WORDS} {title}{f', {foot} foot' if foot else ''}"
    yield f"Urgency: {notice['urgency']}. State: {notice['state']}."
    yield notice["summary"][: _LONGEST_LINE * 3]
    for item in notice.get("evidence", [])[:_MOST_EVIDENCE]:
        yield f"- {item.get('date', '')} {item.get('text', '')}"[:_LONGEST_LINE]
    if probable := notice.get("probable_diabetes"):
        yield f"{probable_text(probable)}."
    if notice["state"] in _ACTIVE:
        due = datetime.fromisoformat(notice["due"]).astimezone(zone)
        yield f"Next step, due {due:%Y-%m-%d %H:%M}: {notice['next_step']}"
    yield from notice["note"][: _LONGEST_LINE * 4].splitlines()
    yield notice["link"]


def _time(iso: str, zone: tzinfo) -> str:
    return timestamp(datetime.fromisoformat(iso).astimezone(zone))


def _designator(text: str) -> str:
    """An HD from the site file, whose components are its author's to give."""
    return "^".join(map(escaped, text.split("^")))


def _authority(name: str) -> str:
    """CX-4, from a name, an OID or a FHIR system."""
    if (oid := name.removeprefix("urn:oid:")).replace(".", "").isdecimal() and "." in oid:
        return f"&{oid}&ISO"
    return f"&{escaped(name)}&URI" if ":" in name else escaped(name)
