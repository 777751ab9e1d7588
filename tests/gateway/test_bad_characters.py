"""One bad character in a name or a note costs no resource."""

import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footwatch.site import Hl7Feed
from footwatch_gateway.files.reader import documents
from footwatch_gateway.hl7v2.translation import unpack_hl7
from footwatch_gateway.inbound.kafka_feed import unpack_record
from footwatch_gateway.parsing.unpacking import unpack
from tests.fhir import bundle, observation, patient
from tests.gateway.messages import by_number, message, obr, obx, oru, pid
from tests.gateway.running import exchange

BAD = [rb"\ud800", rb"\uDC00\uD800", rb"\u0000", b"\xed\xa0\x80", b"\xe9", b"\xf0\x9f", b"\x00"]
PAIR = [patient(name=[{"text": "Jos@"}]), observation("4548-4", 8, "%", note=[{"text": "@"}])]
WRAPPINGS = {
    "batch": json.dumps(bundle(PAIR, "batch")),
    "transaction": json.dumps(bundle(PAIR, "transaction")),
    "list": json.dumps(PAIR),
    "lines": "\n".join(map(json.dumps, PAIR)),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_every_entry_is_taken_and_the_sender_is_warned(served, wrapping):
    for count, bad in enumerate(BAD, 1):
        reply = served.post(WRAPPINGS[wrapping].encode().replace(b"@", bad))
        assert reply.status_code == 200 and "U+FFFD" in reply.text
        assert len(served.rows()) == 2 * count
        assert served.held("Patient/p1")["name"][0]["text"].rstrip("\ufffd") == "Jos"
    assert served.values("hba1c") == {"ehr|Patient/p1": [8]}


def test_one_in_a_patients_id_costs_that_entry_since_two_ids_could_become_one(served):
    number = {"identifier": {"system": "urn:mrn", "value": "m@"}}
    spoilt = [patient("m@"), PAIR[1] | {"subject": number}, observation("4548-4", 7, patient="m@")]
    body = json.dumps(bundle([*spoilt, patient()], "batch")).encode().replace(b"@", b"\xfc")
    statuses = [entry["response"]["status"][:3] for entry in served.post(body).json()["entry"]]
    assert statuses == ["400", "400", "400", "200"]


@given(st.text(st.sampled_from('\\u"d80c\ud800\udbff\udc00\x00é😀'), max_size=12))
def test_all_else_in_the_text_is_kept(text):
    sent = json.dumps(patient(note=text))
    meant = json.loads(sent)["note"]
    expected = "".join("\ufffd" if c == "\x00" or "\ud800" <= c <= "\udfff" else c for c in meant)
    assert json.loads(unpack(sent.encode()).entries[0].body)["note"] == expected


@pytest.mark.parametrize("bad", [b"&#xD800;", b"&#0;", b"\xe9", b"\x00"])
def test_xml_keeps_its_resource(bad):
    xml = b'<Patient xmlns="http://hl7.org/fhir"><name><text value="&#233;%b"/></name></Patient>'
    assert json.loads(unpack(xml % bad).entries[0].body)["name"] == [{"text": "é\ufffd"}]


def test_files_and_kafka_envelopes_keep_theirs(tmp_path):
    (tmp_path / "a.json").write_text(WRAPPINGS["lines"].replace("@", r"\ud800"))
    [(_, document)] = documents([tmp_path], Hl7Feed())
    wrapped = {"location": "Patient/p1", "operationType": "update", "resource": PAIR[0]}
    record = unpack_record("", json.dumps(wrapped).replace("@", r"\ud800").encode())
    assert [entry.error for entry in [*document.entries, *record.entries]] == [None] * 3


def test_hl7_keeps_a_message_unless_the_character_is_in_a_number_or_a_code(served):
    named = message("ORU^R01", pid(f5="Jos\xe9\x00"), obr(), obx(), "NTE|1||\xff")
    with closing(served.mllp()) as connection:
        assert exchange(connection, named.encode("latin-1"))[1][1] == "AA"
    assert served.values("hba1c") == {by_number(): [8.1]}
    batch = unpack_hl7((oru(obx(), number="\xe9") + named).encode("latin-1"), Hl7Feed())
    assert [bool(entry.error) for entry in batch.entries] == [True, False, False]
