"""Shares of each tissue in a wound and the callus that touches it."""

import cv2
import numpy as np

from footwatch_wound.network import Network
from footwatch_wound.pixels import Mask, Picture

CLASSES = ("other", "slough", "granulation", "callus", "necrosis")
OTHER, SLOUGH, GRANULATION, CALLUS, NECROSIS = range(len(CLASSES))
SIDE = 192


def tissue_shares(network: Network, close_up: Picture, wound: Mask) -> dict[str, float]:
    """The shares add up to 1."""
    logits = network.logit_map(close_up, SIDE)
    inside = wound > 0
    with_callus = inside | (logits.argmax(axis=2) == CALLUS)
    parts = cv2.connectedComponents(with_callus.view(np.uint8))[1]
    rim = np.isin(parts, np.unique(parts[inside])) & ~inside
    counts = np.bincount(logits[inside][:, 1:].argmax(axis=1) + 1, minlength=len(CLASSES))
    counts[CALLUS] += rim.sum()
    shares = (counts / counts.sum()).round(3).tolist()
    return dict(zip(CLASSES[1:], shares[1:], strict=True))
