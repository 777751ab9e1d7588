"""Whether a diagnosis that is coded again is a new illness, or the old one copied forward."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from footwatch.chart.facts import BodySite, Diagnosis, Treatment
from footwatch.chart.wounds import CONFIRMATION

# A code that is being carried forward may be missing for this many windows.
_WINDOWS_BETWEEN_COPIES = 5


@dataclass(frozen=True)
class _Run:
    first: datetime
    last: datetime
    # When its latest episode began.
    began: datetime


def episodes(
    diagnoses: Sequence[Diagnosis], amputations: Sequence[Treatment], window: timedelta
) -> Iterator[tuple[Diagnosis, datetime]]:
    """Each active, dated diagnosis, oldest first, with when its episode began.

    A problem-list entry says so itself. A visit's code continues an episode that was coded within
    the window, or that has been coded again and again for longer than the window. One earlier code,
    long ago, is no sign of copying: feet get infected twice. An amputation starts the count afresh.
    """
    runs: dict[BodySite, _Run] = {}
    for diagnosis in diagnoses:
        if not diagnosis.active or (coded := diagnosis.time) is None:
            continue
        first = began = diagnosis.onset or coded
        repeatable = diagnosis.onset is None or diagnosis.per_encounter
        for site, run in runs.items() if repeatable else ():
            gap = coded - run.last
            if gap > _WINDOWS_BETWEEN_COPIES * window or not site.could_be(diagnosis.site):
                continue
            if any(_between(cut, run, coded) for cut in amputations):
                continue
            first = min(first, run.first)
            if gap <= window or run.last - run.first > window:
                began = min(began, run.began if gap <= window else run.first)
        runs[diagnosis.site] = _Run(first, coded, began)
        yield diagnosis, began


def _between(amputation: Treatment, run: _Run, coded: datetime) -> bool:
    """Allows for the codes of the stay itself, which may be dated days after the operation."""
    time = amputation.time
    return time is not None and run.last - CONFIRMATION <= time < coded - CONFIRMATION
