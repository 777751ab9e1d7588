"""Reading FHIR, beside HealthChain.

    python -m benchmarks.reading

HealthChain has no Kafka consumer, store or survival model, so reading is as far as it goes with
this job. It runs in an environment of its own, under build/.
"""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks import workloads
from footwatch.fhir.reader import FactReader
from footwatch.site import Site
from footwatch_gateway.parsing.admission import admit
from footwatch_gateway.parsing.unpacking import unpack

_PYTHON = Path("build/healthchain/bin/python")
_HEALTHCHAIN = """
import json, sys, time
from healthchain.fhir import create_resource_from_dict

def read(lines):
    return [create_resource_from_dict(r, r["resourceType"]) for r in map(json.loads, lines)]

lines = sys.stdin.buffer.read().splitlines()
read(lines)
began = time.process_time()
resources = read(lines)
print(time.process_time() - began, sum(each is not None for each in resources))
"""


def main() -> None:
    if not _PYTHON.exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", _PYTHON.parents[1]], check=True)
        subprocess.run([*uv, "pip", "install", "-p", _PYTHON, "healthchain==0.16.1"], check=True)
    reader = FactReader(Site())
    events = [
        event.replace(b"\n", b"")
        for event in workloads.hospital_mix(0, 6)
        if reader.reads(unpack(event).entries[0].resource.partition("/")[0])
    ]
    # As on the other side, a first pass loads what is needed.
    for _ in range(2):
        began = time.process_time()
        for event in events:
            admit(unpack(event).entries[0], "ehr", reader, lambda _: "")
    ours = time.process_time() - began
    command = [_PYTHON, "-c", _HEALTHCHAIN]
    done = subprocess.run(command, input=b"\n".join(events), capture_output=True, check=True)
    theirs, read = map(float, done.stdout.splitlines()[-1].split())
    print(f"{len(events):,} events of the types that Footwatch uses; HealthChain read {read:,.0f}")
    print(f"µs an event: Footwatch {1e6 * ours / len(events):.0f}, to facts;", end=" ")
    print(f"HealthChain {1e6 * theirs / len(events):.0f}, to objects; ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    main()
