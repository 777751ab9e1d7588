"""Whole-wound labels, such as the wound's type, with the heat map behind each answer."""

from scipy.special import softmax

from footwatch_wound.network import Network
from footwatch_wound.photo.drawing import tinted
from footwatch_wound.pixels import Floats, Picture, fitted, resized

SIDE = 160
NORMAL_SKIN = "normal skin"


def _evidence(network: Network, close_up: Picture) -> Floats:
    return network.logits(resized(close_up, SIDE, SIDE))


def probabilities(network: Network, close_up: Picture) -> dict[str, float]:
    shares = softmax(_evidence(network, close_up).mean(axis=(0, 1)))
    return {name: round(float(p), 3) for name, p in zip(network.classes, shares, strict=True)}


def likeliest(classes: dict[str, float]) -> str:
    return max(classes, key=classes.__getitem__)


def heat_map(network: Network, close_up: Picture) -> Picture:
    """Red where the picture speaks most for the chosen class and against the others."""
    evidence = _evidence(network, close_up)
    lead = evidence[..., evidence.mean(axis=(0, 1)).argmax()] - evidence.mean(axis=2)
    return tinted(fitted(close_up, 2 * SIDE), lead / max(float(lead.max()), 1e-6))
