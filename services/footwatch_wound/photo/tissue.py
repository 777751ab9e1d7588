"""Shares of each tissue in a wound, and how much callus surrounds it."""

import cv2
import numpy as np

from footwatch_wound.pixels import Floats, Mask

CLASSES = ("other", "slough", "granulation", "callus", "necrosis")
OTHER, SLOUGH, GRANULATION, CALLUS, NECROSIS = range(len(CLASSES))
BED = [GRANULATION, SLOUGH, NECROSIS]
SIDE = 192


def tissue_shares(logits: Floats, wound: Mask) -> dict[str, float]:
    """Within the outline, as nurses chart them. They add up to 1."""
    counts = np.bincount(logits[wound][:, 1:].argmax(axis=1), minlength=len(CLASSES) - 1)
    return dict(zip(CLASSES[1:], (counts / counts.sum()).round(3).tolist(), strict=True))


def callus_rim(logits: Floats, wound: Mask) -> float:
    """The callus that touches the wound from outside, as a share of the two together."""
    with_callus = wound | (logits.argmax(axis=2) == CALLUS)
    parts = cv2.connectedComponents(with_callus.view(np.uint8))[1]
    return round(float(1 - wound.sum() / np.isin(parts, np.unique(parts[wound])).sum()), 3)
