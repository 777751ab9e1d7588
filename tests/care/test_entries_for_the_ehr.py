"""What the EHR is sent of an entry."""

from footwatch_care.ehr.entries import written_entry
from footwatch_care.store.entries import Entry, Version


def entry(name, *resources, action="entered"):
    same = dict.fromkeys(("patient", "kind", "title", "subject", "about", "user"), "")
    return Entry(
        [
            Version(
                entry=name,
                number=1,
                action=action,
                at=0,
                typed={},
                lines=[],
                resources=list(resources),
                **same,
            )
        ]
    )


WOUND = {"resourceType": "Condition", "id": "footwatch-w", "clinicalStatus": {"text": "active"}}


def test_it_refers_only_to_what_the_ehr_has_or_is_sent_with_it():
    named = [
        "Condition/theirs",
        "Condition/footwatch-w",
        "Condition/hl7v2-1",
        "Condition/footwatch-x",
    ]
    visit = {
        "resourceType": "Observation",
        "id": "footwatch-v",
        "subject": {"reference": "Patient?identifier=mrn|1"},
        "focus": [{"reference": name} for name in named],
        "derivedFrom": [{"reference": "Media/footwatch-m"}],
        "extension": [{"url": "urn:x", "valueReference": {"reference": "Media/footwatch-m"}}],
    }
    sent, wound = written_entry("v", [entry("v", visit), entry("w", WOUND)], "Patient/1")
    assert sent["focus"] == [{"reference": name} for name in named[:2]]
    assert not sent.keys() & {"derivedFrom", "extension"}
    assert sent["subject"] == wound["subject"] == {"reference": "Patient/1"}


def test_a_withdrawn_condition_is_in_error_and_has_no_clinical_status():
    (sent,) = written_entry("w", [entry("w", WOUND, action="withdrawn")], "Patient/1")
    assert sent["verificationStatus"]["coding"][0]["code"] == "entered-in-error"
    assert "clinicalStatus" not in sent
