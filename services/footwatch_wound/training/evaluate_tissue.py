"""Score the tissue network on DFUTissue's test crops, and on another source for necrosis."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from footwatch.training.cards import table
from footwatch.training.scoring import mean, tally
from footwatch_wound.network import Network
from footwatch_wound.photo.tissue import (
    BED,
    CALLUS,
    CLASSES,
    GRANULATION,
    NECROSIS,
    SIDE,
    SLOUGH,
    callus_rim,
    tissue_shares,
)
from footwatch_wound.pixels import Floats, Mask, Picture
from footwatch_wound.training import tissue_sets
from footwatch_wound.training.dice import overlap, pooled_dice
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
    return [f"{pooled_dice(column):.1f}" for column in columns]


def _share_errors(network: Network, photo: Labelled) -> list[float]:
    """In points, given the true bed: of granulation, of slough and of the callus rim."""
    bed = np.isin(photo.tissue, BED)
    found, true = (
        [
            *(tissue_shares(logits, bed)[CLASSES[t]] for t in (GRANULATION, SLOUGH)),
            callus_rim(logits, bed),
        ]
        for logits in (network.logit_map(photo.picture, SIDE), np.eye(len(CLASSES))[photo.tissue])
    )
    return [100 * abs(a - b) for a, b in zip(found, true, strict=True)]


def evaluate(network: Network, datasets: Path) -> list[str]:
    def read(picture: Picture) -> Mask:
        return np.asarray(network.logit_map(picture, SIDE).argmax(axis=2))

    test, other = tissue_sets.dfutissue(datasets, "test"), tissue_sets.woundtissue(datasets)
    baseline = _colour_baseline(tissue_sets.dfutissue(datasets, "labeled_train"))
    labelled = (GRANULATION, SLOUGH, CALLUS)
    errors = np.array([_share_errors(network, p) for p in test if np.isin(p.tissue, BED).any()])
    invented = [(read(p.picture)[p.tissue > 0] == NECROSIS).mean() > 0.05 for p in test]
    necrotic = sum((photo.tissue == NECROSIS).any() for photo in other)
    return [
        table(
            (f"DFUTissue test, {len(test)} crops", "Pooled", *(CLASSES[t] for t in labelled)),
            [
                ["**Network**, Dice", *_dice(read, test, labelled)],
                ["Baseline: pixel colour, Dice", *_dice(baseline, test, labelled)],
                [
                    "Network, mean error of the share, points",
                    "",
                    *(f"{mean(column):.1f}" for column in errors.T),
                ],
            ],
        ),
        f"Crops with over 5% of labelled tissue misread as necrosis: {tally(invented)}.",
        f"WoundTissue's {len(other)} wounds, laid on healthy skin (**simulated** photos). "
        f"Only {necrotic} have necrosis.",
        table(
            ("", "Pooled", *(CLASSES[t] for t in BED)),
            [["Network, Dice", *_dice(read, other, BED)]],
        ),
    ]
