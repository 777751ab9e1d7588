"""Dice, in percent, from a row of `overlap` for each photo."""

import numpy as np

from footwatch.training.scoring import Score, mean, ratio
from footwatch_wound.pixels import Floats, Mask


def overlap(found: Mask, truth: Mask) -> tuple[int, int]:
    """The numerator and denominator of Dice."""
    return 2 * int((found & truth).sum()), int(found.sum() + truth.sum())


def pooled_dice(overlaps: Floats) -> Score:
    shared, total = overlaps.T
    return ratio(100 * shared, total)


def mean_dice(overlaps: Floats) -> Score:
    """A photo rightly found empty scores 100."""
    shared, total = overlaps.T
    return mean(100 * np.where(total > 0, shared / np.maximum(total, 1), 1))
