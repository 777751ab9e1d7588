"""Scores the shipped sequence model on other simulated hospitals, and writes its card."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from footwatch.site import Site
from footwatch.training.cards import table, write_card
from footwatch.training.scoring import Score, auc, calibration
from footwatch.training.study import Chances, Example, Say, labels
from footwatch.training.workflow import cohort
from footwatch_healing.inputs import CHART_INPUTS, MOST_VISITS, VISIT_INPUTS
from footwatch_healing.sequence import WEIGHTS
from footwatch_healing.training import hospitals
from footwatch_healing.training.baselines import baselines
from footwatch_healing.training.study import HealingStudy

OURS = "**Sequence model**"
COMPARED = {
    "worse": "Worse at the next visit",
    "healed_12w": "Healed by 12 weeks",
    "exudate_worse": "Exudate worse",
    "bed_deficit_worse": "Bed score worse",
    "dead_tissue_worse": "Tissue worse",
}
_SHUFFLED_ROWS = 2000


def evaluate_sequence(cards: Path, say: Say) -> str:
    study = HealingStudy(Site())
    say("Simulating the hospitals")
    train = cohort(study, hospitals.for_training())
    others = {name: cohort(study, timelines) for name, timelines in hospitals.others()}
    test = [example for examples in others.values() for example in examples]
    ours = study.predict(WEIGHTS.read_bytes(), test)
    scores = {OURS: ours, **dict(baselines(train, test, list(COMPARED), say))}
    say("Again, with the labels shuffled")
    shuffled = _shuffled(study, train, test, say)

    sizes = {name: len(examples) for name, examples in others.items()}
    where = np.repeat(list(sizes), list(sizes.values()))
    pooled = _aucs(scores, test, np.ones(len(test), dtype=bool))
    gains = {"All three": pooled} | {name: _aucs(scores, test, where == name) for name in others}
    titles = list(COMPARED.values())
    blocks = [
        "**Trained and scored on simulated data only.** These figures show that the method works on"
        " the simulator. They say nothing of real patients, so its forecasts stay out of"
        " assessments unless the site file sets `show_simulated`. A hospital trains its own with"
        " `footwatch train healing`.",
        f"A GRU of 32 units reads the last {MOST_VISITS} visits, whose columns also sum up the"
        f" earlier ones. From each visit: {'; '.join(VISIT_INPUTS).lower()}. Areas and tissue"
        f" shares may come from photos. From the chart: {'; '.join(CHART_INPUTS.values())}.",
        "Worse means over a tenth larger with no debridement, newly infected, or amputated. The"
        " last three outcomes are the published design's: a sign above its last different value.",
        f"It was trained on {len(train):,} visits of {hospitals.TRAINING_PATIENTS:,} patients, and"
        f" is scored on {len(test):,} visits at three hospitals of {hospitals.TEST_PATIENTS}"
        " patients, each with [other parameters](../healing.md#the-simulator). Brackets hold 95%"
        " intervals from resampling patients. `footwatch evaluate healing-sequence` writes this"
        " card.",
        "## AUC on simulated hospitals",
        "Every baseline gets the same inputs. The LSTMs (three layers of 200 units) share the"
        " sequence model's training loop and predict all outcomes at once. The other baselines"
        " have fixed settings and see the last three visits; the SVM is fitted on 4,000 rows.",
        table(["Model", *titles], ([n, *(f"{s:.3f}" for s in row)] for n, row in pooled.items())),
        "## Paired gain over the best baseline, simulated",
        table(["Hospital", *titles], ([name, *_gains(aucs)] for name, aucs in gains.items())),
        "## Calibration, simulated",
        "The mean gap is between the predicted and observed shares, by tenths of the prediction.",
        table(
            ["Outcome", "Hospital", "Predicted", "Observed", "Mean gap"],
            _calibration(study, ours, test, where),
        ),
        "## AUC with the labels shuffled, simulated",
        f"Each model is fitted again on {_SHUFFLED_ROWS:,} visits, with labels shuffled on both"
        " sides.",
        table(["Model", *titles], ([n, *(f"{s:.2f}" for s in row)] for n, row in shuffled.items())),
    ]
    return write_card(cards / "healing-sequence.md", blocks)


def _aucs(
    scores: Mapping[str, Chances], test: Sequence[Example], among: np.ndarray
) -> dict[str, list[Score]]:
    aucs: dict[str, list[Score]] = {name: [] for name in scores}
    patients = np.array([example.patient for example in test])
    for outcome in COMPARED:
        happened = labels(test, outcome)
        rows = among & ~np.isnan(happened)
        for name, chances in scores.items():
            aucs[name].append(auc(chances[outcome][rows], happened[rows], patients[rows]))
    return aucs


def _gains(aucs: Mapping[str, list[Score]]) -> Iterator[str]:
    for column, ours in enumerate(aucs[OURS]):
        rivals = (row[column] for name, row in aucs.items() if name != OURS)
        yield f"{ours - max(rivals, key=lambda score: score.value):+.3f}"


def _calibration(
    study: HealingStudy, ours: Chances, test: Sequence[Example], where: np.ndarray
) -> Iterator[list[str]]:
    for outcome in study.outcomes:
        happened = labels(test, outcome.name)
        for hospital in hospitals.OTHERS:
            rows = (where == hospital) & ~np.isnan(happened)
            predicted, observed = calibration(ours[outcome.name][rows], happened[rows])
            shares = (predicted.mean(), observed.mean(), np.abs(predicted - observed).mean())
            yield [outcome.title, hospital, *(f"{share:.1%}" for share in shares)]


def _shuffled(
    study: HealingStudy, train: Sequence[Example], test: Sequence[Example], say: Say
) -> dict[str, list[Score]]:
    rng = np.random.default_rng(0)

    def shuffle(examples: Sequence[Example], rows: int) -> list[Example]:
        pairs = zip(*(rng.permutation(len(examples))[:rows] for _ in range(2)), strict=True)
        return [replace(examples[i], outcomes=examples[j].outcomes) for i, j in pairs]

    train, test = shuffle(train, _SHUFFLED_ROWS), shuffle(test, 2 * _SHUFFLED_ROWS)
    ours = study.predict(study.fit(train, "simulated", say), test)
    scores = {OURS: ours, **dict(baselines(train, test, list(COMPARED), say))}
    return _aucs(scores, test, np.ones(len(test), dtype=bool))
