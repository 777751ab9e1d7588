"""An HL7 v2 message becomes FHIR entries. No I/O."""

from footwatch.hl7v2.writing import APPLICATION
from footwatch.site import Hl7Feed
from footwatch_gateway.hl7v2.message import Message
from footwatch_gateway.hl7v2.segments import ORDERS, read_segments
from footwatch_gateway.hl7v2.splitting import count_messages, split
from footwatch_gateway.parsing.documents import MOST_ENTRIES, Document, Entry, Refused

MOST_MESSAGES = 50_000
_READ = {"ADT", "ORU", "OUL", "MDM", "PPR", "BAR", "DFT"}
# One of these may be about nobody, such as a blocked slot or an order for a ward's stock.
_READ_IF_OF_A_PATIENT = {"SIU", *ORDERS}
_NUMBERS = {"OBR": 3, "TXA": 12}


def unpack_hl7(content: bytes, feed: Hl7Feed, first: int = 1) -> Document:
    """A file or a batch of messages. One that is faulty costs only itself. Raises Refused."""
    if count_messages(content) > MOST_MESSAGES:
        raise Refused(f"there are more than {MOST_MESSAGES:,} messages; send them in parts")
    entries: list[Entry] = []
    for number, lines in enumerate(split(content, feed.encoding), first):
        try:
            if lines.text:
                entries += translate(Message(lines), feed, f"message {number}, ")
        except Refused as error:
            entries.append(Entry(f"message {number}", error=str(error)))
        if len(entries) > MOST_ENTRIES:
            raise Refused(f"there are more than {MOST_ENTRIES:,} resources; send them in parts")
    return Document("several", entries)


def translate(message: Message, feed: Hl7Feed, within: str = "") -> list[Entry]:
    """Raises Refused. Other kinds of message give no entries."""
    if not (kind := message.header[9]().upper()):
        raise Refused("MSH-9 does not give the message's type")
    if _is_our_alert(message):
        return []
    has_patient = any(segment.name == "PID" for segment in message.segments)
    if kind not in _READ and not (has_patient and kind in _READ_IF_OF_A_PATIENT):
        return []
    if not has_patient:
        raise Refused("the message has no PID segment")
    try:
        return list(read_segments(message, feed, within))
    except ValueError as error:
        raise Refused(str(error)) from error


def _is_our_alert(message: Message) -> bool:
    """An engine that sends one back may put its own name in the header."""
    numbers = [s[_NUMBERS[s.name]](2) for s in message.segments if s.name in _NUMBERS]
    return set(numbers) == {APPLICATION}
