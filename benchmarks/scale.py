"""Whether an event costs more as the record grows, or for a patient with a very long record.

    python -m benchmarks.scale [PATIENTS]

Each patient brings ten events, so the default of 100,000 makes a million.
"""

import json
import sys
from functools import partial

import psutil

from benchmarks import workloads
from benchmarks.rig import Footwatch, measured, servers
from benchmarks.throughput import feed
from tests.fhir import diabetic, observation

_SLICE = 5_000
LONG_RECORD = 50_000


def admit(stack: Footwatch, numbers: range) -> None:
    for start in range(numbers.start, numbers.stop, _SLICE):
        some = range(start, min(start + _SLICE, numbers.stop))
        records = (
            [
                *workloads.people(one := range(n, n + 1)),
                *(e for s in range(5) for e in workloads.new_results(one, s)),
            ]
            for n in some
        )
        feed(stack, workloads.bundled([event for record in records for event in record], 500))


def main(patients: int) -> None:
    with servers() as on, Footwatch(on) as stack:

        def cost(bodies: list[bytes], size: int) -> tuple[float, float]:
            spent = measured(on, stack.pids, partial(feed, stack, workloads.bundled(bodies, size)))
            ours = sum(spent[name] for name in stack.pids)
            return ours / len(bodies), (sum(spent.values()) - ours) / len(bodies)

        costs, admitted = [], 0
        for round_, size in enumerate((patients // 10, patients), 10):
            admit(stack, range(admitted, size))
            admitted, spread = size, range(0, size, max(1, size // 5_000))
            costs.append(cost(list(workloads.new_results(spread, round_)), 100))
            memory = {n: psutil.Process(p).memory_info().rss >> 20 for n, p in stack.pids.items()}
            (stored,) = stack.query("SELECT pg_database_size(current_database()) >> 20")[0]
            ours, others = (f"{seconds * 1e6:.0f} µs" for seconds in costs[-1])
            print(f"{size:,} patients: {ours} an event, and {others} in the broker and database")
            print(f"  {stored} MB stored; memory in MB: {memory}", flush=True)
        small, large = costs
        print(f"cost ratio {large[0] / small[0]:.2f}; with those, {sum(large) / sum(small):.2f}")

        def pulse(patient: str, days: float) -> bytes:
            return json.dumps(
                observation("8867-4", 60 + days % 30, "/min", days, patient=patient)
            ).encode()

        people = [json.dumps(each).encode() for id in ("long", "short") for each in diabetic(id)]
        hourly = [pulse("long", 1 + n / 24) for n in range(LONG_RECORD)]
        feed(stack, workloads.bundled(people + hourly, 500))
        took = {}
        for patient in ("short", "long"):

            def one_by_one(patient: str = patient) -> None:
                for n in range(40):
                    feed(stack, [pulse(patient, 0.5 - n / 100)])

            spent = measured(on, stack.pids, one_by_one)
            took[patient] = sum(spent[name] for name in stack.pids) / 40
        ratio = took["long"] / took["short"]
        print(f"one event beside {LONG_RECORD:,} observations costs {ratio:.2f} times as much")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
