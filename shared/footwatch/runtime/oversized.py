"""An assessment that is too large for the bus, cut down so that its findings still reach care."""

from collections.abc import Collection, Iterator
from typing import Any

from google.protobuf.message import Message

from footwatch.findings import URGENCIES
from footwatch.v1.assessment_pb2 import Assessment

_LONGEST_TEXT = 2_000
# No curve or forecast has as many points as the last of these, so none is cut.
_LIST_LENGTHS = (1_000, 300, 100)
_LEAST_EVIDENCE = 3
# These tell care who and what an alert is about, so they are cut last.
_WHOLE = ("patient", "also_known_as", "findings", "signs")
_ROOM_FOR_NOTE = 400


def shrunk(body: bytes, limit: int) -> bytes:
    """A serialised assessment within `limit` bytes. Its `set_aside` says what was left out."""
    if len(body) <= limit:
        return body
    assessment = Assessment.FromString(body)
    for left_out in _cuts(assessment):
        if assessment.ByteSize() + _ROOM_FOR_NOTE <= limit:
            reason = f"the {assessment.service} assessment is too large, and leaves out {left_out}"
            assessment.set_aside.add(resource=assessment.patient.reference[:100], reason=reason)
            break
    return assessment.SerializeToString(deterministic=True)


def _cuts(assessment: Assessment) -> Iterator[str]:
    """Cuts more at each step, and says all that is gone by then."""
    assessment.ClearField("shadow")
    findings = assessment.findings
    for most in _LIST_LENGTHS:
        for part in (assessment, *findings):
            _shorten(part, most, _WHOLE)
        yield f"the ends of very long texts, and all but {most:,} entries of each longer list"
    for finding in findings:
        del finding.evidence[:-_LEAST_EVIDENCE]
    yield f"all but {most} entries of each longer list, and some of each finding's evidence"
    for name in ("detail", "inputs", "missing", "set_aside"):
        assessment.ClearField(name)
    gone = "its details and some of each finding's evidence"
    yield gone
    _shorten(assessment, most, ("patient", "findings"))
    for finding in findings:
        _shorten(finding, most)
    yield gone
    findings.sort(key=lambda finding: (URGENCIES.index(finding.urgency), -finding.severity))
    total = len(findings)
    while len(findings) > 1:
        del findings[len(findings) * 9 // 10 :]
        yield f"{gone}, and the {total - len(findings):,} least urgent of its {total:,} findings"


def _shorten(message: Message, most: int, whole: Collection[str] = ()) -> None:
    for field, value in message.ListFields():
        if field.name in whole:
            continue
        if isinstance(value, str):
            setattr(message, field.name, value[:_LONGEST_TEXT])
        elif isinstance(value, Message):
            _shorten(value, most)
        elif field.is_repeated:
            _shorten_all(value, most)


def _shorten_all(items: Any, most: int) -> None:
    if hasattr(items, "values"):
        items = list(items.values())
    elif len(items) > most:
        # Lists are oldest first, and the sort is stable: the newest stay, and open wounds first.
        items.sort(key=lambda item: getattr(item, "status", "") == "open")
        del items[:-most]
    for index, item in enumerate(items):
        if isinstance(item, Message):
            _shorten(item, most)
        elif isinstance(item, str):
            items[index] = item[:_LONGEST_TEXT]
