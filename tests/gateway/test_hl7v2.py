import base64
import json
import socket
import ssl
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footwatch.chart.facts import Photo
from footwatch.site import Hl7Feed
from footwatch_gateway.files.reader import pieces
from footwatch_gateway.hl7v2.translation import unpack_hl7
from footwatch_gateway.parsing.documents import Refused
from tests.fhir import diabetic, observation, patient
from tests.gateway.certificates import self_signed
from tests.gateway.messages import (
    FEED,
    MRN_SYSTEM,
    at,
    by_number,
    dg1,
    message,
    obr,
    obx,
    oru,
    pid,
    segment,
)
from tests.gateway.running import exchange, footwatch, gateway
from tests.stack import stepped


def send(served, *messages):
    with closing(served.mllp()) as connection:
        return [exchange(connection, text)[1][1] for text in messages]


def merge(old, new, event="A40", days=0):
    return message(f"ADT^{event}", pid(new), f"MRG|{old}^^^GH^MR", days=days)


def with_number(id, number):
    return patient(id, identifier=[{"system": MRN_SYSTEM, "value": number}])


def test_a_result_is_acknowledged_once_archived(served):
    with closing(served.mllp()) as connection:
        header, answer = exchange(connection, oru(obr(), obx()))
    assert served.values("hba1c") == {by_number(): [8.1]}
    assert answer == ["MSA", "AA", "control-1"]
    assert header[2:6] == ["FOOTWATCH", "GH", "LAB", "GH"] and header[8] == "ACK^R01^ACK"


def test_what_cannot_be_stored_gets_no_acknowledgement(served, monkeypatch):
    def full(*_, **__):
        raise OSError("disk full")

    monkeypatch.setattr(served.service.archive, "append", full)
    with closing(served.mllp()) as connection:
        assert exchange(connection, oru(obr(), obx())) is None


def test_faults_are_named_and_cost_only_themselves(served, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.hl7v2.mllp.LARGEST_MESSAGE", 100_000)
    with closing(served.mllp()) as connection:
        answer = exchange(connection, oru(obr(), obx("8867-4^^LN", f14="2024-01-05"), obx()))
        assert answer[1][1] == "AE" and "segment 4 (OBX): OBX-14 '2024-01-05'" in answer[2][8]
        assert exchange(connection, "hello")[1][1] == "AR"
        assert exchange(connection, message("ORU^R01", obx()))[1][1:3] == ["AR", "control-1"]
        assert "hl7v2.encoding" in exchange(connection, oru(obx(value="é")).encode("cp1252"))[1][3]
        assert exchange(connection, oru(obx(value="9" * 300_000)))[1][1:3] == ["AR", "control-1"]
        assert exchange(connection, message("SIU^S12", pid()))[1][1] == "AA"
        enhanced = message("ADT^A08", pid()).replace("2.5.1", "2.5.1|||AL|NE")
        assert exchange(connection, enhanced)[1][1] == "CA"
    assert served.values("hba1c") == {by_number(): [8.1]}


def test_corrections_deletions_and_cancelled_orders(served):
    def standing():
        return served.values("hba1c").get(by_number())

    first = oru(obr(), obx(value=18.1, status="P"), days=0.5)
    send(served, first, oru(obr("A2", 0.9), obx(value=7), days=0.5))
    assert standing() == [18.1, 7]
    send(served, oru(obr(), obx(value=8.1, status="C"), days=0.4), first)
    assert standing() == [8.1, 7]
    send(served, oru(obr(), obx(value="", status="U"), days=0.3))
    assert standing() == [8.1, 7]
    send(served, oru(obr(), obx(value='""', status="D"), days=0.2), first)
    assert standing() == [7]
    send(served, oru(obr("A2", 0.9, f25="X")))
    assert standing() is None


def test_a_correction_can_move_a_result_but_a_reused_order_number_loses_nothing(served):
    send(served, oru(obr(), obx(value=7), days=0.5), oru(obr("B"), obx(value=9), days=0.5))
    send(served, oru(obr("B"), obx(value=10), number="200"))
    assert served.values("hba1c")[by_number("200")] == [10]
    send(served, oru(obr(), obx(value=7, status="C"), number="300"))
    assert served.values("hba1c") == {
        by_number(): [9],
        by_number("200"): [10],
        by_number("300"): [7],
    }


def test_flowsheet_rows_with_no_order_number_are_each_kept(served):
    rows = [obx("8310-5^^LN", 37 + n, "Cel", f14=at(2 - n)) for n in range(2)]
    send(served, oru(rows[0]), oru(rows[1]), oru(rows[1]))
    assert served.values("temperature") == {by_number(): [37, 38]}


def test_value_types(served):
    photo = base64.b64encode(b"a picture").decode()
    send(
        served,
        oru(
            obr(),
            obx("CRP^C-reactive^L^1988-5^^LN", "<^5", "mg/L", kind="SN"),
            obx("4548-4^^LN", "64", "mmol/mol", kind="ST"),
            obx("72166-2^^LN", "8517006^^SCT", "", kind="CWE"),
            obx("8867-4^^LN", "60~120", "/min"),
            obx("72170-4^^LN", f"^IM^JPEG^Base64^{photo}", "", kind="ED", f20="^left heel"),
            obx("REPORT", f"^AP^PDF^Base64^{photo}", "", kind="ED"),
        ),
    )
    chart = served.charts()[by_number()]
    assert (chart.latest("crp").value, chart.latest("crp").bound) == (5, "<")
    assert chart.latest("hba1c").value == pytest.approx(8.0, abs=0.01)
    assert chart.latest("smoking").answer == "former"
    assert [reason for _, reason in chart.set_aside] == ["'60~120' is not one number"]
    [picture] = chart.facts(Photo)
    assert (served.context.blobs.get(picture.url), picture.site.label) == (
        b"a picture",
        "left heel",
    )


def test_diagnoses_procedures_problems_and_their_removal(served):
    visit = segment("PV1", f2="I", f19="V1", f44=at(3))
    amputation = segment("PR1", f1=1, f3="28820^^C4", f5=at(2))
    problem = segment("PRB", f1="AD", f2=at(9), f3="230572002^^SCT", f4="9")
    send(
        served,
        message(
            "ADT^A01",
            pid(f5="O\\T\\Neil^Sam"),
            visit,
            dg1("E11.9", 3),
            dg1("I96", 3),
            amputation,
            days=1,
        ),
        message("PPR^PC1", pid(), problem),
    )
    chart = served.charts()[by_number()]
    assert (chart.person.name, chart.age, chart.sex) == ("Sam O&Neil", 64, "male")
    assert (
        chart.in_scope
        and chart.has("gangrene")
        and chart.has("neuropathy")
        and chart.treatments("amputation")
    )
    send(served, message("ADT^A08", pid(), visit, dg1("I96", 0, f21="D")))
    chart = served.charts()[by_number()]
    assert chart.in_scope and not chart.has("gangrene")


def test_a_record_number_and_a_fhir_id_are_one_patient_whose_death_stands(served):
    served.post([with_number("p1", "100"), with_number("p2", "200")])
    send(
        served,
        message("ADT^A03", pid(f29=at(1), f30="Y"), days=0.5),
        oru(obr(), obx(), number="100"),
    )
    send(served, message("ADT^A08", pid(), days=0.2))
    assert served.values("hba1c") == {"ehr|Patient/p1": [8.1]}
    assert {key: chart.dead for key, chart in served.charts().items()} == {
        "ehr|Patient/p1": True,
        "ehr|Patient/p2": False,
    }
    send(served, message("ADT^A08", pid(f30="N")))
    assert not served.charts()["ehr|Patient/p1"].dead


@pytest.mark.parametrize("with_fhir", [False, True])
def test_a_merge_outlasts_later_messages_until_it_is_undone(served, with_fhir):
    old, new = by_number("100"), by_number("200")
    if with_fhir:
        served.post([with_number("a", "100"), with_number("b", "200")])
        old, new = "ehr|Patient/a", "ehr|Patient/b"
    send(served, oru(obr("A", 2), obx(value=7)), oru(obr("B"), obx(value=8), number="200"))
    send(served, message("ADT^A45", pid("200"), "MRG|100^^^GH^MR||||V9"))
    assert served.values("hba1c") == {old: [7], new: [8]}
    send(served, merge("100", "200", days=0.5), message("ADT^A08", pid("100")))
    assert served.values("hba1c") == {new: [7, 8]}
    send(served, message("ADT^A37", pid("200"), pid("100")))
    assert served.values("hba1c") == {old: [7], new: [8]}


def test_a_merge_told_both_ways_leaves_the_fhir_survivor(served):
    both = [{"system": MRN_SYSTEM, "value": number} for number in ("100", "200")]
    retired = with_number("a", "100") | {
        "link": [{"type": "replaced-by", "other": {"reference": "Patient/z"}}]
    }
    served.post(
        [retired, patient("z", identifier=both), observation("4548-4", 7, "%", patient="a")]
    )
    send(served, merge("100", "200"))
    assert served.values("hba1c") == {"ehr|Patient/z": [7]}


def test_a_service_follows_a_merge_and_its_undoing(tmp_path):
    with stepped(
        tmp_path, {"sources": {"ehr": {"hl7v2": FEED | {"ports": []}}}}, ["gateway", "risk"]
    ) as run:

        def categories(text):
            document = unpack_hl7(text.encode(), run.context.site.source("ehr").hl7v2)
            run.services["gateway"].receive("ehr", [document], None)
            run.settle()
            found = map(run.services["risk"].store.assessment, [by_number("100"), "ehr|Patient/b"])
            return ["retired" if it.retired else it.risk.iwgdf_category == 3 for it in found]

        run.send(*diabetic("b", identifier=[{"system": MRN_SYSTEM, "value": "200"}]))
        assert categories(message("ADT^A04", pid(), dg1("E11.42", 9), dg1("Z86.31", 9))) == [
            True,
            False,
        ]
        assert categories(merge("100", "200", days=0.5)) == ["retired", True]
        assert categories(message("ADT^A37", pid("200"), pid("100"))) == [True, False]


def test_coverage_names_an_authority_whose_patients_cannot_be_joined(served):
    served.post(with_number("p1", "100"))
    send(served, oru(obr(), obx()), oru(obr(), obx()).replace("^GH^", "^OTHER^"))
    assert len(served.values("hba1c")) == 2
    [row] = json.loads(served.command("coverage", "--json").stdout)["unjoined"]
    assert row["system"] == "OTHER"


def test_only_named_senders_may_connect(tmp_path):
    feed = FEED | {"senders": ["192.0.2.0/24"]}
    with gateway(tmp_path, {"sources": {"ehr": {"hl7v2": feed}}}) as served:
        with closing(served.mllp()) as connection:
            assert connection.recv(1) == b""
        assert served.rows() == []


def test_tls_asks_for_the_senders_certificate(tmp_path):
    certificate, key = self_signed(tmp_path)
    tls = {"certificate": certificate.name, "private_key": key.name, "client_ca": certificate.name}
    client = ssl.create_default_context(cafile=certificate)
    with gateway(tmp_path, {"sources": {"ehr": {"hl7v2": FEED | {"tls": tls}}}}) as served:
        with (
            client.wrap_socket(served.mllp(), server_hostname="127.0.0.1") as stranger,
            pytest.raises(OSError),
        ):
            stranger.recv(1)
        client.load_cert_chain(certificate, key)
        with client.wrap_socket(served.mllp(), server_hostname="127.0.0.1") as known:
            assert exchange(known, oru(obr(), obx()))[1][1] == "AA"


def test_frames_may_be_split_or_run_together(served):
    framed = b"".join(b"\x0b" + oru(obr(n), obx(value=n)).encode() + b"\x1c\r\n" for n in (7, 8))
    with closing(served.mllp()) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for index in range(0, len(framed), 7):
            connection.sendall(framed[index : index + 7])
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read().count(b"MSA|AA") == 2
    assert sorted(served.values("hba1c")[by_number()]) == [7, 8]


@pytest.mark.parametrize("line_end", ["\r", "\n", "\r\n"])
def test_assess_reads_a_batch_file_in_any_line_ending(tmp_path, line_end, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.files.reader._PIECE", 100)
    messages = [
        message("ADT^A04", pid(), dg1("E11.9", 400)),
        oru(obr(), obx(value=18), days=0.5),
        oru(obr(), obx(status="C")),
        oru(obr("A2", 0.5), obx(value=12), days=0.2),
        oru(obr("A2", 0.5, f25="X")),
    ]
    text = "\ufeffBHS|^~\\&\r" + "\r".join(messages) + "BTS|5\r"
    (tmp_path / "feed.hl7").write_bytes(text.replace("\r", line_end).encode())
    assert len(list(pieces(tmp_path / "feed.hl7"))) > 2
    result = footwatch("assess", tmp_path, "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["inputs"]["hba1c"]["value"] == 8.1


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 420), st.text('|^~\\&\r"X1-', max_size=3)), max_size=6))
def test_no_damage_to_a_message_crashes_the_reader(damage):
    text = oru(
        segment("PV1", f2="I", f19="1"),
        dg1("I96", 1),
        "MRG|2",
        obr(),
        obx(),
        obx(kind="ED", value="^IM^PNG^Hex^00"),
    )
    for place, marks in damage:
        text = text[:place] + marks + text[place + 1 :]
    try:
        entries = unpack_hl7(text.encode(), Hl7Feed()).entries
    except Refused:
        return
    assert all(entry.error or entry.resource for entry in entries)
