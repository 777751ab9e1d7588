"""The answers that a message or a batch asks for. No I/O."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from footwatch.hl7v2.writing import APPLICATION, escaped, segment, timestamp
from footwatch_gateway.hl7v2.message import Message

# Accepted, accepted in part, or rejected.
Result = Literal["A", "E", "R"]

_MOST_ERRORS = 20
_LONGEST_ERROR = 200
# HL7's table 0155: the results for which each condition wants an answer.
_CONDITIONS = {"AL": "AER", "ER": "ER", "SU": "A", "NE": ""}
_CAUSE = ("102", "Data type error", "HL70357")


def acknowledgements(
    message: Message, result: Result, errors: Sequence[str], always: bool
) -> list[str]:
    """In enhanced mode there may be none or two. With `always`, there is exactly one."""
    if message.header[9]().upper() == "ACK":
        return []
    accept, application = (_CONDITIONS.get(message.header[n]().upper()) for n in (15, 16))
    if accept is None and application is None:
        return [_acknowledgement(message, f"A{result}", errors)]
    applied = result in (application or "")
    if always:
        mode = "C" if "A" in (accept or "") else "A"
        return [_acknowledgement(message, mode + result, errors, enhanced=True)]
    if accept is None:
        # It has not said that it can do without an answer.
        accept = "" if applied else _CONDITIONS["AL"]
    # A message that is archived in part is committed, if another answer can name its faults.
    committed = "A" if applied and result == "E" else result
    codes = [f"C{committed}"] if committed in accept else []
    if applied and codes != ["CR"]:
        codes.append(f"A{result}")
    return [_acknowledgement(message, c, () if c == "CA" else errors, enhanced=True) for c in codes]


def batch_of(headers: Sequence[Message], answers: int) -> tuple[str, str]:
    """What comes before and after the answers to a batch that opens with these FHS and BHS."""
    opening, closing = "", ""
    for sent in headers:
        name = "FHS" if sent.header.name == "FHS" else "BHS"
        fields = {11: _control_id(), 12: sent.header.raw(11)}
        opening += segment(name, _addressed(sent) | fields, sent.marks)
        # FTS counts the batches in a file, and BTS the messages in a batch.
        count = 1 if name == "FHS" else answers
        closing = segment(f"{name[0]}TS", {1: str(count)}, sent.marks) + closing
    return opening, closing


def _acknowledgement(
    message: Message, code: str, errors: Sequence[str], enhanced: bool = False
) -> str:
    sent, marks = message.header, message.marks
    texts = [escaped(error[:_LONGEST_ERROR], marks) for error in errors[:_MOST_ERRORS]]
    header = _addressed(message) | {
        9: marks[1].join(["ACK", escaped(sent[9](2), marks), "ACK"]),
        10: _control_id(),
        11: sent.raw(11) or "P",
        12: sent.raw(12) or "2.5.1",
        **dict.fromkeys((15, 16), "NE" if enhanced else ""),
        18: sent.raw(18),
        20: sent.raw(20),
    }
    cause = marks[1].join(_CAUSE)
    return "".join(
        [
            segment("MSH", header, marks),
            segment("MSA", {1: code, 2: sent.raw(10), 3: "".join(texts[:1])}, marks),
            *(segment("ERR", {3: cause, 4: "E", 8: text}, marks) for text in texts),
        ]
    )


def _addressed(message: Message) -> dict[int, str]:
    sent = message.header
    parties = {3: sent.raw(5) or APPLICATION, 4: sent.raw(6), 5: sent.raw(3), 6: sent.raw(4)}
    return parties | {7: timestamp(datetime.now(UTC))}


def _control_id() -> str:
    return uuid.uuid4().hex[:20]
