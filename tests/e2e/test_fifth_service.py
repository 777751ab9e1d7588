from pathlib import Path

from footwatch_cli.wiring import SERVICES
from tests.fhir import diabetic, observation
from tests.parts.servers import eventually
from tests.stack import live


def test_the_example_service_in_the_docs_runs_beside_the_others(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "docs/examples")
    with live(tmp_path, services=[*SERVICES, "glucose"]) as client:
        client.send(*diabetic())
        eventually(lambda: "Glucose: none lately" in client.patient()["missing"])
        client.send(observation("2345-7", 10, "mmol/L"))
        eventually(lambda: round(client.patient()["inputs"]["glucose"]["value"]) == 180)
