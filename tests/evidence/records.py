"""Records in FHIR or HL7 v2, and what the models say of them."""

import json

from footwatch.site import Hl7Feed, Site
from footwatch_gateway.hl7v2.translation import unpack_hl7
from footwatch_survival.model import SurvivalModel
from tests.fhir import ago, assess, condition, diabetic, observation

SURVIVAL = SurvivalModel(Site())
LISTED = [{"coding": [{"code": "problem-list-item"}]}]
BILLED = [{"coding": [{"code": "encounter-diagnosis"}]}]


def billed(code, days, **fields):
    return condition(code, None, recordedDate=ago(days), category=BILLED, **fields)


def fever(days=0.01):
    return observation("8310-5", 39.3, "Cel", days)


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
