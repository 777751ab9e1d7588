"""The foot examination form, which becomes FHIR Observations and Conditions."""

from collections.abc import Iterator

import msgspec
from fastapi import Response

from footwatch.report import Json
from footwatch_care.alerts.reports import iso
from footwatch_care.web.access import patient_in_path
from footwatch_care.web.entries import SIDES, new_resource, own_concept, submit
from footwatch_care.web.errors import HttpError
from footwatch_care.web.forms import parse_number
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import patient_url, redirect

_CODED_FIELDS = ("monofilament", "pedal_pulse")
# Each with its UCUM unit.
_NUMERIC_FIELDS = {"abi": "1", "toe_pressure": "mm[Hg]"}
_UCUM = "http://unitsofmeasure.org"

routes = Routes()


@routes.post("/patients/{id}/examination", "clinician")
def save_examination(request: PageRequest) -> Response:
    patient, now = patient_in_path(request), iso(request.app.now())
    resources = [resource for side in SIDES for resource in _foot(request, patient, side, now)]
    if not resources:
        raise HttpError(400, "Nothing was filled in.")
    submit(request.app.peers, patient, msgspec.json.encode(resources))
    request.audit("examination", patient, " ".join(resource["id"] for resource in resources))
    return redirect(patient_url(patient, saved="examination"))


def _foot(request: PageRequest, patient: str, side: str, now: str) -> Iterator[Json]:
    """A resource for each field that was filled in for this foot."""
    values: dict[str, Json] = {
        name: {"valueCodeableConcept": own_concept(answer)}
        for name in _CODED_FIELDS
        if (answer := request.field(f"{side}.{name}"))
    }
    for name, unit in _NUMERIC_FIELDS.items():
        if (number := parse_number(request.field(f"{side}.{name}"))) is not None:
            values[name] = {"valueQuantity": {"value": number, "system": _UCUM, "code": unit}}
    for name, value in values.items():
        observation = {"status": "final", "effectiveDateTime": now, "code": own_concept(name)}
        yield new_resource("Observation", patient, side) | observation | value
    if request.field(f"{side}.deformity"):
        deformity = {"code": own_concept("deformity"), "recordedDate": now}
        yield new_resource("Condition", patient, side) | deformity
