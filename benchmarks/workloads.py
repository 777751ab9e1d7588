"""What the EHR sends."""

import gzip
import json
import os
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from footwatch_gateway.parsing.unpacking import unpack
from tests.fhir import diabetic, observation

_SHIFTED_YEAR = re.compile(rb'"(2[12]\d\d)(?=-\d\d-\d\d)')
_SUBJECT = re.compile(rb'"Patient/([\w-]+)"')


def bundled(resources: Sequence[bytes], size: int) -> list[bytes]:
    if size == 1:
        return list(resources)
    parts = (resources[start : start + size] for start in range(0, len(resources), size))
    entries = (b",".join(b'{"resource":%s}' % body for body in part) for part in parts)
    return [b'{"resourceType":"Bundle","type":"collection","entry":[%s]}' % e for e in entries]


def people(numbers: range) -> Iterator[bytes]:
    """Five events a patient: who they are, their diabetes, and three results."""
    for number in numbers:
        rng, id = random.Random(number), f"p{number}"
        results = [("4548-4", 8, "%"), ("2160-0", 1.1, "mg/dL"), ("1751-7", 4, "g/dL")]
        record = diabetic(id, age=rng.randint(45, 85), name=[{"text": f"Patient {number}"}]) + [
            observation(
                code, usual * rng.uniform(0.8, 1.2), unit, 90, id=f"{id}-{code}", patient=id
            )
            for code, usual, unit in results
        ]
        yield from (json.dumps(resource).encode() for resource in record)


def new_results(numbers: range, seed: int) -> Iterator[bytes]:
    """One creatinine for each patient, which changes their risk and their survival."""
    rng = random.Random(seed)
    for number in numbers:
        value, id = round(rng.uniform(1.4, 4), 3), f"p{number}"
        result = observation("2160-0", value, "mg/dL", 60 - seed, id=f"{id}-{seed}", patient=id)
        yield json.dumps(result).encode()


def hospital_mix(first: int, count: int) -> list[bytes]:
    """The whole records of so many Synthea patients and as many from MIMIC, interleaved."""
    data = Path(os.environ["FOOTWATCH_DATASETS"]) / "fhir"
    records = [
        [entry.body for entry in unpack(gzip.decompress(path.read_bytes())).entries]
        for path in sorted(data.glob("synthea-bundles/*.json.gz"))[first : first + count]
    ]
    mimic: dict[bytes, list[bytes]] = defaultdict(list)
    files = sorted(data.glob("mimic-iv-demo/*.gz"), key=lambda path: "Patient" not in path.name)
    for path in files:
        for line in gzip.decompress(path.read_bytes()).splitlines():
            if "Patient" in path.name:
                mimic[json.loads(line)["id"].encode()].append(line)
            elif subject := _SUBJECT.search(line):
                mimic[subject[1]].append(line)
    # MIMIC's dates lie in the future, where no event would count.
    records += [
        [_SHIFTED_YEAR.sub(lambda year: b'"%d' % (int(year[1]) - 200), line) for line in record]
        for record in list(mimic.values())[first : first + count]
    ]
    return [event for turn in zip_longest(*records) for event in turn if event]
