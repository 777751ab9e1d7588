"""Tries write-back's requests on a test patient, with resources that say nothing of them."""

import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec

from footwatch.errors import ConfigurationError
from footwatch.fhir.references import literal
from footwatch.runtime.maintenance.checks import Caution, Check
from footwatch_gateway.ehr.client import REFUSALS, Ehr, EhrRefused
from footwatch_gateway.parsing.unpacking import OUR_TAG

_VOID = "entered-in-error"
_TEST = {"text": "Footwatch connection test"}
_VERIFICATION = "http://terminology.hl7.org/CodeSystem/condition-ver-status"


def write_checks(ehr: Ehr, patient: str) -> Iterator[Check]:
    taken = ehr.server.write_types
    for kind, fields in _samples({"reference": patient}).items():
        if taken is None or kind in taken:
            yield Check(f"write {kind}", partial(_try, ehr, kind, fields))
    if taken is not None and not {"Flag", "Task"} & set(taken):
        yield Check("write alerts", _no_alerts)


def _samples(patient: dict[str, str]) -> dict[str, dict[str, Any]]:
    about = {"status": _VOID, "code": _TEST, "subject": patient}
    void = {"coding": [{"system": _VERIFICATION, "code": _VOID}]}
    return {
        "Flag": about,
        "Task": {"status": _VOID, "intent": "order", "code": _TEST, "for": patient},
        "RiskAssessment": about,
        "Observation": about | {"effectiveDateTime": datetime.now(UTC).isoformat()},
        "Condition": {"verificationStatus": void, "code": _TEST, "subject": patient},
    }


def _no_alerts() -> str:
    raise Caution("`write_types` has no Flag or Task; send alerts by HL7 v2 or CDS Hooks instead")


def _try(ehr: Ehr, kind: str, fields: dict[str, Any]) -> str:
    tag = dict(zip(("system", "code"), OUR_TAG, strict=True))
    resource = {"resourceType": kind, "meta": {"tag": [tag]}} | fields
    by_post = ehr.server.write_by == "post"
    try:
        name = _post(ehr, resource) if by_post else _transact(ehr, resource)
    except REFUSALS as error:
        status = error.status if isinstance(error, EhrRefused) else None
        remedy = f"ask the EHR's team what a new {kind} needs, or leave it out of `write_types`"
        if status == 403 or isinstance(error, PermissionError):
            remedy = f"ask the EHR's team for system/{kind}.write, and add it to `scope`"
        elif status and not by_post:
            remedy = "if the server takes no transactions or no ids of ours, set `write_by: post`"
        raise ConfigurationError(f"{error}; {remedy}") from error
    try:
        ehr.patiently("DELETE", name)
    except REFUSALS:
        return f"accepted; {name} stays, marked as entered in error"
    return "accepted, and deleted again"


def _post(ehr: Ehr, resource: dict[str, Any]) -> str:
    kind = resource["resourceType"]
    reply = ehr.patiently("POST", kind, msgspec.json.encode(resource))
    name = literal(reply.headers.get("location", "")) or ""
    if not name.startswith(f"{kind}/"):
        raise EhrRefused("the server took it, and gave no Location")
    return name


def _transact(ehr: Ehr, resource: dict[str, Any]) -> str:
    id = f"footwatch-test-{uuid.uuid4().hex}"
    name = f"{resource['resourceType']}/{id}"
    entry = {"resource": resource | {"id": id}, "request": {"method": "PUT", "url": name}}
    bundle = {"resourceType": "Bundle", "type": "transaction", "entry": [entry]}
    ehr.transact(msgspec.json.encode(bundle))
    return name
