"""Events per CPU second, from the gateway to stored assessments: Footwatch and the usual stack.

python -m benchmarks.throughput
"""

import os
import subprocess
import sys
import uuid
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import partial

import psycopg

from benchmarks import workloads
from benchmarks.rig import Footwatch, Offsets, Servers, measured, post_all, servers
from benchmarks.usual_stack import TABLES
from tests.parts.servers import create_topics, empty_database, eventually, free_port, listening

PATIENTS = 5_000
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


Stack = Footwatch | UsualStack


def feed(stack: Stack, bodies: list[bytes]) -> None:
    post_all(stack.port, bodies)
    stack.settle()


def compare(on: Servers, stacks: dict[str, Stack], size: int, rounds: list[list[bytes]]) -> None:
    """The two sides take turns, so that a slow spell of the machine falls on both."""
    spent: dict[str, Counter[str]] = {name: Counter() for name in stacks}
    ratios, count = [], sum(map(len, rounds))
    for events in rounds:
        costs = []
        for name, stack in stacks.items():
            took = measured(on, stack.pids, partial(feed, stack, workloads.bundled(events, size)))
            spent[name].update(took)
            costs.append(counted(took))
        ratios.append(costs[1] / costs[0])
    for name, took in spent.items():
        parts = ", ".join(f"{part} {1e6 * s / count:.0f}" for part, s in took.items())
        print(f"  {name}: {count / counted(took):,.0f} events a CPU second; µs: {parts}")
    ours, usual = map(counted, spent.values())
    print(f"  ratio {usual / ours:.1f} ({min(ratios):.1f} to {max(ratios):.1f})", flush=True)


def counted(took: Mapping[str, float]) -> float:
    return sum(seconds for part, seconds in took.items() if part not in _NOT_COUNTED)


def main() -> None:
    everyone = range(PATIENTS)

    def changes(*seeds: int) -> list[list[bytes]]:
        return [list(workloads.new_results(everyone, seed)) for seed in seeds]

    def thirds(events: list[bytes]) -> list[list[bytes]]:
        return [events[n * len(events) // 3 : (n + 1) * len(events) // 3] for n in range(3)]

    runs = [
        ("each event changes a patient", 100, changes(1, 2, 3)),
        ("each event changes a patient", 1, changes(4, 5, 6)),
        ("hospital mix", 100, thirds(workloads.hospital_mix(0, 29))),
        ("hospital mix", 1, thirds(workloads.hospital_mix(29, 8))),
    ]
    with servers() as on, Footwatch(on) as ours, UsualStack(on) as usual:
        for stack in (ours, usual):
            feed(stack, workloads.bundled(list(workloads.people(everyone)), 100))
        for title, size, rounds in runs:
            print(f"\n{title}: {sum(map(len, rounds)):,} events, {size} a request", flush=True)
            compare(on, {"Footwatch": ours, "usual stack": usual}, size, rounds)


if __name__ == "__main__":
    main()
