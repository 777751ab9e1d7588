"""The signs of an emergency that a patient reports from home."""

from collections.abc import Iterator
from datetime import timedelta

from footwatch.chart.chart import Chart
from footwatch.chart.facts import Photo
from footwatch.clinical import red_flags
from footwatch.findings import evidence
from footwatch_survival.settings import SurvivalSettings
from footwatch_survival.signs import Sign

REPORTED_FEVER = "reported_fever"
# A hospital's own app may word a flag differently, so these are looked for within it.
_WORDS = {
    red_flags.FEVER: ("fever", "chills", "rigor"),
    red_flags.BLACK_SKIN: ("black", "necro", "gangren"),
}


def reported(chart: Chart, settings: SurvivalSettings) -> Iterator[tuple[Sign, Sign | None]]:
    """Each foot's latest report of fever and of black skin, with a wound if it tells of one."""
    windows = {
        red_flags.FEVER: (REPORTED_FEVER, timedelta(hours=settings.sepsis_hours)),
        red_flags.BLACK_SKIN: ("reported_black_skin", timedelta(settings.acute_ischaemia_days)),
    }
    for flag, (name, window) in windows.items():
        recent = [p for p in chart.facts(Photo) if p.time and chart.now - p.time < window]
        latest = {
            (photo.site.side, _wound_flag(photo)): photo
            for photo in recent
            if any(word in said.lower() for said in photo.red_flags for word in _WORDS[flag])
        }
        for (_, of_wound), photo in latest.items():
            wound = _sign(chart, photo, "reported_wound", of_wound, window) if of_wound else None
            yield _sign(chart, photo, name, flag, window), wound


def _wound_flag(photo: Photo) -> str | None:
    return next((f for f in (red_flags.NEW_WOUND, red_flags.PUS) if f in photo.red_flags), None)


def _sign(chart: Chart, photo: Photo, name: str, flag: str, window: timedelta) -> Sign:
    shown = [evidence(chart, photo, f"The patient reports {flag}")]
    ends = photo.time and photo.time + window
    text = f"{flag} reported from home"
    return Sign(name, text, shown, photo.site.side, 1, measurements=shown, until=ends, expires=ends)
