"""HL7 v2 times, as FHIR's."""

import re
from contextlib import suppress
from datetime import UTC

from footwatch.chart.placeholders import is_placeholder
from footwatch.fhir.dates import mended, parse_time
from footwatch_gateway.hl7v2.message import Segment

_TIME = re.compile(
    r"(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\.\d{1,9})?(?:([-+]\d\d)(\d\d))?", re.ASCII
)


def read_time(segment: Segment, field: int, component: int = 1) -> str | None:
    """Raises ValueError."""
    # Some senders write zeros for no time.
    if not (text := segment[field](component)).strip("0") or text.startswith("0000"):
        return None
    if match := _TIME.fullmatch(text):
        year, month, day, hour, minute, second, fraction, zone, zone_minutes = match.groups("00")
        fraction = f"{fraction[:7]:0<7}" if fraction.strip(".0") else ""
        offset = f"{zone}:{zone_minutes}" if match[8] else ""
        time = mended(f"{year}-{month}-{day}T{hour}:{minute}:{second}{fraction}{offset}")
        with suppress(ValueError):
            parse_time(time, UTC)
            return time
    raise ValueError(f"{segment.name}-{field} {text[:40]!r} is not a time, as YYYYMMDDHHMMSS")


def optional_time(segment: Segment, field: int, component: int = 1) -> str | None:
    """For a time that its segment can do without. An unreadable one must not cost the rest."""
    try:
        return read_time(segment, field, component)
    except ValueError:
        return None


def real_time(segment: Segment, field: int) -> str | None:
    """As `optional_time`, where a placeholder such as 19000101 is no time either."""
    moment = parse_time(time := optional_time(segment, field), UTC)
    return time if moment and not is_placeholder(moment) else None
