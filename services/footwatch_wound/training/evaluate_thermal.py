"""Score the index against its authors', the hot-spot search, and the two pattern classifiers."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from sklearn.model_selection import StratifiedKFold

from footwatch.training.cards import table
from footwatch.training.scoring import auc, mean, tally
from footwatch_wound.pixels import Floats
from footwatch_wound.thermal import angiosomes
from footwatch_wound.thermal.analysis import analyse_soles
from footwatch_wound.thermal.pattern import FEATURES
from footwatch_wound.training import thermal_cnn, thermal_trees
from footwatch_wound.training.thermal_set import Subject

Classifier = Callable[[Sequence[Subject], Sequence[Subject], str], Floats]


def _auc(people: Sequence[Subject], scores: Floats) -> str:
    """`scores` has a row for each person."""
    owners = np.arange(len(people)).repeat(scores.size // len(people))
    diabetes = np.array([person.diabetes for person in people], float)
    return f"{auc(scores.ravel(), diabetes[owners], owners):.3f}"


def _cross_validated(people: Sequence[Subject], classifier: Classifier, level: str) -> str:
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    tested, scores = [], []
    for fit_on, test in folds.split(people, [person.diabetes for person in people]):
        tested += [people[i] for i in test]
        scores.append(classifier([people[i] for i in fit_on], [people[i] for i in test], level))
    return _auc(tested, np.concatenate(scores))


def _finds_planted_spot(person: Subject, seed: int) -> bool:
    """Warm a disc about 2 cm across by 3.5 °C, somewhere under the ball of the left foot."""
    left, right = person.soles
    length, width = left.celsius.shape
    down, across = np.random.default_rng(seed).uniform((0.2, 0.2), (0.35, 0.8))
    rows, columns = np.ogrid[:length, :width]
    disc = np.hypot(rows - down * length, columns - across * width) < 0.04 * length
    spots = analyse_soles(replace(left, celsius=left.celsius + 3.5 * disc), right).hot_spots
    return any(spot.foot == "left" and abs(spot.from_toes - down) < 0.08 for spot in spots)


def evaluate(people: Sequence[Subject]) -> list[str]:
    reports = [analyse_soles(*person.soles) for person in people]
    indexes = np.array([(report.left.tci, report.right.tci) for report in reports])
    published = np.array([person.published_tci for person in people])
    whole_sole = [
        angiosomes.thermal_change_index(
            dict.fromkeys(angiosomes.REFERENCE_CELSIUS, float(np.nanmean(sole.celsius)))
        )
        for person in people
        for sole in person.soles
    ]
    indexes_by_method = {
        "**Four angiosomes**": indexes,
        "Baseline: one mean for the sole": np.array(whole_sole),
    }
    index_rows = [
        [name, f"{mean(gap.mean(axis=1)):.3f}", f"{gap.max():.2f}"]
        for name, values in indexes_by_method.items()
        for gap in [np.abs(np.reshape(values, (-1, 2)) - published)]
    ]
    flagged = np.array([bool(report.hot_spots) for report in reports])
    diabetes = np.array([person.diabetes for person in people])
    controls = [person for person in people if not person.diabetes]
    planted = [_finds_planted_spot(person, seed) for seed, person in enumerate(controls)]
    spot_rows = [
        ["Controls", tally(flagged[~diabetes].tolist())],
        ["People with diabetes", tally(flagged[diabetes].tolist())],
        [
            "Controls, with a **simulated** spot of 3.5 °C, 2 cm across, at that site",
            tally(planted),
        ],
    ]
    classifiers = {"Boosted trees": thermal_trees, "Small CNN": thermal_cnn}
    auc_rows = [
        [name, *(_cross_validated(people, module.held_out_scores, level) for level in FEATURES)]
        for name, module in classifiers.items()
    ]
    auc_rows.append(["Baseline: the index alone", _auc(people, indexes), ""])
    auc_rows.append(["Baseline: age alone", _auc(people, np.array([p.age for p in people])), ""])
    return [
        table(
            (f"Index against the authors', {indexes.size} soles", "Mean gap, °C", "Worst"),
            index_rows,
        ),
        table(("One reading of both soles", "Hot spot found"), spot_rows),
        table(("AUC, five folds split by person", "By foot", "By angiosome"), auc_rows),
    ]
