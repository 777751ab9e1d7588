"""Reasons, reports, documents, orders and appointments in HL7 v2, as a model service holds them."""

import base64
import json

import pytest

from footwatch.chart.facts import Diagnosis, Encounter, Treatment
from footwatch.site import Hl7Feed
from footwatch.store.charts import StoredFacts
from footwatch_gateway.files.intake import FileIntake
from footwatch_gateway.hl7v2.translation import unpack_hl7
from tests.fhir import READER
from tests.gateway.documents import FORMATS, GANGRENE
from tests.gateway.messages import FEED, at, by_number, dg1, message, obx, oru, pid, segment
from tests.stack import stepped

HL7 = Hl7Feed.model_validate(FEED)
PV2 = segment("PV2", f3="I96^Gangrene left foot^I10")
XRAY = segment("OBR", f1=1, f3="A1", f4="73630^XR FOOT 3 VIEWS^C4", f7=at(1), f15="^^^Foot^L")


@pytest.fixture
def send(tmp_path):
    """Sends each message in turn, and gives the patient's facts."""
    with stepped(tmp_path, services=["gateway", "healing"]) as run:

        def sending(*messages):
            for text in messages:
                outcome = run.services["gateway"].intake.accept(
                    "ehr", unpack_hl7(text.encode(), HL7)
                )
                assert outcome.errors == []
            run.settle()
            with run.services["healing"].database.read() as connection:
                return StoredFacts(connection).facts_of([by_number()])[by_number()]

        yield sending


def said(facts):
    return {name for fact in facts for each in fact.statements for name in each.concepts}


def adt(event, *segments, days=0, kind="I", **visit):
    return message(f"ADT^{event}", pid(), segment("PV1", f2=kind, **visit), *segments, days=days)


def line(text, status="F", kind="TX", code="19005-8^Impression^LN"):
    return obx(code, text, "", status, kind)


def mdm(event, *lines, number="D1", parent="", days=0, **fields):
    txa = segment("TXA", f1=1, f2="PN^Progress note", f4=at(2), f12=number, f13=parent, **fields)
    return message(f"MDM^{event}", pid(), txa, *lines, days=days)


def bodies(text, kind):
    entries = unpack_hl7(text.encode(), HL7).entries
    return [json.loads(e.body) for e in entries if e.body and e.resource.startswith(kind)]


@pytest.mark.parametrize("visit", [{"f19": "V1"}, {"f44": at(1)}, {}])
@pytest.mark.parametrize(
    "reason",
    [
        PV2,
        segment("PV2", f3="I96"),
        segment("PV2", f3="^Pain & gangrene of left foot"),
        segment("PV2", f3="gangrene of left foot"),
        obx("8661-1^^LN", "^^^^^^^^gangrene of left foot", "", kind="CWE"),
        obx("CC^Chief Complaint^L", "gangrene of left foot", "", kind="TX"),
    ],
)
def test_a_reason_for_a_visit_is_read_once_and_outlasts_an_update(reason, visit, send):
    facts = send(adt("A04", reason, days=1, **visit), adt("A08", **visit))
    assert len([fact for fact in facts if "gangrene" in said([fact])]) == 1
    stays = [f for f in facts if isinstance(f, Encounter) and f.setting == "inpatient"]
    assert len(stays) == bool(visit)


NUMBERED = {"f19": "V1", "f44": at(1)}


@pytest.mark.parametrize(
    ("admitted", "cancelled"),
    [
        (NUMBERED, NUMBERED),
        (NUMBERED, {"f44": at(1)}),
        (NUMBERED, {}),
        ({"f44": at(1)}, {}),
        ({}, {}),
    ],
)
def test_a_cancelled_admission_takes_its_diagnoses_and_reasons(admitted, cancelled, send):
    earlier = adt("A03", dg1("E11.9", 90), days=80, f19="V0", f44=at(90), f45=at(80))
    before = set(send(earlier))
    admission = adt("A01", PV2, dg1("M86.172", 1), days=1, **admitted)
    assert "gangrene" in said(send(admission))
    assert set(send(adt("A11", PV2, **cancelled))) == before

    intake, standing = FileIntake(READER), {}
    for texts in ([earlier, admission], [adt("A11", **cancelled)]):
        events = intake.accept(unpack_hl7("".join(texts).encode(), HL7)).events
        standing |= {item.entry.resource: item.fact for item, _ in events}
    intake.close()
    assert set(filter(None, standing.values())) == before


@pytest.mark.parametrize("cancelled", [{}, {"f19": "V9"}])
def test_a_cancellation_that_names_no_one_stay_withdraws_none(cancelled, send):
    both = send(adt("A01", PV2, days=2, f19="V1"), adt("A01", days=1, f19="V2"))
    assert set(send(adt("A11", **cancelled))) == set(both)


def test_a_working_diagnosis_is_suspected_until_it_is_final(send):
    def suspected(stage, days):
        codes = [dg1(code, 1, f6=stage) for code in ("E11.9", "M86.172")]
        facts = send(adt("A08", *codes, days=days, f19="V1"))
        return {"diabetes" in f.concepts: f.suspected for f in facts if isinstance(f, Diagnosis)}

    assert suspected("W", 1) == {True: False, False: True}
    assert suspected("F", 0) == {True: False, False: False}


@pytest.mark.parametrize(
    ("status", "held"), [("C^Confirmed", [False]), ("R/O^Rule out", [True]), ("^Ruled out", [])]
)
def test_a_problem_has_its_confirmation_status(status, held, send):
    problem = segment("PRB", f1="AD", f2=at(1), f3="M86.172^^I10", f13=status)
    facts = send(message("PPR^PC1", pid(), problem))
    assert [fact.suspected for fact in facts if isinstance(fact, Diagnosis)] == held


def test_a_report_is_one_text_under_its_order_and_site():
    lines = [line(r"One\.br\two & 3\T\4~five"), line("six"), segment("NTE", f3="seven")]
    [made] = bodies(oru(XRAY, *lines, line("gone", "W")), "DiagnosticReport")
    text = base64.b64decode(made["presentedForm"][0]["data"]).decode()
    assert text == "Impression: One\ntwo & 3&4\nfive\nsix\nseven"
    assert (made["code"]["text"], made["specimen"]) == (
        "XR FOOT 3 VIEWS",
        [{"display": "left Foot"}],
    )


def test_a_report_is_read_whole_and_is_corrected_and_cancelled(send):
    [found] = [f for f in send(oru(XRAY, line("Osteomyelitis."), days=1)) if f.statements]
    assert found.resource.startswith("DiagnosticReport/")
    assert {each.site.side for each in found.statements} == {"left"}
    assert said(send(oru(XRAY, line("Normal.", "C"), days=0.8))) == set()
    assert "gangrene" in said(send(oru(XRAY, line(GANGRENE, "C"), days=0.6)))
    assert said(send(oru(XRAY, line(GANGRENE, "W"), days=0.4))) == set()
    assert said(send(oru(XRAY, line(GANGRENE), days=0.2)))
    assert said(send(oru(XRAY + "|" * 10 + "X"))) == set()


def test_a_panel_of_numbers_makes_no_report():
    comment = segment("NTE", f3="Over 6.5% suggests diabetes.")
    assert bodies(oru(XRAY, obx(), comment), "DiagnosticReport") == []


def test_a_culture_from_a_foot_shows_a_wound(send):
    request = segment("OBR", f1=1, f3="M1", f4="WC^Culture, aerobic^L", f7=at(1), f24="MB")
    grown = obx("ORG^Organism^L", "3092008^Staphylococcus aureus^SCT", "", kind="CWE")
    taken = segment("SPM", f1=1, f4="^Swab", f8="^Heel", f9="^Right")
    found = [each for fact in send(oru(request, grown, taken)) for each in fact.statements]
    assert ("right", True) in {(each.site.side, "wound" in each.concepts) for each in found}


def embedded(kind):
    return base64.b64encode(FORMATS[kind]).decode()


@pytest.mark.parametrize(
    "lines",
    [
        [line("Seen today.", code=""), line(GANGRENE, kind="ST", code="")],
        [line(r"Seen today.\.br\Wet \H\gangrene\N\ of the left great toe.", kind="FT")],
        [line(FORMATS["text/rtf"].decode().replace("\\", "\\E\\"))],
        [line(FORMATS["text/rtf"].decode())],
        [line(f"^TEXT^^A^{GANGRENE}", kind="ED")],
        [line(f"^TEXT^HTML^Base64^{embedded('text/html')}", kind="ED")],
        [line(f"^AP^RTF^Hex^{FORMATS['text/rtf'].hex()}", kind="ED")],
        [
            line(f"^application^pdf^Base64^{part}", kind="ED")
            for part in (embedded("application/pdf")[:50], embedded("application/pdf")[50:])
        ],
    ],
)
def test_a_document_is_read_in_each_form(lines, send):
    [found] = [fact for fact in send(mdm("T02", *lines)) if fact.statements]
    assert "gangrene" in said([found]) and found.time.strftime("%Y%m%d%H%M%S%z") == at(2)


def test_a_document_is_added_to_replaced_and_cancelled(send):
    bone = line("Osteomyelitis of the right heel.")
    facts = send(
        mdm("T02", line(GANGRENE), days=1), mdm("T03", days=0.9), mdm("T06", bone, days=0.8)
    )
    assert {"gangrene", "osteomyelitis"} <= said(facts)
    replaced = said(send(mdm("T10", bone, number="D2", parent="D1", days=0.5)))
    assert "osteomyelitis" in replaced and "gangrene" not in replaced
    assert said(send(mdm("T11", number="D2"))) == set()


@pytest.mark.parametrize(
    ("kind", "segments"),
    [
        ("ORM^O01", [segment("OBR", f4="^XR foot", f31="I96^Gangrene left foot^I10")]),
        ("OMG^O19", [segment("OBR", f4="^XR foot", f13=GANGRENE)]),
        ("OML^O21", [segment("OBR", f4="^CRP"), dg1("I96", 0)]),
        ("RDE^O11", [segment("RXE", f2="^Co-amoxiclav", f27="I96^^I10")]),
        ("ORM^O01", [segment("RXO", f1="^Co-amoxiclav", f20=f"^{GANGRENE}")]),
    ],
)
def test_an_order_gives_its_reason_until_it_is_cancelled(kind, segments, send):
    def control(code, *rest, days):
        return message(kind, pid(), segment("ORC", f1=code, f2="P1"), *rest, days=days)

    facts = send(control("NW", *segments, days=1), control("SC", days=0.5))
    assert "gangrene" in said(facts) and not any(isinstance(f, Diagnosis) for f in facts)
    assert said(send(control("CA", days=0))) == set()


@pytest.mark.parametrize(("kind", "in_hospital"), [("I", True), ("O", False), ("", None)])
def test_a_drug_order_says_where_it_is_given(kind, in_hospital, send):
    drug = segment("PV1", f2=kind), segment("ORC", f1="NW", f2="P1"), segment("RXE", f2="^Insulin")
    [found] = [f for f in send(message("RDE^O11", pid(), *drug)) if isinstance(f, Treatment)]
    assert "insulin" in found.concepts and found.in_hospital is in_hospital


@pytest.mark.parametrize("order", [1, -1], ids=["SCH first", "PID first"])
def test_an_appointment_is_booked_missed_kept_and_cancelled(order, send):
    def answers(event, days, status=""):
        sch = segment("SCH", f2="F1", f8="^Podiatry", f11=f"^^^{at(3)}", f25=status)
        facts = send(message(f"SIU^{event}", *[sch, pid()][::order], days=days))
        return [r.answer for fact in facts for r in getattr(fact, "readings", ())]

    assert answers("S12", 9) == []
    assert answers("S26", 2) == ["missed"]
    assert answers("S14", 1, "Complete") == ["kept"]
    assert answers("S15", 0) == []


def test_a_blocked_slot_is_about_nobody():
    assert unpack_hl7(message("SIU^S23", segment("SCH", f2="F1")).encode(), HL7).entries == []
