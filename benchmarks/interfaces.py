"""Each command and route on a small input and on a large one.

python -m benchmarks.interfaces
"""

import io
import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from benchmarks import workloads
from benchmarks.pages import seconds
from footwatch.runtime.logs import configure_logs
from footwatch_wound.scenes import draw_scene
from tests.fhir import area, diabetic, ulcer
from tests.parts.servers import eventually
from tests.stack import live


def show(name: str, took: float) -> None:
    print(f"{name:<52}{took * 1e3:9.0f} ms", flush=True)


def command(name: str, *arguments: object) -> None:
    line = [sys.executable, "-m", "footwatch_cli", *map(str, arguments)]
    show(name, seconds(partial(subprocess.run, line, check=True, capture_output=True)))


def main(folder: Path) -> None:
    configure_logs("error")
    command("--help", "--help")
    for patients in (1, 10_000):
        (export := folder / f"{patients}.ndjson").write_bytes(
            b"\n".join(workloads.people(range(patients)))
        )
        command(f"assess, {patients:,} patients", "assess", export, "--json")
    scene = Image.open(io.BytesIO(draw_scene(3, 1))).resize((3_000, 4_000))
    scene.save(photo := folder / "foot.jpg")
    for photos in (1, 20):
        command(f"photo, {photos} of 12 megapixels", "photo", *[photo] * photos, "--json")
    command("demo --check", "demo", "--check")

    with live(folder / "data") as client:
        visits = [area(4 - n / 200, 7 * n, patient="long") for n in range(500)]
        client.send(*diabetic("short"), *diabetic("long"), ulcer(3_600, patient="long"), *visits)
        for id, about in (("short", "no wound"), ("long", "500 visits")):
            eventually(lambda id=id: len(client.patient(id)["models"]) == 4)
            show(f"GET /api/patients, {about}", seconds(partial(client.patient, id)))
        for size in (1, 100, 10_000):
            (body,) = workloads.bundled(list(workloads.new_results(range(size), size % 7)), size)
            show(
                f"POST /fhir, {size:,} resources",
                seconds(partial(client.ehr.post, "/fhir", content=body)),
            )
        crowd = [it for n in range(1_000) for it in (*diabetic(f"u{n}"), ulcer(1, patient=f"u{n}"))]
        client.ehr.post("/fhir", content="\n".join(map(json.dumps, crowd)))
        eventually(lambda: len(client.alerts()) == 1_000, pause=1)
        for limit in (1, 1_000):
            show(
                f"GET /api/alerts, {limit:,}",
                seconds(partial(client.api.get, f"/api/alerts?limit={limit}")),
            )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
