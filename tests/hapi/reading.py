"""Records on HAPI for the tests that read from it, and what `doctor` says."""

import uuid

import httpx2

from tests.fhir import diabetic, observation, ulcer
from tests.gateway.documents import medication, order

_FHIR = {"Content-Type": "application/fhir+json"}
_CATEGORY = "http://terminology.hl7.org/CodeSystem/observation-category"


def new_id():
    return f"r{uuid.uuid4().hex[:12]}"


def save(hapi, *resources):
    for each in resources:
        httpx2.put(
            f"{hapi}/{name_of(each)}", json=each, headers=_FHIR, timeout=60
        ).raise_for_status()


def name_of(resource):
    return f"{resource['resourceType']}/{resource['id']}"


def result(patient, category, *what, id=None, **fields):
    filed = [{"coding": [{"system": _CATEGORY, "code": category}]}]
    return observation(*what, id=id or new_id(), patient=patient, category=filed, **fields)


def fever(patient):
    return result(patient, "vital-signs", "8310-5", 39.2, "Cel")


def with_ulcer(id):
    return [
        *diabetic(id),
        ulcer(2, id=f"{id}-ulcer", patient=id),
        result(id, "laboratory", "4548-4", 9, "%", 60),
    ]


def on_insulin(id):
    return [medication(id=f"{id}-drug"), order(f"{id}-drug", f"{id}-order", id)]


def verdicts(run, verdict):
    """The checks of the source that `doctor` gave this verdict, each with what it said."""
    lines = (line.split(maxsplit=2) for line in run.stdout.splitlines())
    return dict(rest.split(": ", 1) for *start, rest in lines if start == [verdict, "ehr"])
