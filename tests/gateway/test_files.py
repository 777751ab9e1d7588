"""Files as people save them, through `footwatch assess` and `footwatch import`."""

import gzip
import json

import pytest

from footwatch import events
from footwatch_gateway.files.importer import Importer
from footwatch_gateway.parsing.unpacking import unpack
from tests.fhir import bundle, diabetic, observation
from tests.gateway.running import footwatch
from tests.stack import stepped

RESOURCES = [*diabetic(), observation("4548-4", 8.1, "%", 3, id="o1")]
LINES = "\n".join(map(json.dumps, RESOURCES))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", "\ufeff" + json.dumps(bundle(RESOURCES), indent=2).replace("\n", "\r\n")),
        ("a.json", LINES),
        ("A.NDJSON", "\n" + LINES.replace("\n", "\r\n\r\n")),
        ("a.ndjson", LINES.replace("\n", "\r")),
        ("a.jsonl.gz", LINES),
    ],
    ids=["windows", "lines-as-json", "blank-lines", "cr", "gzip"],
)
def test_the_same_result(tmp_path, name, content, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.files.reader._PIECE", 200)
    (tmp_path / name).write_bytes(
        (gzip.compress if name.endswith("gz") else bytes)(content.encode())
    )
    result = footwatch("assess", tmp_path, "--json")
    assert (result.exit_code, json.loads(result.stdout)["inputs"]["hba1c"]["value"]) == (0, 8.1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (LINES.encode("utf-16"), "UTF-8"),
        (b'{"resourceType": "OBSERVATION"}', "write 'Observation'"),
        (gzip.compress(LINES.encode())[:-9], "ended before"),
        ((LINES + "\n{\n").encode(), "line 4"),
        (b"<Patient/>", "namespace"),
    ],
    ids=["empty", "utf-16", "case", "cut-short", "bad-line", "xml"],
)
def test_a_faulty_file_is_named_and_costs_only_itself(tmp_path, content, cause, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.files.reader._PIECE", 200)
    (tmp_path / "bad.json").write_bytes(content)
    (tmp_path / "good.ndjson").write_text(LINES)
    result = footwatch("assess", tmp_path, "--json")
    assert result.exit_code == 1 and "bad.json" in result.stderr and cause in result.stderr
    assert json.loads(result.stdout)["patient"] == "Patient/p1"


def test_an_import_that_is_cut_off_goes_on_within_the_file(served, tmp_path, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.files.reader._PIECE", 600)
    results = [json.dumps(observation("4548-4", 8, "%", id=f"o{n}")) for n in range(20)]
    (file := tmp_path / "export.ndjson").write_text("\n".join(["{", *results]))
    post, calls = Importer._post, iter(range(99))

    def failing_once(*arguments):
        if next(calls) == 3:
            raise ConnectionError("cut off")
        return post(*arguments)

    monkeypatch.setattr(Importer, "_post", failing_once)
    assert served.command("import", file).exit_code == 2
    assert 0 < len(served.rows()) < 20
    resumed = served.command("import", file)
    assert resumed.exit_code == 1 and "line 1" in resumed.stderr
    assert [row.resource for row in served.rows()] == [f"Observation/o{n}" for n in range(20)]
    assert len({row.import_id for row in served.rows()}) == 1


def test_a_live_event_is_published_ahead_of_an_import_that_came_first(tmp_path):
    with stepped(tmp_path, services=["gateway"]) as run:
        gateway, published = run.services["gateway"], []
        run.context.bus.publish = published.extend
        past = [observation("4548-4", 8, "%") for _ in range(1_500)]
        gateway.receive("ehr", [unpack(json.dumps(past).encode())], "history")
        run.send(observation("8310-5", 39, "Cel"))
    assert [message.topic for message in published] == [events.LIVE] + [events.BACKFILL] * 1_500
