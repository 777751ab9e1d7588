"""HAPI's own Java clients, for FHIR and for HL7 v2."""

import subprocess
from pathlib import Path

import pytest

from tests.gateway.messages import asking, by_number, dg1, message, obr, obx, oru, pid
from tests.gateway.running import TOKEN
from tests.parts.servers import classpath

HERE = Path(__file__).parent


@pytest.mark.java
def test_hapis_clients_push_and_accept_the_replies(served, tmp_path):
    messages = [
        message("ADT^A04^ADT_A01", pid(), dg1("E11.9", 9)),
        oru(obr(), obx()),
        oru(obr("A2"), obx(kind="ED", value="^IM^JPEG^Base64^*")),
        asking(message("ADT^A08^ADT_A01", pid()), "AL", "NE", control="e1"),
        asking(message("ADT^A08^ADT_A01", pid()), "AL", "AL", control="e2"),
        asking(message("ADT^A08^ADT_A01", pid(f3="")), "AL", control="e3"),
        asking(message("ADT^A08^ADT_A01", pid(f5="MU\\XD1\\OZ")), "NE", "AL", "8859/1", "e4"),
    ]
    messages.append(f"BHS|^~\\&|LAB\r{messages[0]}{messages[2]}{messages[4]}BTS|3\r")
    java = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        classpath("hapi-pom.xml"),
        HERE / "HapiClients.java",
    ]
    where = [f"{served.url}/fhir", TOKEN, str(served.service.listeners[0].port)]
    ran = subprocess.run(
        [*java, *where, *messages], capture_output=True, text=True, cwd=tmp_path, timeout=600
    )
    assert ran.returncode == 0, ran.stderr[-3_000:]
    refusal = "Bundle.entry[2]: the entry has no resource"
    said = ran.stdout.splitlines()
    alone, batch = ["AA", "AA", "AE", "CA", "CA", "CE", "AA"], "AA AE CA "
    assert said == ["200 OK", "200 OK", refusal, *alone, batch]
    assert {patient: sorted(values) for patient, values in served.values("hba1c").items()} == {
        "ehr|Patient/p1": [7, 8, 9],
        "ehr|Patient/0c3151bd-1cbf-4d64-b04d-cd9187a4c6e0": [10],
        by_number(): [8.1],
    }
