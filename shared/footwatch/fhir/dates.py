"""FHIR dates, which may be a year, a month, a day or an instant."""

from datetime import UTC, datetime, tzinfo

_PADDING = {4: "-01-01", 7: "-01"}
# Senders write 0001-01-01 and 9999-12-31 for "unknown" and "never".
_REAL_YEARS = range(1850, 3000)


def parse_time(text: str | None, zone: tzinfo) -> datetime | None:
    """The start of the time that the text names. With no zone given, it is the site's."""
    if not text or not (text := text.strip()):
        return None
    try:
        moment = datetime.fromisoformat(text + _PADDING.get(len(text), ""))
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a date; write it as YYYY-MM-DD") from None
    if moment.year not in _REAL_YEARS:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
