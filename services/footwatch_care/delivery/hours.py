"""Working hours, written as `Mon-Fri 08:00-17:00`."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Self

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = f"({'|'.join(_DAYS)})[a-z]*"
_HOURS = re.compile(rf"(?:{_DAY}(?:\s*-\s*{_DAY})?\s*)?(?:(\d\d?):(\d\d)\s*-\s*(\d\d?):(\d\d))?")
_MINUTES_A_DAY = 24 * 60
WEEK = range(7 * _MINUTES_A_DAY)


@dataclass(frozen=True)
class Hours:
    """The minutes of the week that they cover, in order and counted from Monday at midnight."""

    minutes: Sequence[int] = WEEK

    @classmethod
    def parse(cls, text: str) -> Self:
        """Spans are separated by commas. One that passes midnight runs into the next day."""
        spans = text.lower().replace("–", "-").split(",")
        return cls(tuple(sorted(set().union(*(_span(span.strip()) for span in spans)))))

    def opening(self, moment: datetime) -> datetime:
        """The moment itself if it is within hours, or else when they next begin."""
        minute = moment.weekday() * _MINUTES_A_DAY + moment.hour * 60 + moment.minute
        following = self.minutes[bisect_left(self.minutes, minute) % len(self.minutes)]
        wait = (following - minute) % len(WEEK)
        return moment.replace(second=0, microsecond=0) + timedelta(minutes=wait) if wait else moment


def next_time(at: time, moment: datetime) -> datetime:
    today = datetime.combine(moment.date(), at, moment.tzinfo)
    return today if today > moment else today + timedelta(days=1)


def describe_minute(minute: int) -> str:
    day, within = divmod(minute, _MINUTES_A_DAY)
    return f"{_DAYS[day].title()} {within // 60:02}:{within % 60:02}"


def _span(text: str) -> set[int]:
    if not text or not (match := _HOURS.fullmatch(text)):
        raise ValueError("write hours like 'Mon-Fri 08:00-17:00, Sat 09:00-12:00'")
    first_day, last_day, *clock = match.groups()
    first = _DAYS.index(first_day or "mon")
    last = _DAYS.index(last_day or first_day or "sun")
    numbers = [int(part) for part in clock] if clock[0] else [0, 0, 24, 0]
    start, end = numbers[0] * 60 + numbers[1], numbers[2] * 60 + numbers[3]
    if max(start, end) > _MINUTES_A_DAY or max(numbers[1::2]) > 59:
        raise ValueError("an hour must lie between 00:00 and 24:00")
    length = (end - start) % _MINUTES_A_DAY or _MINUTES_A_DAY
    starts = (day * _MINUTES_A_DAY + start for day in range(first, first + (last - first) % 7 + 1))
    return {(begin + n) % len(WEEK) for begin in starts for n in range(length)}
