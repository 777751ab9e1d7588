"""The public samples of FHIR and HL7 v2."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest

from footwatch.site import Hl7Feed
from footwatch_gateway.files.reader import documents, fhir_files
from footwatch_gateway.parsing.admission import Rejected, admit
from tests.fhir import READER, chart_of, condition
from tests.gateway.running import footwatch

pytestmark = pytest.mark.datasets


def samples(folder):
    return Path(os.environ["FOOTWATCH_DATASETS"], folder)


def verdicts(*paths):
    for file, document in documents(paths, Hl7Feed()):
        for entry in document.entries:
            yield file, admit(entry, "ehr", READER, lambda _: f"urn:footwatch:blob:{'0' * 64}")


@pytest.mark.parametrize(
    "folder",
    [
        "hl7v2",
        "fhir/backport-notifications",
        "fhir/cerner-sandbox",
        "fhir/hl7-skin-wound-ig",
        "fhir/mimic-iv-demo",
        "fhir/synthea-bulk",
        "fhir/synthea-bundles",
    ],
)
def test_nothing_is_refused(folder):
    found = Counter(
        v.reason if isinstance(v, Rejected) else "read" for _, v in verdicts(samples(folder))
    )
    assert list(found) == ["read"]


def test_of_the_specifications_examples_only_entries_that_hold_nothing_are_refused():
    found = verdicts(samples("fhir/hl7-r4-examples"))
    assert {(file.stem, v.reason) for file, v in found if isinstance(v, Rejected)} == {
        ("Bundle-bundle-response", "the entry has no resource"),
        ("Bundle-bundle-transaction", "the entry has no resource"),
        ("Bundle-bundle-transaction", "a DELETE must name one resource, as Type/id"),
    }


def test_every_sample_message_gives_a_patient():
    people = {
        file for file, v in verdicts(samples("hl7v2")) if v.entry.resource.startswith("Patient/")
    }
    assert people == set(fhir_files([samples("hl7v2")]))


def test_the_wound_guides_example_gives_the_measurements_that_it_states():
    files = sorted(samples("fhir/hl7-skin-wound-ig").glob("*-example.xml"))
    facts = [verdict.fact for _, verdict in verdicts(*files)]
    chart = chart_of([*filter(None, facts), condition("E11.9", patient="patient-example")])
    stated = {"wound_length": 4, "wound_width": 2, "wound_depth": 0.2, "wound_area": 4}
    [wound] = chart.wounds
    assert {name: wound.series(name)[0].value for name in stated} == stated
    assert wound.series("wound_tissue")[0].answer == "granulation"
    assert wound.site.label == "right heel"


def test_assess_finds_mimics_patients_with_diabetes():
    folder = samples("fhir/mimic-iv-demo")
    files = [folder / f"Mimic{name}.ndjson.gz" for name in ("Patient", "Condition", "Encounter")]
    command = ["assess", *files, "--as-of", "2210-01-01", "--json"]
    reports = footwatch(*command).stdout.splitlines()
    assert len({json.loads(report)["patient"] for report in reports}) == 35
