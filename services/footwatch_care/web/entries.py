"""What people put into the record. It goes in through the gateway as FHIR, like the EHR's own."""

import uuid

import msgspec
from fastapi import Response

from footwatch.keys import to_key
from footwatch.report import Json
from footwatch.terminology.catalogue import OWN_SYSTEM
from footwatch.v1.gateway_pb2 import SubmitRequest
from footwatch.v1.gateway_pb2_grpc import GatewayServiceStub
from footwatch_care.delivery.notices import iso
from footwatch_care.web.pages import Pages, Problem, Visit, number, patient_url, redirect

SIDES = ("left", "right")
PHOTO_SECONDS = 20
_ANSWERED = ("monofilament", "pedal_pulse")
_MEASURED = {"abi": "1", "toe_pressure": "mm[Hg]"}
_UCUM = "http://unitsofmeasure.org"


def submit(pages: Pages, patient: str, fhir: bytes) -> None:
    request = SubmitRequest(source=to_key(patient).source, fhir_json=fhir)
    pages.context.peers.call(
        "gateway", lambda c: GatewayServiceStub(c).Submit, request, PHOTO_SECONDS
    )


def new_resource(kind: str, patient: str, side: str) -> Json:
    site = {"text": f"{side} foot" if side in SIDES else "foot"}
    return {
        "resourceType": kind,
        "id": f"footwatch-{uuid.uuid4().hex}",
        "subject": {"reference": to_key(patient).reference},
        "bodySite": [site] if kind == "Condition" else site,
    }


def add_examination(pages: Pages) -> None:
    @pages.route("POST", "/patients/{id}/examination", "clinician")
    def examination(visit: Visit) -> Response:
        patient, now = pages.patient(visit), iso(pages.manager.clock())
        found: list[Json] = []
        for side in SIDES:
            values: dict[str, Json] = {
                name: {"valueCodeableConcept": _own(answer)}
                for name in _ANSWERED
                if (answer := visit.field(f"{side}.{name}"))
            }
            for name, unit in _MEASURED.items():
                if (given := number(visit.field(f"{side}.{name}"))) is not None:
                    values[name] = {
                        "valueQuantity": {"value": given, "system": _UCUM, "code": unit}
                    }
            about = {"status": "final", "effectiveDateTime": now}
            for name, value in values.items():
                found.append(
                    new_resource("Observation", patient, side)
                    | about
                    | {"code": _own(name)}
                    | value
                )
            if visit.field(f"{side}.deformity"):
                deformity = {"code": _own("deformity"), "recordedDate": now}
                found.append(new_resource("Condition", patient, side) | deformity)
        if not found:
            raise Problem(400, "Nothing was filled in.")
        submit(pages, patient, msgspec.json.encode(found))
        pages.audit(visit, "examination", patient, " ".join(it["id"] for it in found))
        return redirect(patient_url(patient, saved="examination"))


def _own(code: str) -> Json:
    return {"coding": [{"system": OWN_SYSTEM, "code": code}]}
