"""The web app with 100,000 patients, beside the same with 1,000.

    python -m benchmarks.pages

One patient goes through every service. The rest are copies of their assessments, handed to care.
"""

import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from footwatch.runtime.logs import configure_logs
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care import records
from tests.care.web import Visitor
from tests.fhir import area, diabetic, observation, ulcer
from tests.parts.servers import eventually
from tests.stack import Client, live

SIZES = (1_000, 100_000)
PATHS = ("/", "/?page=2", "/patients/ulcer", "/lists/meeting", "/?q=patient+777", "/clinic")
# One patient in so many has an ulcer and an alert.
_ULCERS = 10


def fill(client: Client, size: int) -> None:
    visits = [area(4 - n / 10, 29 - 7 * n, patient="ulcer") for n in range(5)]
    client.send(*diabetic("ulcer"), ulcer(30, patient="ulcer"), *visits)
    client.send(*diabetic("well"), observation("4548-4", 8, "%", patient="well"))
    eventually(lambda: all(len(client.patient(id)["models"]) == 4 for id in ("ulcer", "well")))
    desk = client.services["care"].desk
    with desk.database.read() as connection:
        held = records.load_assessments(connection, ["ehr|Patient/ulcer", "ehr|Patient/well"])
    for start in range(0, size, 500):
        batch = []
        for number in range(start, start + 500):
            for model in held[f"ehr|Patient/{'well' if number % _ULCERS else 'ulcer'}"].values():
                batch.append(copy := Assessment())
                copy.CopyFrom(model)
                copy.patient.reference, copy.demographics.name = (
                    f"Patient/{number}",
                    f"Patient {number}",
                )
        desk.receive(batch)


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def main() -> None:
    configure_logs("error")
    with ExitStack() as stack:
        visitors = []
        for size in SIZES:
            client = stack.enter_context(live(Path(stack.enter_context(TemporaryDirectory()))))
            fill(client, size)
            visitors.append(Visitor(client, "clinician"))
        for path in PATHS:
            assert all(visitor.get(path).status_code == 200 for visitor in visitors)
            turns = [[seconds(partial(it.get, path)) for it in visitors] for _ in range(15)]
            small, large = (statistics.median(times) * 1e3 for times in zip(*turns, strict=True))
            print(
                f"{path:<20} {small:7.1f} ms {large:7.1f} ms  ratio {large / small:.2f}", flush=True
            )


if __name__ == "__main__":
    main()
