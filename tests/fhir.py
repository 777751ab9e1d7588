"""Small FHIR resources for tests, dated in days before NOW."""

import itertools
import json
from datetime import UTC, datetime, timedelta

from footwatch.assessor import Assessor
from footwatch.chart.chart import Chart, Moment
from footwatch.chart.memory import records_of
from footwatch.events import Envelope
from footwatch.fhir.reader import FactReader
from footwatch.site import Site

LOINC = "http://loinc.org"
SNOMED = "http://snomed.info/sct"
ICD10 = "http://hl7.org/fhir/sid/icd-10-cm"
OWN = "urn:footwatch:code"

NOW = datetime.now(UTC).replace(microsecond=0)
_ids = itertools.count(1)


def ago(days):
    return (NOW - timedelta(days=days)).isoformat()


def concept(code, system=None):
    """The system is told from the code's look, unless it is given."""
    if system is None:
        if code.isdigit():
            system = SNOMED
        else:
            system = LOINC if code[0].isdigit() else ICD10 if code[0].isupper() else OWN
    return {"coding": [{"system": system, "code": code}]}


def _resource(kind, id, patient, fields):
    id = id or f"{kind.lower()}-{next(_ids)}"
    body = {"resourceType": kind, "id": id, "subject": {"reference": f"Patient/{patient}"}}
    return {name: value for name, value in (body | fields).items() if value is not None}


def patient(id="p1", age=64, gender="male", **fields):
    born = f"{NOW.year - age}-01-01"
    return {"resourceType": "Patient", "id": id, "gender": gender, "birthDate": born} | fields


def condition(code, /, days=None, *, id=None, patient="p1", site=None, status="active", **fields):
    known = {
        "code": concept(code),
        "clinicalStatus": {"coding": [{"code": status}]},
        "onsetDateTime": None if days is None else ago(days),
        "bodySite": site and [{"text": site}],
    }
    return _resource("Condition", id, patient, known | fields)


def diabetic(id="p1", **fields):
    return [patient(id, **fields), condition("44054006", 3650, id=f"{id}-diabetes", patient=id)]


def ulcer(days, site="left heel", **fields):
    return condition("371087003", days, site=site, **fields)


def observation(
    code, value, /, unit=None, days=0, *, id=None, patient="p1", site=None, wound=None, **fields
):
    """A number with its unit, or an answer as text."""
    known = {
        "status": "final",
        "code": concept(code),
        "effectiveDateTime": None if days is None else ago(days),
        "bodySite": site and {"text": site},
        "focus": wound and [{"reference": f"Condition/{wound}"}],
    }
    if isinstance(value, str):
        known["valueString"] = value
    elif value is not None:
        known["valueQuantity"] = {"value": value} | ({"unit": unit} if unit else {})
    return _resource("Observation", id, patient, known | fields)


def area(cm2, days, **fields):
    return observation("89260-4", cm2, "cm2", days, **fields)


def screening(patient="p1", days=0):
    """Sensation and pulses of both feet, all normal."""
    return [
        observation(code, answer, None, days, patient=patient, site=f"{side} foot")
        for side in ("left", "right")
        for code, answer in (("134388005", "felt"), ("pedal_pulse", "present"))
    ]


def procedure(code, days, *, id=None, patient="p1", site=None, **fields):
    known = {
        "status": "completed",
        "code": concept(code),
        "performedDateTime": ago(days),
        "bodySite": site and [{"text": site}],
    }
    return _resource("Procedure", id, patient, known | fields)


def media(content, days=0, *, id=None, patient="p1", site=None, **fields):
    known = {
        "status": "completed",
        "createdDateTime": ago(days),
        "bodySite": site and {"text": site},
        "content": {"contentType": "image/jpeg"} | content,
    }
    return _resource("Media", id, patient, known | fields)


def bundle(resources, kind="collection"):
    return {"resourceType": "Bundle", "type": kind, "entry": [{"resource": r} for r in resources]}


READER = FactReader(Site())


def fact_of(resource, reader=READER, **envelope):
    event = Envelope("ehr", f"{resource['resourceType']}/{resource['id']}", b"", **envelope)
    return reader.read(event, json.dumps(resource).encode())


def record_of(resources, reader=READER):
    """Takes resources, or facts already read."""
    facts = (fact_of(r, reader) if isinstance(r, dict) else r for r in resources)
    (record,) = records_of(filter(None, facts))
    return record


def chart_of(resources, reader=READER):
    moment = Moment.live(NOW, reader.site)
    return Chart(record_of(resources, reader), moment, reader.site, reader.terms)


def assess(model, resources, reader=READER):
    """The model's assessment of the one patient in these resources."""
    assessor = Assessor(model, reader)
    chart = assessor.chart(record_of(resources, reader), Moment.live(NOW, reader.site))
    (assessment,) = assessor.assess([chart]).values()
    return assessment
