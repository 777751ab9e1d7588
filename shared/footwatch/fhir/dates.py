"""FHIR dates, which may be a year, a month, a day or an instant."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

_PADDING = {4: "-01-01", 7: "-01"}
_SPANS = {4: timedelta(days=366), 7: timedelta(days=31)}
# Senders write 0001-01-01 and 9999-12-31 for "unknown" and "never".
_REAL_YEARS = range(1850, 3000)
_UNKNOWN_PART = re.compile(r"^(\d{4}(?:-(?!00)\d\d)?)-00.*")
_LEAP_SECOND = re.compile(r"(?<=[T ]\d\d:\d\d:)60")
_END_OF_DAY = re.compile(r"(?<=[T ])24:00(:00(\.0+)?)?(?=$|[-+Z])")


def parse_time(text: str | None, zone: tzinfo) -> datetime | None:
    """The start of the time that the text names. With no zone given, it is the site's."""
    if not text or not (text := text.strip()):
        return None
    try:
        moment = _parse(text)
    except ValueError:
        if text.startswith("0000"):
            return None
        try:
            moment = _parse(mended(text))
        except ValueError:
            raise ValueError(f"{text[:40]!r} is not a date; write it as YYYY-MM-DD") from None
    if moment.year not in _REAL_YEARS:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def mended(text: str) -> str:
    """A month or day of 00 is left off. A leap second and 24:00 become the second before."""
    text = _UNKNOWN_PART.sub(r"\1", text)
    return _END_OF_DAY.sub("23:59:59", _LEAP_SECOND.sub("59", text))


def span(text: str) -> timedelta | None:
    """How long the year or month is that the text names. None for a day or an instant."""
    return _SPANS.get(len(mended(text.strip())))


def _parse(text: str) -> datetime:
    return datetime.fromisoformat(text + _PADDING.get(len(text), ""))
