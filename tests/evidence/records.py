"""Records in FHIR or HL7 v2, and what the models say of them."""

import itertools
import json

from footwatch.site import Hl7Feed, Site
from footwatch_gateway.hl7v2.translation import unpack_hl7
from footwatch_survival.model import SurvivalModel
from tests.fhir import ago, assess, condition, diabetic, observation

SURVIVAL = SurvivalModel(Site())
LISTED = [{"coding": [{"code": "problem-list-item"}]}]
BILLED = [{"coding": [{"code": "encounter-diagnosis"}]}]
_ids = itertools.count()


def billed(code, /, days, **fields):
    return condition(code, None, recordedDate=ago(days), category=BILLED, **fields)


def fever(days=0.01):
    return observation("8310-5", 39.3, "Cel", days)


def resource(kind, **fields):
    known = {"resourceType": kind, "id": f"r{next(_ids)}", "subject": {"reference": "Patient/p1"}}
    return known | fields


def report(text, days=0, title="Report", **fields):
    known = {"status": "final", "code": {"text": title}, "effectiveDateTime": ago(days)}
    return resource("DiagnosticReport", conclusion=text, **known | fields)


def visit(kind, days, until=None, **fields):
    period = {"start": ago(days)} | ({} if until is None else {"end": ago(until)})
    status = "in-progress" if until is None else "finished"
    return resource("Encounter", status=status, period=period, **{"class": {"code": kind}} | fields)


def drug(name, days, kind="MedicationRequest", **fields):
    known = {"medicationCodeableConcept": {"text": name}, "authoredOn": ago(days)}
    return resource(kind, status="active", **known | fields)


def found(*resources):
    """The kind, urgency and foot of each of the survival service's findings."""
    findings = assess(SURVIVAL, [*diabetic(), *resources]).findings
    return sorted((each.kind, each.urgency, each.foot) for each in findings)


def from_v2(*messages):
    """The resources that these messages leave, in the order sent. None may be faulty."""
    entries = unpack_hl7("".join(messages).encode(), Hl7Feed()).entries
    assert [entry.error for entry in entries if entry.error] == []
    return list({e.resource: json.loads(e.body) for e in entries if e.body}.values())


def emergencies(assessment):
    """The feet that have one."""
    return sorted(found.foot for found in assessment.findings if found.kind == "limb_threat")


def threatened(*resources):
    return emergencies(assess(SURVIVAL, [*diabetic(), *resources]))


def reasons(assessment):
    return " ".join(item.reason for item in assessment.set_aside)
