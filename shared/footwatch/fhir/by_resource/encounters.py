"""An Encounter: a visit or a stay."""

from typing import Any

from footwatch.chart import facts
from footwatch.events import Envelope
from footwatch.fhir import resources as fhir
from footwatch.fhir.by_resource.common import VOID, Fields, ReadContext, authors

_SETTINGS = {"IMP": "inpatient", "ACUTE": "inpatient", "NONAC": "inpatient", "EMER": "emergency"}


def read_encounter(
    context: ReadContext, encounter: fhir.Encounter, event: Envelope
) -> facts.Encounter | None:
    if encounter.status in VOID or encounter.status == "planned":
        return None
    end = context.optional_time(encounter.period.end) if encounter.period else None
    setting: Any = _SETTINGS.get(str(encounter.kind.code) if encounter.kind else "", "other")
    places = [encounter.service_provider, *(stay.location for stay in encounter.location)]
    about: Fields = context.common_fields(encounter, event, encounter.period) | {
        "authors": authors(*places)
    }
    return facts.Encounter(
        **about, setting=setting, end=end, finished=encounter.status == "finished"
    )
