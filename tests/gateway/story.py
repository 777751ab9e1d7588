"""One patient's story, as FHIR and as HL7 v2."""

from tests.fhir import condition, observation, patient
from tests.gateway.messages import MRN_SYSTEM, at, message, obr, obx, oru, pid, segment

PROBLEMS = [("44054006", 3_000), ("230572002", 900), ("860978005", 35)]
RESULTS = [
    ("4548-4", 77, "mmol/mol", 20),
    ("2160-0", 1.4, "mg/dL", 20),
    ("8310-5", 102.2, "[degF]", 0.1),
    ("89260-4", 2.0, "cm2", 33),
    ("89260-4", 1.8, "cm2", 4),
]


def resources():
    listed = {"category": [{"coding": [{"code": "problem-list-item"}]}]}
    return [
        patient(identifier=[{"system": MRN_SYSTEM, "value": "100"}]),
        *(condition(code, days, id=f"c{n}", **listed) for n, (code, days) in enumerate(PROBLEMS)),
        *(observation(*result, id=f"o{n}") for n, result in enumerate(RESULTS)),
    ]


def messages():
    problems = [segment("PRB", f1="AD", f3=f"{c}^^SCT", f16=at(days)) for c, days in PROBLEMS]
    return [
        message("ADT^A04", pid()),
        message("PPR^PC1", pid(), *problems),
        *(
            oru(obr(n, days), obx(f"{code}^^LN", value, unit))
            for n, (code, value, unit, days) in enumerate(RESULTS)
        ),
    ]


def clinical(report):
    """Without the ids of the patient and the resources, which HL7 v2 does not carry."""
    parts = {name: report[name] for name in ("inputs", "risk", "survival", "wounds", "missing")}
    alerts = sorted(
        (alert["kind"], alert["urgency"], alert["summary"]) for alert in report["alerts"]
    )
    return _without_ids(parts) | {"alerts": alerts}


def _without_ids(value):
    if isinstance(value, dict):
        return {name: _without_ids(inside) for name, inside in value.items()}
    if isinstance(value, list):
        return [_without_ids(inside) for inside in value]
    is_id = isinstance(value, str) and value.startswith(("Observation/", "Condition/"))
    return None if is_id else value
