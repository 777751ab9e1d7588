"""A site's FHIR ValueSets, from files and from a terminology server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import typer
from typer.testing import CliRunner

from footwatch.errors import ConfigurationError
from footwatch.fhir.reader import FactReader
from footwatch.site import load_site
from footwatch_cli.commands.expand import expand
from tests.fhir import concept, condition, fact_of, observation

LOCAL = "urn:example:problems"
URL = "http://example.org/ValueSet/gangrene"
CODES = [{"system": LOCAL, "code": f"g{number}"} for number in range(5)]
LISTED = {"system": LOCAL, "concept": [{"code": "g1"}, {"code": "g2"}]}


def reader(folder, content=None, entry="means: gangrene"):
    if content is not None:
        whole = {"resourceType": "ValueSet"} | content if isinstance(content, dict) else None
        (folder / "set.json").write_text(json.dumps(whole) if whole else content)
    (folder / "site.yaml").write_text(f"value_sets: [{{file: set.json, {entry}}}]")
    return FactReader(load_site(folder / "site.yaml"))


def diagnosis(mapped, code, system=LOCAL):
    return fact_of(condition("I96", 1) | {"code": concept(code, system)}, mapped)


@pytest.mark.parametrize(
    "content",
    [
        {"compose": {"include": [LISTED], "exclude": [LISTED | {"concept": [{"code": "g2"}]}]}},
        {"expansion": {"contains": [CODES[2] | {"abstract": True, "contains": [CODES[1]]}]}},
    ],
)
def test_its_codes_are_added_to_a_concept(tmp_path, content):
    mapped = reader(tmp_path, content, "means: gangrene, side: left, site: toe")
    found = diagnosis(mapped, "g1")
    assert (found.concepts, found.site.label) == ({"gangrene"}, "left toe")
    assert diagnosis(mapped, "g2") is None


def test_a_standard_code_keeps_its_other_meanings(tmp_path):
    system = "http://hl7.org/fhir/sid/icd-10-cm"
    mapped = reader(tmp_path, {"expansion": {"contains": [{"system": system, "code": "E11.69"}]}})
    assert diagnosis(mapped, "E1169", system).concepts >= {"gangrene", "diabetes"}
    assert "gangrene" not in diagnosis(mapped, "E11.9", system).concepts


def test_its_codes_are_added_to_a_measure(tmp_path):
    mapped = reader(tmp_path, {"compose": {"include": [LISTED]}}, "means: wound_depth, unit: mm")
    [found] = fact_of(observation("1-8", 5) | {"code": concept("g1", LOCAL)}, mapped).readings
    assert (found.measure, found.value) == ("wound_depth", 0.5)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "No such file"),
        ("<ValueSet/>", "not a FHIR ValueSet in JSON"),
        ({"resourceType": "CodeSystem"}, "it is a CodeSystem"),
        ({}, "it has no codes"),
        ({"compose": {"include": [{"system": LOCAL, "filter": [{}]}]}}, "footwatch expand"),
        ({"compose": {"include": [{"system": LOCAL}]}}, "footwatch expand"),
        ({"expansion": {"total": 9, "contains": CODES}}, "5 of its 9 codes"),
        ({"expansion": {"contains": [{"code": "g1"}]}}, "lacks a system"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, said):
    with pytest.raises(ConfigurationError, match=rf"set\.json.*{said}"):
        reader(tmp_path, content)


def test_an_unknown_meaning_is_refused(tmp_path):
    with pytest.raises(ConfigurationError, match="'gangreen', which is not a known"):
        reader(tmp_path, {"compose": {"include": [LISTED]}}, "means: gangreen")


@pytest.fixture
def expanded(tmp_path):
    """Runs the command against a server whose expansion is a function of the offset."""

    def run(page, token="secret"):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                _, _, path, query, _ = urlsplit(self.path)
                asked = dict(parse_qsl(query))
                sent = (path, asked["url"], self.headers["Authorization"])
                self.send_response(
                    200 if sent == ("/r4/ValueSet/$expand", URL, "Bearer secret") else 401
                )
                self.end_headers()
                answer = {"resourceType": "ValueSet", "expansion": page(int(asked["offset"]))}
                self.wfile.write(json.dumps(answer).encode())

        app = typer.Typer()
        app.command()(expand)
        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            base = f"http://127.0.0.1:{server.server_port}/r4"
            try:
                arguments = [URL, str(tmp_path / "set.json"), "--server", base]
                return CliRunner().invoke(
                    app, arguments, env={"FOOTWATCH_TERMINOLOGY_TOKEN": token}
                )
            finally:
                server.shutdown()

    return run


@pytest.mark.parametrize(
    "page",
    [
        lambda offset: {"total": 5, "contains": CODES[offset : offset + 2]},
        lambda offset: {"contains": CODES[offset : offset + 2]},
        lambda offset: {"contains": CODES},
    ],
)
def test_an_expansion_is_saved_whole(tmp_path, expanded, page):
    assert "Saved 5 codes" in expanded(page).output
    mapped = reader(tmp_path)
    assert all(diagnosis(mapped, each["code"]).concepts == {"gangrene"} for each in CODES)


@pytest.mark.parametrize(
    ("page", "token", "said"),
    [
        (lambda offset: {"contains": CODES}, "wrong", "answered 401"),
        (lambda offset: {"total": 9, "contains": CODES[offset:]}, "secret", "5 of its 9"),
        (lambda offset: {"total": 9, "contains": CODES}, "secret", "first page again"),
        (lambda offset: {"total": 10**6, "contains": CODES}, "secret", "over 100,000"),
        (lambda offset: None, "secret", "no expansion"),
    ],
)
def test_a_failed_expansion_leaves_the_old_file(tmp_path, expanded, page, token, said):
    (tmp_path / "set.json").write_text("old")
    result = expanded(page, token)
    assert (result.exit_code, said in result.output) == (2, True)
    assert (tmp_path / "set.json").read_text() == "old"
