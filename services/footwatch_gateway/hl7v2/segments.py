"""Which segments are read in each kind of message, and by what. No I/O."""

from collections.abc import Callable, Iterator

from footwatch.site import Hl7Feed
from footwatch_gateway.hl7v2.cursor import Cursor
from footwatch_gateway.hl7v2.message import Message, Segment
from footwatch_gateway.hl7v2.order_segments import read_orc, read_siu
from footwatch_gateway.hl7v2.patient_segments import MOVES, read_move, read_mrg, read_pid
from footwatch_gateway.hl7v2.result_segments import read_obr, read_obx, read_txa
from footwatch_gateway.hl7v2.visit_segments import read_dg1, read_pr1, read_prb, read_pv1
from footwatch_gateway.parsing.documents import Entry

ORDERS = {"ORM", "OML", "OMG", "OMI", "OMP", "RDE"}

Readers = dict[str, Callable[[Cursor, Segment], Iterator[Entry]]]
_USUAL: Readers = {
    "PID": read_pid, "MRG": read_mrg, "PV1": read_pv1, "OBR": read_obr, "OBX": read_obx,
    "DG1": read_dg1, "PRB": read_prb, "PR1": read_pr1, "TXA": read_txa,
}  # fmt: skip
_OF_ORDERS: Readers = {"PID": read_pid, "PV1": read_pv1, "ORC": read_orc}
_BY_KIND: dict[str, Readers] = {"SIU": {"PID": read_siu}, **dict.fromkeys(ORDERS, _OF_ORDERS)}
# The PV1 of a move only numbers the visit, and is no new admission.
_OF_MOVES: Readers = {"PID": read_pid, "MRG": read_move}


def read_segments(message: Message, feed: Hl7Feed, within: str) -> Iterator[Entry]:
    """Raises ValueError for a faulty header. Any other faulty segment costs only itself."""
    at = Cursor(message, feed)
    readers = _OF_MOVES if at.is_adt and at.event in MOVES else _BY_KIND.get(at.kind, _USUAL)
    for line, segment in enumerate(message.segments, 1):
        if read := readers.get(segment.name):
            at.line, at.place = line, f"{within}segment {line} ({segment.name})"
            try:
                if at.number is None and segment.name != "PID":
                    raise ValueError("no PID with a record number comes before it")
                yield from read(at, segment)
            except ValueError as error:
                yield Entry(at.place, error=str(error))
