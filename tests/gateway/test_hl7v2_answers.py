"""Character sets, escapes, enhanced acknowledgements and batches."""

import json

import pytest

from footwatch.site import Hl7Feed
from footwatch_gateway.hl7v2.receiving import receive
from footwatch_gateway.hl7v2.translation import unpack_hl7
from tests.gateway.messages import FEED, asking, by_number, dg1, message, obr, obx, oru, pid
from tests.gateway.running import answers, footwatch, gateway
from tests.parts.servers import eventually
from tests.stack import live

FAULTY = obx("8867-4^^LN", f14="yesterday")
NAMES = {
    ("8859/1", "latin-1"): "MUÑOZ",
    ("8859/1", "cp1252"): "O\u2019NEIL",
    ("ISO-8859-2", "iso8859-2"): "WAŁĘSA",
    ("8859/3", "iso8859-3"): "ĦABIB",
    ("8859/4", "iso8859-4"): "BĒRZIŅŠ",
    ("8859/5", "iso8859-5"): "Иванов",
    ("8859/6", "iso8859-6"): "حداد",
    ("8859/7", "iso8859-7"): "Παππάς",
    ("8859/8", "iso8859-8"): "כהן",
    ("8859/9", "iso8859-9"): "ŞAHİN",
    ("8859/15", "iso8859-15"): "LEBŒUF",
    ("ISO IR14", "shift_jis"): "ﾔﾏﾀﾞ",
    # In each of the next four, half of a character is the byte of a delimiter.
    ("~ISO IR87", "iso2022_jp"): "日本",
    ("ISO IR6~ISO IR87~ISO IR159", "iso2022_jp_1"): "鷗日",
    ("BIG-5", "big5"): "許會",
    ("GB 18030-2000", "gb18030"): "億淺",
    ("KS X 1001", "euc_kr"): "김",
    ("ASCII", "utf-8"): "MUÑOZ",
    ("CNS 11643-1992", "ascii"): "LIN",
    ("UNICODE UTF-8", "utf-8"): "MUÑOZ",
    ("UNICODE UTF-16", "utf-16-be"): "MUÑOZ",
    ("UNICODE", "utf-16-le"): "MUÑOZ",
    ("UNICODE UTF-32", "utf-32-le"): "MUÑOZ",
}


def family_names(entries):
    people = [json.loads(entry.body) for entry in entries if entry.resource.startswith("Patient/")]
    return [person["name"][0]["family"] for person in people]


def codes(frames):
    lines = [line for frame in frames for line in frame.decode().split("\r")]
    return [line.split("|")[1] for line in lines if line.startswith("MSA")]


@pytest.mark.parametrize(("charset", "codec"), NAMES)
def test_a_message_is_read_and_answered_in_the_character_set_that_it_names(charset, codec):
    name, archived = NAMES[charset, codec], []
    text = asking(message("ADT^A08", pid(f5=name)), charset=charset).replace("LAB", name)
    [answer] = receive(text.encode(codec), Hl7Feed(), lambda d: archived.extend(d.entries) or [])
    header = answer.decode(codec).split("\r")[0].split("|")
    assert (family_names(archived), header[4], header[17]) == ([name], name, charset)


def test_each_message_of_a_file_has_its_own_character_set_unless_the_file_is_marked():
    def named(name, charset=""):
        return asking(message("ADT^A08", pid(f5=name)), charset=charset)

    mixed = named("Иванов", "8859/5").encode("iso8859-5") + named("MUÑOZ").encode("latin-1")
    mixed += named("ŞAHİN", "UNICODE UTF-8").encode()
    read = unpack_hl7(mixed, Hl7Feed(encoding="latin-1"))
    assert family_names(read.entries) == ["Иванов", "MUÑOZ", "ŞAHİN"]
    for codec in ("utf-8-sig", "utf-16", "utf-32"):
        saved = (named("MUÑOZ", "8859/1") * 2).encode(codec)
        assert family_names(unpack_hl7(saved, Hl7Feed()).entries) == ["MUÑOZ"] * 2


@pytest.mark.parametrize(
    ("charset", "written", "meant"),
    [
        ("8859/1", r"MU\XD1\OZ", "MUÑOZ"),
        ("", r"MU\XC391\OZ", "MUÑOZ"),
        ("", r"MU\XC3\\X91\OZ", "MUÑOZ"),
        ("", r"MU\XD1\OZ", "MUÑOZ"),
        ("8859/5", r"\XB8\van", "Иvan"),
        ("", r"A\X7C\B\X0D00\C\E\X41\E\ ", "A|B  C\\X41\\"),
        ("", "\\X" + "41" * 60 + "\\", "A" * 60),
    ],
)
def test_hex_escapes(charset, written, meant):
    text = asking(message("ADT^A08", pid(f5=written)), charset=charset)
    assert family_names(unpack_hl7(text.encode(), Hl7Feed()).entries) == [meant]


def test_a_latin_1_fever_alerts_by_mllp_by_http_and_from_a_file(tmp_path):
    def fever(number):
        who = pid(number, f5="MUÑOZ^JOSÉ")
        segments = [who, dg1("E11.621", 1), dg1("L97.419", 1), obx("8310-5^^LN", 39.2, "°C")]
        return asking(message("ADT^A08", *segments), charset="8859/1").encode("latin-1")

    with live(tmp_path / "data", {"sources": {"ehr": {"hl7v2": FEED}}}) as client:
        [listener] = client.services["gateway"].listeners
        assert codes(answers(listener.server_address, fever("100"))) == ["AA"]
        client.ehr.post("/hl7v2", content=fever("200")).raise_for_status()
        eventually(lambda: len(client.alerts("limb_threat")) == 2)
    (tmp_path / "fever.hl7").write_bytes(fever("300"))
    report = footwatch("assess", tmp_path / "fever.hl7", "--json").output
    assert "limb_threat" in report and "JOSÉ MUÑOZ" in json.dumps(
        json.loads(report), ensure_ascii=False
    )


@pytest.mark.parametrize(
    ("accept", "application", "expected", "if_always"),
    [
        ("", "", "AA, AE, AR", "A"),
        ("USA", "", "AA, AE, AR", "A"),
        ("AL", "", "CA, CE, CR", "C"),
        ("AL", "NE", "CA, CE, CR", "C"),
        ("AL", "AL", "CA AA, CA AE, CR", "C"),
        ("AL", "ER", "CA, CA AE, CR", "C"),
        ("AL", "SU", "CA AA, CE, CR", "C"),
        ("SU", "NE", "CA, , ", "C"),
        ("ER", "NE", ", CE, CR", "A"),
        ("ER", "AL", "AA, AE, CR", "A"),
        ("NE", "AL", "AA, AE, AR", "A"),
        ("", "AL", "AA, AE, AR", "A"),
        ("", "NE", "CA, CE, CR", "A"),
        ("NE", "NE", ", , ", "A"),
    ],
)
def test_acknowledgements_are_those_asked_for(accept, application, expected, if_always):
    def answered(**feed):
        def archive(document):
            return [entry.error for entry in document.entries if entry.error]

        sent = [oru(obx()), oru(obx(), FAULTY), message("ORU^R01", obx())]
        frames = [asking(text, accept, application).encode() for text in sent]
        return [" ".join(codes(receive(frame, Hl7Feed(**feed), archive))) for frame in frames]

    assert answered(always_acknowledge=False) == expected.split(", ")
    assert answered() == [if_always + result for result in "AER"]


def test_a_batch_in_one_frame_gets_a_batch_of_answers(tmp_path):
    messages = [
        oru(obr(), obx(value=18), days=0.5),
        message("ORU^R01", obx()),
        oru(obr("B"), obx(value=7), FAULTY),
        oru(obr(), obx(value=8, status="C")),
        message("ACK^R01", "MSA|CA|1"),
    ]
    body = "".join(asking(text, control=f"c{n}") for n, text in enumerate(messages))
    batch = f"FHS|^~\\&|LAB||||||||f1\rBHS|^~\\&|LAB||||||||b1\r{body}BTS|5\rFTS|1\r"
    with gateway(tmp_path, {"sources": {"ehr": {"hl7v2": FEED}}}) as served:
        address = served.service.listeners[0].server_address
        [answer] = answers(address, batch.encode())
        assert sorted(served.values("hba1c")[by_number()]) == [7, 8]
        assert [codes([frame]) for frame in answers(address, body.encode())] == [
            [code] for code in ("AA", "AR", "AE", "AA")
        ]
        [empty] = answers(address, b"BHS|^~\\&|LAB\rBTS|0\r")
    file, first, *segments, last, end = [line.split("|") for line in answer.decode().splitlines()]
    assert (file[0], file[11], first[0], first[4], first[11]) == ("FHS", "f1", "BHS", "LAB", "b1")
    assert (last, end) == (["BTS", "4"], ["FTS", "1"]) and empty.endswith(b"\rBTS|0\r")
    told = [fields[1:3] for fields in segments if fields[0] == "MSA"]
    assert told == [["AA", "c0"], ["AR", "c1"], ["AE", "c2"], ["AA", "c3"]]
    assert "segment 5 (OBX): OBX-14" in answer.decode()
