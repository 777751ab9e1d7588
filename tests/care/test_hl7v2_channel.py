"""A team that is told by HL7 v2, at a receiver of the test's own and at HAPI's."""

import json
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from footwatch.errors import ConfigurationError
from footwatch.findings import finding
from footwatch.hl7v2.framing import framed, frames
from footwatch.site import Hl7Feed, Site, load_site
from footwatch.v1.assessment_pb2 import Demographics
from footwatch.v1.common_pb2 import Evidence, PatientKey
from footwatch_care.delivery.hl7v2_messages import patient_number
from footwatch_care.delivery.identity import Identity
from footwatch_care.settings import CareSettings
from footwatch_care.store.deliveries import failed_deliveries
from footwatch_gateway.hl7v2.translation import unpack_hl7
from tests.care.desk import MINUTE, bench
from tests.care.web import Visitor
from tests.fhir import diabetic, fact_of, observation, patient, ulcer
from tests.gateway.certificates import self_signed
from tests.gateway.messages import MRN_SYSTEM
from tests.gateway.running import footwatch
from tests.parts.servers import classpath, eventually, free_port
from tests.stack import live, stepped

SOURCES = {"sources": {"ehr": {"hl7v2": {"authorities": {"GH": MRN_SYSTEM}}}}}
ELSEWHERE = {"system": "urn:other", "value": "7"}
QUOTE = "Gangrene: “black toe | pus & smell ^ ~ \\F\\”\rPID|1||666\x1c\r"
THREAT = finding("limb_threat", QUOTE, [Evidence(resource="Condition/c1", text="Gangrene")])


class Engine(socketserver.ThreadingTCPServer):
    """`answers` gives the segments after MSH of each answer. {id} stands for the control id."""

    daemon_threads = True

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), None)
        self.tls, self.received, self.answers = tls, [], lambda: ["MSA|AA|{id}"]

    def finish_request(self, request, _):
        with self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
            frame, _ = next(frames(connection, 1 << 20, int))
            self.received.append(frame.decode())
            for answer in self.answers():
                text = "MSH|^~\\&|ENGINE\r" + answer.format(id=self.field("MSH", 9)[-1])
                connection.sendall(framed(text.encode()))

    def handle_error(self, *_):
        """The sender has hung up."""

    def field(self, name, index):
        """Of each message so far, from its first such segment."""
        lines = (next(s for s in m.split("\r") if s.startswith(name)) for m in self.received)
        return [line.split("|")[index] for line in lines]


@contextmanager
def listening(tls=None):
    with Engine(tls) as engine:
        threading.Thread(target=engine.serve_forever, args=(0.05,), daemon=True).start()
        yield engine
        engine.shutdown()


@pytest.fixture
def engine():
    with listening() as running:
        yield running


def team(port, **options):
    return {"inside_hospital": True, "hl7v2": {"host": "127.0.0.1", "port": port, **options}}


def desk(folder, engine, **options):
    teams = {"engine": team(engine.server_address[1], **options)}
    return bench(folder, {"teams": teams}, site=SOURCES)


def threatened(care, number="100", patient="p1"):
    person = Demographics(name="José Luis de la O&Ñ", family_name="de la O&Ñ", record_number=number)
    known = [PatientKey(source="ehr", reference=f"Patient?identifier={MRN_SYSTEM}|{number}")]
    care.finds(THREAT, patient=patient, demographics=person, also_known_as=known)


def trouble(care):
    with care.care.database.read() as connection:
        return [row.error for row in failed_deliveries(connection, care.now)]


def test_an_alert_and_its_end_go_under_one_number_and_text_stays_text(tmp_path, engine):
    with desk(tmp_path, engine, receiving_application="ENGINE^1.2.3^ISO") as care:
        threatened(care)
        care.act("resolve", user="Dr|Who", note="Seen\nOBX|9")
        care.finds(retired=True)
        care.wait(MINUTE)
    raised, closed = engine.received
    assert [line[:3] for line in raised.split("\r")] == ["MSH", "PID", "OBR", *["OBX"] * 5, ""]
    assert "\rPID|1||100^^^GH^MR||de la O\\T\\Ñ^José Luis|||U\r" in raised
    assert r"black toe \F\ pus \T\ smell \S\ \R\ \E\F\E\” PID\F\1" in raised
    assert r"Closed by Dr\F\Who: Seen\.br\OBX\F\9\.br\http" in closed
    assert engine.field("MSH", 4) == ["ENGINE^1.2.3^ISO"] * 2
    assert (engine.field("OBR", 25), engine.field("OBX", 8)) == (["F", "C"], ["AA", ""])
    assert len(set(engine.field("OBR", 3))) == 1 and len(set(engine.field("MSH", 9))) == 2


def test_the_end_of_an_alert_names_a_patient_who_is_no_longer_followed(tmp_path, engine):
    with desk(tmp_path, engine, message="MDM") as care:
        threatened(care)
        care.finds(retired=True)
        care.wait(MINUTE)
    assert engine.field("MSH", 8) == ["MDM^T02^MDM_T02", "MDM^T08^MDM_T02"]
    assert engine.field("PID", 3) == ["100^^^GH^MR"] * 2


@pytest.mark.parametrize(
    ("mode", "answers", "shown"),
    [
        (
            "original",
            ["MSA|AE|{id}|No Muñoz\rERR||PID^1^3|204^No Muñoz|E"],
            "(unknown key identifier at PID-3)",
        ),
        ("original", ["MSA|AR|\rERR|MSH^1^12^203&No Muñoz"], "(unsupported version id at MSH-12)"),
        ("original", ["MSA|AA|A-17"], "acknowledge message {id}: MSA-2 has control id A-17"),
        ("original", ["MSA|AA|No Muñoz"], "MSA-2 has something other than a control id"),
        ("original", ["hello"], "MSA-2 has no control id, and MSA-1 is neither AA nor CA"),
        ("original", [], "hung up"),
        ("enhanced", ["MSA|CR|{id}"], "refused it, with CR to message"),
        ("enhanced-application", ["MSA|CA|{id}"], "hung up"),
        ("enhanced-application", ["MSA|CA|{id}", "MSA|AE|{id}"], "refused it, with AE"),
    ],
)
def test_a_refusal_is_shown_and_the_same_message_is_sent_again(
    tmp_path, engine, mode, answers, shown
):
    asked, accepting = {
        "original": (["", ""], ["MSA|AA|{id}"]),
        "enhanced": (["AL", "NE"], ["MSA|CA|{id}"]),
        "enhanced-application": (["AL", "AL"], ["MSA|CA|{id}", "MSA|AA|{id}"]),
    }[mode]
    with desk(tmp_path, engine, acknowledgement=mode) as care:
        engine.answers = lambda: answers
        threatened(care)
        [error] = trouble(care)
        assert shown.format(id=engine.received[0].split("|")[9]) in error and "Muñoz" not in error
        engine.answers = lambda: accepting
        care.wait(MINUTE)
        assert trouble(care) == []
    first, second = engine.received
    assert first == second and first.split("|")[14:16] == asked


def test_a_retry_does_not_undo_a_later_message(tmp_path, engine):
    with desk(tmp_path, engine) as care:
        engine.answers = list
        threatened(care)
        care.wait(MINUTE)
        care.wait(MINUTE)
        care.act("resolve", note="Seen")
        engine.answers = lambda: ["MSA|AA|{id}"]
        engine.received.clear()
        care.wait(MINUTE)
        assert trouble(care) == []
    assert "|closed^" in engine.received[-1]


def test_an_alert_waits_in_sight_for_its_record_number(tmp_path, engine):
    with desk(tmp_path, engine) as care:
        care.finds(THREAT)
        assert trouble(care) == ["its patient has no record number"]
        threatened(care)
        care.wait(MINUTE)
    assert engine.field("PID", 3) == ["100^^^GH^MR"]


@pytest.mark.parametrize(
    ("identifiers", "wanted", "expected"),
    [
        ([(MRN_SYSTEM, "0"), (MRN_SYSTEM, "1"), ("urn:other", "1")], None, "1^^^GH^MR"),
        ([("urn:oid:1.2.3", "1")], None, "1^^^&1.2.3&ISO^MR"),
        ([("https://h.example/?a&b", "1")], None, "1^^^&https://h.example/?a\\T\\b&URI^MR"),
        ([("urn:other", "1"), (MRN_SYSTEM, "A^7")], "GH", "A\\S\\7^^^GH^MR"),
        ([("urn:other", "1"), (MRN_SYSTEM, "7"), (MRN_SYSTEM, "8")], "GH", None),
        ([("urn:other", "1")], "GH", None),
    ],
)
def test_the_number_is_the_one_that_the_engine_knows(identifiers, wanted, expected):
    identity = Identity("ehr", "1", identifiers)
    assert patient_number(identity, {"GH": MRN_SYSTEM}, wanted) == expected


def test_tls_checks_both_ends(tmp_path):
    certificate, key = self_signed(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    files = {"ca_file": certificate, "certificate": certificate, "private_key": key}
    with listening(tls) as engine:
        for number, options in enumerate([{}, {"ca_file": certificate}, files]):
            with desk(tmp_path / str(number), engine, tls=options) as care:
                threatened(care)
                assert (trouble(care) == []) == bool(engine.received) == (options is files)


def test_doctor_connects_to_the_receiver_and_sends_nothing(tmp_path, engine):
    def checked(port):
        site = tmp_path / "site.yaml"
        site.write_text(json.dumps({"care": {"teams": {"engine": team(port)}}}))
        output = footwatch("doctor", "--data", tmp_path / "data", "--site", site).output
        return next(line for line in output.splitlines() if "alert routes" in line)

    with stepped(tmp_path / "data", services=["gateway", "care"]):
        assert checked(engine.server_address[1]).startswith("ok") and not engine.received
        assert "its receiver takes no connection" in checked(free_port())


def test_its_files_lie_beside_the_site_file_and_it_stays_inside_the_hospital(tmp_path):
    receiver = "{host: engine, port: 2575, tls: {ca_file: ca.pem}}"
    path = tmp_path / "site.yaml"
    path.write_text(f"care: {{teams: {{a: {{inside_hospital: true, hl7v2: {receiver}}}}}}}")
    care = load_site(path).section("care", CareSettings)
    assert care.teams["a"].hl7v2.tls.ca_file == tmp_path / "ca.pem"
    for wrong, said in [
        (team(1) | {"inside_hospital": False}, "needs 'inside_hospital: true'"),
        (team(1) | {"digest": True}, "has no digest"),
        (team(1, charset="latin"), "charset must be one of"),
        (team(1, host="mllp://engine"), "host"),
    ]:
        with pytest.raises(ConfigurationError, match=said):
            Site(care={"teams": {"a": wrong}}).section("care", CareSettings)


def test_an_alert_that_comes_back_is_no_evidence(tmp_path, engine):
    for kind in ("ORU", "MDM"):
        with desk(tmp_path / kind, engine, message=kind) as care:
            threatened(care)
    assert unpack_hl7("".join(engine.received).encode(), Hl7Feed()).entries == []
    text = engine.field("OBX", 5)[0].replace("\\.br\\", "\n")
    report = observation("11506-3", None) | {"resourceType": "DiagnosticReport"}
    assert not getattr(fact_of(report | {"conclusion": text}), "statements", ())
    assert not getattr(fact_of(observation("11506-3", text)), "statements", ())
    added = fact_of(report | {"conclusion": f"{text}\nCellulitis of the left foot."})
    assert [statement.quote for statement in added.statements] == ["Cellulitis of the left foot."]


def test_a_stalled_or_dead_receiver_holds_up_no_other_team(tmp_path, engine):
    released = threading.Event()
    with listening() as stalled:
        stalled.answers = lambda: released.wait(120) and ["MSA|AA|{id}"]
        ports = {"a": stalled.server_address[1], "b": free_port(), "c": engine.server_address[1]}
        site = {
            "care": {"teams": {n: team(port, authority="GH") for n, port in ports.items()}}
        } | SOURCES
        with live(tmp_path, site) as client:
            for id in ("p1", "p2", "p3"):
                known = patient(id, identifier=[ELSEWHERE, {"system": MRN_SYSTEM, "value": id}])
                client.send(*diabetic(id)[1:], known, ulcer(1, patient=id))
            eventually(lambda: len(engine.received) == 3 and stalled.received)
            nurse = Visitor(client, "clinician")
            eventually(lambda: "to b: the HL7 v2 receiver did not answer" in nurse.get("/").text)
            released.set()
            eventually(lambda: len(set(stalled.field("MSH", 9))) == 3)
    assert sorted(engine.field("PID", 3)) == [f"p{n}^^^GH^MR" for n in (1, 2, 3)]


@pytest.mark.java
def test_hapis_server_and_validating_parser_accept_what_is_sent(tmp_path):
    port, source = free_port(), Path(__file__).parent / "HapiReceiver.java"
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", classpath("hapi-pom.xml"), source, str(port)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    teams = {
        "oru": team(port),
        "mdm": team(port, message="MDM", acknowledgement="enhanced", charset="8859/1"),
    }
    with subprocess.Popen(java, cwd=tmp_path, **pipes) as hapi:
        assert hapi.stdout.readline() == "ready\n"
        with bench(tmp_path / "data", {"teams": teams}, site=SOURCES) as care:
            threatened(care)
            care.act("resolve", note="Seen")
            assert trouble(care) == []
            threatened(care, "unknown", "p2")
            assert ["unknown key identifier" in error for error in trouble(care)] == [True] * 2
        taken = [line.split("\t") for line in hapi.communicate("")[0].splitlines()]
    person = ["100", "GH", "de la O&Ñ", "José Luis"]
    expected = [[kind, *person, status] for kind in ("MDM_T02", "ORU_R01") for status in "CF"]
    assert sorted(fields[:6] for fields in taken) == expected
    assert all("black toe | pus & smell ^ ~ \\F\\" in fields[6] for fields in taken)
