"""Whatever is in any field, the resource is refused with a reason or the patient is assessed."""

import copy
import csv
import io
import json
import os
import random
from contextlib import closing
from urllib.parse import quote

import pytest

from footwatch.chart.chart import Moment
from footwatch.fhir.extensions import RED_FLAG_EXTENSION
from footwatch.site import Site
from footwatch_care.patient_ids import path_id
from footwatch_cli.demo.cases import set_cases
from footwatch_cli.offline import OfflineRecord
from footwatch_gateway.parsing.documents import Refused
from footwatch_gateway.parsing.unpacking import unpack
from tests.care.web import Visitor
from tests.fhir import NOW, ago, bundle, diabetic, media
from tests.parts.servers import eventually
from tests.stack import live

ROUNDS = int(os.environ.get("FOOTWATCH_TEST_FUZZ_ROUNDS", 120))
VALUES = [
    *(
        None,
        True,
        0,
        -1,
        1e-320,
        1e308,
        10**30,
        0.5,
        40,
        "",
        " ",
        "\x00",
        "\ud800",
        "é" * 3_000,
        "x",
    ),
    *([], [None], [[]], {}, [{}], {"reference": "#"}, {"text": "left heel"}, {"value": "<0"}),
    *("0001-01-01", "1850-01-01", "2999-12-31T23:59:59-23:59", "9999", "2024-02-30", "2024"),
    *(ago(0), ago(-0.5), ago(400), "NaN", "1e999", "Patient/", "urn:uuid:", "Patient?identifier="),
]


def places(node):
    for key in range(len(node)) if isinstance(node, list) else list(node):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutated(rng, record):
    record = copy.deepcopy(record)
    everywhere = [place for resource in record for place in places(resource)]
    for _ in range(rng.choice([1, 3, 10, 30])):
        (node, key), (other, other_key) = rng.choice(everywhere), rng.choice(everywhere)
        borrowed = other[other_key]
        node[key] = copy.deepcopy(rng.choice([*VALUES, *[borrowed] * 10]))
    return record


def damaged_bundles():
    rng, cases = random.Random(1), set_cases(NOW, lambda *_: b"")
    records = [[it for it in case.resources if it["resourceType"] != "Media"] for case in cases]
    for number in range(ROUNDS):
        text = json.dumps(bundle(mutated(rng, rng.choice(records))))
        yield text.replace("demo-", f"{number}-").encode()


def test_no_damage_to_a_record_crashes_a_reader_or_a_model():
    refused = 0
    with closing(OfflineRecord(site := Site(healing={"show_simulated": True}))) as offline:
        for content in damaged_bundles():
            try:
                refused += len(offline.add(unpack(content)))
            except Refused:
                refused += 1
        reports = list(offline.reports(Moment.live(NOW, site)))
    assert refused and len(reports) > ROUNDS / 2
    assert "NaN" not in json.dumps([(r["risk"], r["survival"], r["wounds"]) for r in reports])


@pytest.mark.postgres
def test_nor_does_it_stop_a_service_or_break_a_page(tmp_path, postgres):
    long_number = [{"value": random.Random(1).randbytes(4_000).hex()}]
    flag = [{"url": RED_FLAG_EXTENSION, "valueString": "pain since 2024-02-31"}]
    from_home = media({"url": "Binary/1"}, operator={"reference": "Patient/p1"}, extension=flag)
    with live(tmp_path, database_url=postgres) as client:
        for content in damaged_bundles():
            assert client.ehr.post("/fhir", content=content).status_code in (200, 400)
        client.send(*diabetic(identifier=long_number), from_home)
        eventually(lambda: len(client.patient()["models"]) == 4 and client.patient()["alerts"])
        nurse = Visitor(client, "clinician")
        assert "2024-02-31" in nurse.get("/?kind=photo_review").text
        everyone = csv.DictReader(io.StringIO(nurse.get("/lists/everyone.csv").text))
        ids = [path_id(row["patient"]) for row in everyone][: ROUNDS // 3]
        pages = (f"/patients/{quote(id)}{page}" for id in ids for page in ("", "/referral"))
        for path in ("/clinic", "/clinic/ulcers", "/clinic/ulcers.csv", "/worklist.csv", *pages):
            assert nurse.get(path).status_code == 200, path
        assert ids and not any(it.dead_letters.count() for it in client.services.values())
