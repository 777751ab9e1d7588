"""Events per CPU second, from the gateway to stored assessments: Footwatch and the usual stack.

python -m benchmarks.throughput
"""

import os
import subprocess
import sys
import uuid
from contextlib import ExitStack, closing
from functools import partial

import psycopg

from benchmarks import workloads
from benchmarks.rig import Footwatch, Offsets, Servers, measured, post_all, servers
from benchmarks.usual_stack import TABLES
from tests.parts.servers import create_topics, empty_database, eventually, free_port, listening

PATIENTS = 10_000
_NOT_COUNTED = ("care", "broker", "database")


class UsualStack(ExitStack):
    def __init__(self, on: Servers) -> None:
        super().__init__()
        self.topic, self.port, self.pids = uuid.uuid4().hex, free_port(), {}
        url = self.enter_context(empty_database(on.postgres.address))
        with psycopg.connect(url) as connection:
            connection.execute(TABLES)
        create_topics(on.kafka.address, [self.topic], 6)
        for role in ("gateway", "consumer"):
            command = [sys.executable, "-m", "benchmarks.usual_stack", role, on.kafka.address]
            one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
            process = subprocess.Popen([*command, self.topic, url, str(self.port)], env=one_thread)
            self.callback(process.wait)
            self.callback(process.kill)
            self.pids[role] = process.pid
        self.offsets = self.enter_context(closing(Offsets(on.kafka.address)))
        eventually(lambda: listening(self.port))

    def settle(self) -> None:
        eventually(lambda: self.offsets.caught_up(self.topic, self.topic), 3_600, pause=0.5)


def feed(stack: Footwatch | UsualStack, bodies: list[bytes]) -> None:
    post_all(stack.port, bodies)
    stack.settle()


def main() -> None:
    everyone = range(PATIENTS)
    runs = [
        ("each event changes a patient", 100, list(workloads.new_results(everyone, 1))),
        ("each event changes a patient", 1, list(workloads.new_results(everyone, 2))),
        ("hospital mix", 100, workloads.hospital_mix(0, 30)),
        ("hospital mix", 1, workloads.hospital_mix(30, 8)),
    ]
    with servers() as on, Footwatch(on) as ours, UsualStack(on) as usual:
        for stack in (ours, usual):
            feed(stack, workloads.bundled(list(workloads.people(everyone)), 100))
        for title, size, events in runs:
            print(f"\n{title}: {len(events):,} events, {size} a request", flush=True)
            costs = []
            for name, stack in (("Footwatch", ours), ("usual stack", usual)):
                spent = measured(
                    on, stack.pids, partial(feed, stack, workloads.bundled(events, size))
                )
                costs.append(sum(s for part, s in spent.items() if part not in _NOT_COUNTED))
                parts = ", ".join(
                    f"{part} {1e6 * s / len(events):.0f}" for part, s in spent.items()
                )
                print(f"  {name}: {len(events) / costs[-1]:,.0f} events a CPU second; µs: {parts}")
            print(f"  ratio {costs[1] / costs[0]:.1f}", flush=True)


if __name__ == "__main__":
    main()
