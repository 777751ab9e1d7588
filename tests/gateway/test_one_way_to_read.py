"""`assess`, training, `import` and a POST read the same file in the same way."""

import json
from contextlib import closing

import pytest

from footwatch import events
from footwatch.site import Site
from footwatch_cli.cohorts import read_events
from footwatch_cli.offline import OfflineRecord
from footwatch_gateway.archive.tables import envelope
from footwatch_gateway.files.reader import documents
from tests.fhir import ago, bundle, condition, diabetic, media, observation
from tests.gateway.running import footwatch, gateway

GANGRENE = condition("372070002", 1, id="gangrene", site="left foot")
BAD = observation("4548-4", 8, "%", id="bad", effectiveDateTime="01/02/2024")
GOOD = [*diabetic(), GANGRENE]
OWN = {"sources": {"ehr": {"base_urls": ["https://own.example/fhir"]}}}
XML = """<Bundle xmlns="http://hl7.org/fhir"><type value="transaction"/>
<entry><resource><Patient><id value="p1"/></Patient></resource></entry>
<entry><request><method value="PATCH"/><url value="Patient/p2"/></request></entry>
</Bundle>"""
NOTIFICATION = {
    "resourceType": "SubscriptionStatus",
    "notificationEvent": [{"focus": {"reference": "Condition/gangrene"}}],
}


def hba1c(value, **meta):
    return observation("4548-4", value, "%", 3, id="o1", meta=meta)


def lines(*resources):
    return "\n".join(map(json.dumps, resources))


def standing(reader, read):
    """The fact of each resource's newest version."""
    newest = {e.resource: (e, body) for e, body in sorted(read, key=lambda pair: pair[0].stamp)}
    facts = {
        name: reader.read(events.Envelope(event.source, name, b""), body)
        for name, (event, body) in newest.items()
    }
    return {name: fact for name, fact in facts.items() if fact}


def read_every_way(tmp_path, name, content):
    """For each way: the facts that stand, and whether the user was told of a problem."""
    (file := tmp_path / name).write_text(content)
    found, site = {}, Site.model_validate(OWN)
    with closing(OfflineRecord(site)) as record:
        read = documents([file], site.source("ehr").hl7v2)
        problems = [text for _, document in read for text in record.add(document)]
        facts = {name: fact for name, (_, fact) in record._newest.items() if fact}
        found["assess"] = facts, bool(problems)
    for way in ("import", "post"):
        with gateway(tmp_path / way, OWN) as served:
            if way == "import":
                told = served.command("import", file).exit_code == 1
            else:
                reply = served.post(file.read_bytes()).text
                told = '"error"' in reply or '"warning"' in reply
            archived = [(envelope(row), row.body) for row in served.rows()]
            found[way] = standing(served.context.reader, archived), told
    said = []
    read = [(e, body) for e, body, _ in read_events(served.context, [file], None, said.append)]
    found["training"] = standing(served.context.reader, read), bool(said)
    return found


AGREED = {
    "transaction": (bundle([*GOOD, media({"data": "AAAA"})], "transaction"), 4, False),
    "bad entry in a batch": (bundle([BAD, *GOOD], "batch"), 3, True),
    "bad entry in a nested transaction": ([bundle([BAD, *GOOD], "transaction")], 3, True),
    "versions out of order": ([hba1c(7, versionId="2"), hba1c(9, versionId="1")], 1, False),
    "write-back": ([*GOOD, observation("4548-4", 8, "%", id="footwatch-1")], 3, False),
    "id-only notification": (bundle([NOTIFICATION], "history"), 0, True),
    "another server": (
        {
            "resourceType": "Bundle",
            "entry": [{"fullUrl": "https://other.example/Condition/c", "resource": GANGRENE}],
        },
        0,
        True,
    ),
}


@pytest.mark.parametrize(("document", "facts", "told"), AGREED.values(), ids=AGREED)
def test_all_four_agree(tmp_path, document, facts, told):
    found = read_every_way(tmp_path, "a.json", json.dumps(document))
    assert found == dict.fromkeys(found, found["assess"])
    assert (len(found["assess"][0]), found["assess"][1]) == (facts, told)


@pytest.mark.parametrize(
    ("name", "content", "kept"),
    [
        ("a.json", json.dumps(bundle([BAD, *GOOD], "transaction")), "Condition/gangrene"),
        ("a.ndjson", lines(bundle([BAD, *GOOD], "transaction")), "Condition/gangrene"),
        ("a.xml", XML, "Patient/p1"),
    ],
    ids=["json", "ndjson", "xml"],
)
def test_a_bad_entry_costs_a_posted_transaction_but_only_itself_in_a_file(
    tmp_path, name, content, kept
):
    found = read_every_way(tmp_path, name, content)
    assert found.pop("post") == ({}, True)
    assert found == dict.fromkeys(found, (found["assess"][0], True))
    assert kept in found["import"][0]


def test_only_an_import_ranks_a_resource_with_no_version_or_time_lowest(tmp_path):
    found = read_every_way(tmp_path, "a.ndjson", lines(hba1c(7, lastUpdated=ago(2)), hba1c(9)))
    values = {way: facts["Observation/o1"].readings[0].value for way, (facts, _) in found.items()}
    assert values == {"assess": 9, "training": 9, "post": 9, "import": 7}


def test_the_commands_keep_an_emergency_that_shares_a_transaction_with_a_bad_entry(
    served, tmp_path
):
    (file := tmp_path / "a.json").write_text(json.dumps(bundle([BAD, *GOOD], "transaction")))
    assessed = footwatch("assess", file, "--json")
    assert "limb_threat" in [alert["kind"] for alert in json.loads(assessed.stdout)["alerts"]]
    imported = served.command("import", file)
    assert served.held("Condition/gangrene") == GANGRENE
    for result in (assessed, imported):
        assert result.exit_code == 1
        assert result.stderr.count("Bundle.entry[0]: Observation/bad") == 1


def test_a_part_of_a_long_file_that_cannot_be_read_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.files.reader._PIECE", 200)
    found = read_every_way(tmp_path, "a.ndjson", "not JSON\n" * 60 + "\n" * 400 + lines(*GOOD))
    del found["post"]  # A request is not read in pieces.
    assert found == dict.fromkeys(found, (found["assess"][0], True))
    assert "Condition/gangrene" in found["assess"][0]
