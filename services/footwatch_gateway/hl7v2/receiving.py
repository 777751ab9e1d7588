"""What is done with one MLLP frame, which holds a message or a batch, and what is answered."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

import structlog

from footwatch.hl7v2.framing import KEPT_SIZE
from footwatch.site import Hl7Feed
from footwatch_gateway.hl7v2.acknowledgements import Result, acknowledgements, batch_of
from footwatch_gateway.hl7v2.message import Message
from footwatch_gateway.hl7v2.splitting import Lines, batch_headers, split
from footwatch_gateway.hl7v2.translation import MOST_MESSAGES, translate, unpack_hl7
from footwatch_gateway.parsing.documents import Document, Refused

# Archives a document, and returns what was wrong with the entries that were rejected.
Handler = Callable[[Document], list[str]]

_UNKNOWN_SENDER = ["MSH|^~\\&|"]
# How `unpack_hl7` places a fault: with a colon if it cost the whole message.
_PLACE = re.compile(r"message (\d+)([,:]) ")

log = structlog.get_logger()


def receive(frame: bytes, feed: Hl7Feed, archive: Handler) -> list[bytes]:
    """The content of each frame to send back. An error from `archive` means no answer."""
    try:
        lines, *more = islice(split(frame, feed.encoding), 2)
        if more or batch_headers(frame, feed.encoding):
            return _receive_batch(frame, feed, archive)
        message = Message(lines)
        errors = archive(Document("several", translate(message, feed)))
    except Refused as error:
        return reject(frame, feed, str(error))
    answers = acknowledgements(message, "E" if errors else "A", errors, feed.always_acknowledge)
    return [lines.encoded(answer) for answer in answers]


def reject(frame: bytes, feed: Hl7Feed, reason: str) -> list[bytes]:
    """It reads only the first header, so that the sender can tell which frame was refused."""
    log.warning("HL7 v2 message rejected", ports=feed.ports)
    lines = next(split(frame[:KEPT_SIZE], feed.encoding))
    answers = acknowledgements(_header(lines), "R", [reason], feed.always_acknowledge)
    return [lines.encoded(answer) for answer in answers]


def _receive_batch(frame: bytes, feed: Hl7Feed, archive: Handler) -> list[bytes]:
    """Archives all of it at once. A faulty message costs only itself."""
    results: dict[int, Result] = {}
    errors: dict[int, list[str]] = defaultdict(list)
    for error in archive(unpack_hl7(frame, feed)):
        if place := _PLACE.match(error):
            results[int(place[1])] = "R" if place[2] == ":" else "E"
            errors[int(place[1])].append(error[place.end() :])
    if rejected := sum(result == "R" for result in results.values()):
        log.warning("HL7 v2 messages rejected", ports=feed.ports, messages=rejected)
    answers = [
        (lines, answer)
        for number, lines in enumerate(islice(split(frame, feed.encoding), MOST_MESSAGES), 1)
        if lines.text
        for answer in acknowledgements(
            _header(lines), results.get(number, "A"), errors[number], feed.always_acknowledge
        )
    ]
    if not (headers := batch_headers(frame, feed.encoding)):
        return [lines.encoded(answer) for lines, answer in answers]
    opening, closing = batch_of([_header(lines) for lines in headers], len(answers))
    parts = [(headers[0], opening), *answers, (headers[0], closing)]
    return [b"".join(lines.encoded(text) for lines, text in parts)]


def _header(lines: Lines) -> Message:
    with suppress(Refused):
        return Message(lines._replace(text=lines.text[:1]))
    return Message(lines._replace(text=_UNKNOWN_SENDER))
