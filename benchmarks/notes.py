"""Finding a current foot problem in real clinical text, beside medspaCy's ConText.

    uv venv --python 3.11 build/medspacy
    uv pip install -p build/medspacy medspacy==1.3.1 'numpy<2'
    python -m benchmarks.notes build/medspacy/bin/python [--part tuning]

The notes are parted by a hash of their ids. Work on the reader with the tuning part only, and do
not read the held-out texts, or the figures on the card stop meaning anything.
"""

import argparse
import hashlib
import json
import os
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from footwatch.chart.facts import Statement
from footwatch.text.mentions import FOOT_PROBLEMS, ISCHAEMIA
from footwatch.text.notes import told_in
from footwatch.text.reader import read_note
from footwatch.training.scoring import tally

Note = dict[str, Any]
STRATA = ("positive", "hard_negative", "background")

# It reads only the notes that name both a foot and a problem, which is how one would deploy it.
_MEDSPACY = r"""
import json, re, sys, time
import medspacy
from loguru import logger
from medspacy.ner import TargetRule

PROBLEM = r"ulcer\w*|wounds?|infect\w+|cellulitis|abscess|osteomyelitis|gangren\w+|necro\w+"
PROBLEM += r"|ischa?emi\w+|charcot|laceration"
FOOT = re.compile(r"\b(foot|feet|toes?|heels?|hallux|plantar|\w*tarsal|calcane\w+|limb)\b", re.I)

logger.remove()
nlp = medspacy.load()
words = [{"LOWER": {"REGEX": f"^({PROBLEM})$"}}]
nlp.get_pipe("medspacy_target_matcher").add([TargetRule("problem", "PROBLEM", pattern=words)])
nlp("No ulcer of the foot.")

def flagged(text):
    return any(
        FOOT.search(e.sent.text)
        and not (e._.is_negated or e._.is_historical or e._.is_family or e._.is_hypothetical)
        for e in nlp(text).ents
    )

results = []
for text in json.load(sys.stdin):
    began = time.process_time()
    read = bool(FOOT.search(text) and re.search(PROBLEM, text, re.I))
    results.append((read and flagged(text), read, time.process_time() - began))
print(json.dumps(results))
"""


def load(datasets: Path, part: str) -> list[Note]:
    lines = (datasets / "notes/notes.jsonl").read_bytes().splitlines()
    return [note for note in map(json.loads, lines) if _part(note["id"]) == part]


def _part(name: str) -> str:
    digest = hashlib.sha256(name.encode()).hexdigest()
    return "tuning" if int(digest, 16) % 100 < 60 else "held-out"


def is_clear(note: Note) -> bool:
    return not note["unsure"] and note["source"] != "codiesp_en"


def flags(statements: Iterable[Statement]) -> bool:
    return any(
        not one.ended
        and one.concepts & FOOT_PROBLEMS
        and (one.site.on_foot or (one.site.on_leg and one.concepts & ISCHAEMIA))
        for one in statements
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the reader of notes beside medspaCy.")
    parser.add_argument("python", help="an interpreter that has medspaCy")
    parser.add_argument("--part", choices=("held-out", "tuning"), default="held-out")
    options = parser.parse_args()
    notes = load(Path(os.environ["FOOTWATCH_DATASETS"]), options.part)

    texts = json.dumps([note["text"] for note in notes])
    command = [options.python, "-I", "-c", _MEDSPACY]
    done = subprocess.run(command, input=texts, stdout=subprocess.PIPE, text=True, check=True)
    read_note("No ulcer of the foot.")
    for note, theirs in zip(notes, json.loads(done.stdout.splitlines()[-1]), strict=True):
        note["medspacy"], note["read"], note["medspacy_s"] = theirs
        began = time.process_time()
        note["footwatch"] = flags(read_note(note["text"]))
        note["footwatch_s"] = time.process_time() - began
        note["told"] = flags(m.statement() for m in told_in(note["text"]) if m.current)
    _print_flagged(notes)
    for name, timed in (("all", notes), ("read by medspaCy", [n for n in notes if n["read"]])):
        ours, other = (sum(n[k] for n in timed) / len(timed) for k in ("footwatch_s", "medspacy_s"))
        print(
            f"{len(timed)} notes, {name}: {1000 * ours:.1f} ms each, against "
            f"{1000 * other:.1f} ms ({other / ours:.1f} times)"
        )


def _print_flagged(notes: list[Note]) -> None:
    clear = list(filter(is_clear, notes))
    groups = {"All": clear}
    for source in sorted({note["source"] for note in clear}):
        groups[source] = [note for note in clear if note["source"] == source]
    groups["Apart: CodiEsp"] = [n for n in notes if not is_clear(n) and not n["unsure"]]
    groups["Apart: unsure"] = [note for note in notes if note["unsure"]]
    print("| Texts | Label | Footwatch | Footwatch, before endings | medspaCy |")
    print("|---|---|---|---|---|")
    for name, group in groups.items():
        for stratum in STRATA:
            if rows := [note for note in group if note["stratum"] == stratum]:
                cells = [tally([n[key] for n in rows]) for key in ("footwatch", "told", "medspacy")]
                print(f"| {name} | {stratum.replace('_', ' ')} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
