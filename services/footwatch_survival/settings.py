"""The `survival` part of the site file."""

from pydantic import Field

from footwatch.site import Section


class SurvivalSettings(Section):
    fever_celsius: float = Field(default=38.0, ge=37, le=40)
    sepsis_hours: int = Field(default=72, ge=1)
    # How long each counts after it began, unless it is closed or treated sooner.
    acute_ischaemia_days: int = Field(default=14, ge=1)
    infection_days: int = Field(default=30, ge=1)
    # Gangrene, bone infection, rest pain and critical ischaemia.
    lasting_threat_days: int = Field(default=90, ge=1)
    # What a note, a report or a complaint says.
    words_days: int = Field(default=14, ge=1)
    perfusion_days: int = Field(default=180, ge=1)
    # The WIfI ischaemia grade from which an ulcer is an emergency.
    threat_ischaemia_grade: int = Field(default=2, ge=1, le=3)
    # WIfI does not grade the toe-brachial index. An ulcer with one under this is an emergency.
    threat_tbi: float = Field(default=0.4, gt=0, le=0.7)
    active_wifi_stage: int = Field(default=3, ge=2, le=4)
