"""Breaks things under load, then compares the outcome with that of a run in which nothing broke.

    python -m benchmarks.chaos [--faults 200] [--seed 1] [--commit-early]

Every fault is made on this machine, to processes and files that this script owns.
"""

import argparse
import base64
import json
import random
import resource
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from typing import Any

import psutil

from benchmarks.rig import Footwatch, Servers, post_all, servers
from footwatch import canary, events
from footwatch.bus import Message
from footwatch.bus.kafka import KafkaBus
from footwatch.keys import key_source
from footwatch.report import patient_report
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.common_pb2 import Finding
from footwatch_cli.wiring import MODEL_SERVICES, SERVICES
from footwatch_wound.photo.scenes import draw_scene
from tests.care.web import Hospital
from tests.fhir import area, condition, diabetic, media, observation, ulcer
from tests.parts.servers import eventually, free_port
from tests.stack import Receiver

_EVENTS_A_SECOND = 12
# Longer than Kafka's session, so that the frozen consumer's partitions move.
_FROZEN_SECONDS = 12


def story(seed: int) -> Iterator[bytes]:
    """Endless patients, an event at a time. Nothing in it ends an alert, so each is raised once."""
    rng, photo = random.Random(seed), {"data": base64.b64encode(draw_scene(2.0, seed)).decode()}
    for number in count():
        id = f"p{number}"
        result = observation("4548-4", 7, "%", 9, id=f"{id}-hba1c", patient=id)
        corrected = observation("4548-4", rng.uniform(6, 12), "%", 9, id=f"{id}-hba1c", patient=id)
        versions = [
            each | {"meta": {"versionId": str(n)}} for n, each in enumerate([result, corrected])
        ]
        trouble = rng.choice(
            [
                [],
                [ulcer(2, id=id, patient=id)],
                [condition("372070002", 2, id=id, patient=id, site="left foot")],
                [
                    *(area(3, n, id=f"{id}-{n}", patient=id, wound=id) for n in (30, 1)),
                    ulcer(31, id=id, patient=id),
                ],
            ]
        )
        pictures = [media(photo, 1, id=id, patient=id)] if number % 25 == 0 else []
        for event in [*diabetic(id), *rng.sample(versions, 2), *trouble, *pictures]:
            yield json.dumps(event).encode()


class Faults:
    """Each is a context manager: the fault lasts for the block, and is then mended."""

    def __init__(self, stack: Footwatch, receiver: Receiver, ehr: Hospital, seed: int) -> None:
        self.stack, self.receiver, self.ehr, self.rng = stack, receiver, ehr, random.Random(seed)
        self.processes = stack.processes
        self.poisoned = 0

    def plan(self, faults: int) -> list[Callable[[], Any]]:
        """One of each kind, and then mostly the quick ones."""
        weights = {
            self.kill: 40,
            self.restart_broker: 3,
            self.restart_database: 10,
            self.freeze: 3,
            self.replica: 6,
            self.fill_disk: 8,
            self.hide_blobs: 8,
            self.stop_ehr: 7,
            self.stop_receiver: 7,
            self.poison: 8,
        }
        more = self.rng.choices(list(weights), list(weights.values()), k=max(0, faults - 10))
        return [*weights, *more][:faults]

    @contextmanager
    def kill(self, name: str | None = None) -> Iterator[None]:
        self.processes.kill(name := name or self.rng.choice(SERVICES))
        yield
        self.processes.start(name)

    @contextmanager
    def restart_broker(self) -> Iterator[None]:
        self.stack.on.kafka.stop()
        yield
        self.stack.on.kafka.start()

    @contextmanager
    def restart_database(self) -> Iterator[None]:
        self.stack.on.postgres.stop()
        yield
        self.stack.on.postgres.start()

    @contextmanager
    def replica(self, name: str | None = None) -> Iterator[None]:
        twin = f"{name or self.rng.choice(SERVICES)}.2"
        self.processes.ports[twin], self.processes.grpc_ports[twin] = free_port(), 0
        self.processes.start(twin)
        time.sleep(3)
        yield
        if self.rng.random() < 0.5:
            self.processes.running[twin].terminate()
            self.processes.running[twin].wait()
        self.processes.kill(twin)

    @contextmanager
    def freeze(self) -> Iterator[None]:
        name = self.rng.choice([*MODEL_SERVICES, "care"])
        with self.replica(name):
            self.processes.running[name].send_signal(signal.SIGSTOP)
            time.sleep(_FROZEN_SECONDS)
            self.processes.running[name].send_signal(signal.SIGCONT)
            yield

    @contextmanager
    def fill_disk(self) -> Iterator[None]:
        """No file of the gateway's, or of the database's, can be written to."""
        if self.rng.random() < 0.5:
            gateway = psutil.Process(self.stack.pids["gateway"])
            gateway.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
            yield
            gateway.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            return
        database = psutil.Process(self.stack.on.postgres.process.pid)
        for backend in database.children():
            with suppress(psutil.Error):
                backend.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        yield
        # PostgreSQL stops when it cannot write its log, and is started once there is room.
        self.stack.on.postgres.stop()
        self.stack.on.postgres.start()

    @contextmanager
    def hide_blobs(self) -> Iterator[None]:
        blobs = self.stack.folder / "blobs"
        blobs.unlink()
        blobs.symlink_to(blobs)
        yield
        blobs.unlink()
        blobs.symlink_to(self.stack.folder / "data")

    @contextmanager
    def stop_ehr(self) -> Iterator[None]:
        self.ehr.away = True
        yield
        self.ehr.away = False

    @contextmanager
    def stop_receiver(self) -> Iterator[None]:
        self.receiver.answer = lambda: 503
        yield
        self.receiver.answer = lambda: 200

    @contextmanager
    def poison(self) -> Iterator[None]:
        topic = self.rng.choice(events.TOPICS)
        client = {"bootstrap.servers": self.stack.on.kafka.address}
        with closing(KafkaBus(client, self.stack.prefix)) as bus:
            bus.publish([Message(topic, "poison", b"\xff" + self.rng.randbytes(20), b"{")])
        self.poisoned += len(MODEL_SERVICES) if topic in (events.LIVE, events.BACKFILL) else 1
        yield


def outcome(stack: Footwatch) -> dict[str, Any]:
    """Each patient's report, and every alert that was ever raised for them."""
    parts: dict[str, list[Assessment]] = {}
    for patient, body in stack.query("SELECT patient, body FROM footwatch_care.assessments"):
        if key_source(patient) != canary.SOURCE:
            parts.setdefault(patient, []).append(Assessment.FromString(body))
    found = {patient: patient_report(held) | {"raised": []} for patient, held in parts.items()}
    alerts = "SELECT patient, finding, ended FROM footwatch_care.alerts ORDER BY kind"
    for patient, finding, ended in stack.query(alerts):
        found[patient]["raised"].append((Finding.FromString(finding), ended))
    return found


def differences(wanted: dict[str, Any], found: dict[str, Any]) -> Iterator[str]:
    for patient in sorted(wanted.keys() | found.keys()):
        one, other = wanted.get(patient, {}), found.get(patient, {})
        if parts := [
            part for part in one.keys() | other.keys() if one.get(part) != other.get(part)
        ]:
            yield f"{patient} differs in {', '.join(parts)}"


def load(
    stack: Footwatch, told: Iterator[bytes], accepted: list[bytes], stop: threading.Event
) -> None:
    """Like an EHR, it sends each event again until it is accepted."""
    while not stop.wait(1 / _EVENTS_A_SECOND):
        body = next(told)

        def sent(body: bytes = body) -> bool:
            return stack.processes.client.ehr.post("/fhir", content=body).is_success

        eventually(sent, 300)
        accepted.append(body)


def run(on: Servers, faults: int, seed: int, commit_early: bool = False) -> list[str]:
    """What went wrong. With `commit_early`, the consumers are made faulty to test this check."""
    with ExitStack() as running:
        receiver, ehr = running.enter_context(Receiver()), running.enter_context(Hospital())
        site = {
            "sources": {"ehr": {"fhir": {"url": f"{ehr.url}/fhir", "types": [], "history": False}}},
            "care": {"write_back": "ehr", "teams": {"all": {"webhook": receiver.url}}},
        }
        stack = running.enter_context(
            Footwatch(on, site, "benchmarks.commit_early" if commit_early else "footwatch_cli")
        )
        making, accepted, stop = Faults(stack, receiver, ehr, seed), [], threading.Event()
        plan = [lambda: making.kill("risk")] * faults if commit_early else making.plan(faults)
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(load, stack, story(seed), accepted, stop)
            try:
                for number, fault in enumerate(plan, 1):
                    print(f"{number}/{faults} {fault.__name__}, {len(accepted)} events", flush=True)
                    if commit_early:
                        time.sleep(12)  # until the killed consumer has its partitions back
                    with fault():
                        time.sleep(making.rng.uniform(0.3, 1.5))
            finally:
                stop.set()
            loading.result()
        stack.settle(600)
        waiting = "SELECT count(*) FROM footwatch_care.deliveries WHERE attempt_at IS NOT NULL"
        eventually(lambda: stack.query(waiting) == [(0,)], 300, pause=0.5)
        broken = outcome(stack)
        ids = {id for (id,) in stack.query("SELECT id FROM footwatch_care.alerts")}
        tables = (f"SELECT count(*) FROM footwatch_{name}.dead_letters" for name in SERVICES)
        dead = sum(stack.query(table)[0][0] for table in tables)

    with Footwatch(on, {"timezone": "UTC"}) as calm:
        post_all(calm.port, accepted, senders=1)
        calm.settle()
        wanted = outcome(calm)

    raised = {h["webhook-id"]: json.loads(b) for h, b in receiver.received}.values()
    told = Counter(notice["id"] for notice in raised if notice["event"] == "raised")
    flags = sum(stored["resourceType"] == "Flag" for stored in ehr.stored())
    print(f"{faults} faults, {len(accepted):,} events, {len(wanted):,} patients, {len(ids)} alerts")
    return [
        *differences(wanted, broken),
        *(f"alert {id} was raised {told[id]} times" for id in ids | told.keys() if told[id] != 1),
        *([f"{flags} Flags in the EHR for {len(ids)} alerts"] if flags != len(ids) else []),
        *([f"{dead} dead letters, not {making.poisoned}"] if dead != making.poisoned else []),
    ]


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--faults", type=int, default=200)
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--commit-early", action="store_true")
    with servers() as local:
        wrong = run(local, **vars(options.parse_args()))
    print("\n".join(wrong[:30]) or "Nothing was lost or doubled.")
    sys.exit(bool(wrong))
