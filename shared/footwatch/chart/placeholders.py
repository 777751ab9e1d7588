"""Dates that senders write where they have none."""

from datetime import UTC, datetime, timedelta

# Day zero in SAS, Unix and DOS. Spreadsheets and databases have theirs before 1905.
_EPOCHS = tuple(datetime(year, 1, 1, tzinfo=UTC) for year in (1960, 1970, 1980))
_ANY_ZONE = timedelta(days=1)


def is_placeholder(moment: datetime) -> bool:
    """Use it for a death or a healing, but not a birth: these are real birthdays."""
    return moment.year < 1905 or any(abs(moment - epoch) <= _ANY_ZONE for epoch in _EPOCHS)
