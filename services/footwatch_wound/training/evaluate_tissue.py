"""Score the tissue network on DFUTissue's test crops, and on another source for necrosis."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from footwatch_wound.network import Network
from footwatch_wound.pixels import Floats, Mask, Picture
from footwatch_wound.tissue import CALLUS, CLASSES, GRANULATION, NECROSIS, SIDE, SLOUGH
from footwatch_wound.training import tissue_sets
from footwatch_wound.training.scoring import overlap, pooled_dice, table, with_interval
from footwatch_wound.training.tissue_sets import Labelled

Reader = Callable[[Picture], Mask]


def _colour_baseline(photos: Sequence[Labelled]) -> Reader:
    """Each pixel's tissue from its colour alone."""

    def colours(picture: Picture) -> Floats:
        return cv2.cvtColor(picture, cv2.COLOR_RGB2LAB).reshape(-1, 3)

    trees = HistGradientBoostingClassifier(max_iter=30, class_weight="balanced", random_state=0)
    trees.fit(
        np.concatenate([colours(photo.picture)[::37] for photo in photos]),
        np.concatenate([photo.tissue.ravel()[::37] for photo in photos]),
    )
    return lambda picture: trees.predict(colours(picture)).reshape(picture.shape[:2])


def _dice(read: Reader, photos: Sequence[Labelled], tissues: Sequence[int]) -> list[str]:
    """All the tissues pooled, then each one."""
    maps = [(read(photo.picture), photo.tissue) for photo in photos]
    counts = np.array([[overlap(found == t, true == t) for t in tissues] for found, true in maps])
    columns = [counts.sum(axis=1), *counts.swapaxes(0, 1)]
    return [with_interval(pooled_dice, column) for column in columns]


def _shares(tissue: Mask) -> Floats:
    counts = np.bincount(tissue.ravel(), minlength=len(CLASSES))[1:]
    return np.asarray(100 * counts / max(1, counts.sum()))


def evaluate(network: Network, datasets: Path) -> str:
    def read(picture: Picture) -> Mask:
        return np.asarray(network.logit_map(picture, SIDE).argmax(axis=2))

    test, other = tissue_sets.dfutissue(datasets, "test"), tissue_sets.woundtissue(datasets)
    baseline = _colour_baseline(tissue_sets.dfutissue(datasets, "labeled_train"))
    labelled, in_bed = (GRANULATION, SLOUGH, CALLUS), (GRANULATION, SLOUGH, NECROSIS)
    errors = np.array([abs(_shares(read(p.picture)) - _shares(p.tissue)) for p in test])
    necrotic = sum((photo.tissue == NECROSIS).any() for photo in other)
    return "\n\n".join(
        [
            table(
                (f"DFUTissue test, {len(test)} crops", "Pooled", *(CLASSES[t] for t in labelled)),
                [
                    ["**Network**, Dice", *_dice(read, test, labelled)],
                    ["Baseline: pixel colour, Dice", *_dice(baseline, test, labelled)],
                    [
                        "Network, mean error of the share, points",
                        "",
                        *(with_interval(np.mean, errors[:, t - 1]) for t in labelled),
                    ],
                ],
            ),
            f"WoundTissue's {len(other)} wounds, laid on healthy skin (**simulated** photos). "
            f"Only {necrotic} have necrosis.",
            table(
                ("", "Pooled", *(CLASSES[t] for t in in_bed)),
                [["Network, Dice", *_dice(read, other, in_bed)]],
            ),
        ]
    )
