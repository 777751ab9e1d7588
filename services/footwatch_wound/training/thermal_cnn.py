"""The small CNN against which the boosted trees are compared."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from footwatch_wound.pixels import Floats
from footwatch_wound.thermal import angiosomes
from footwatch_wound.training.fitting import fit
from footwatch_wound.training.thermal_set import Subject

_STEPS, _BATCH = 400, 32


def _inputs(people: Sequence[Subject], level: str) -> Tensor:
    """Three channels: the temperature, its departure from the mean, and where the sole is."""
    soles = [sole for person in people for sole in person.soles]
    if level == "foot":
        matrices = [sole.celsius for sole in soles]
    else:
        matrices = [part for sole in soles for part in angiosomes.split(sole).values()]
    small = [cv2.resize(m, (24, 56), interpolation=cv2.INTER_NEAREST) for m in matrices]
    layers = [[(m - 28) / 3, m - np.nanmean(m), np.isfinite(m)] for m in small]
    return torch.tensor(np.nan_to_num(np.array(layers)), dtype=torch.float32)


def held_out_scores(fit_on: Sequence[Subject], test: Sequence[Subject], level: str) -> Floats:
    """One row a person."""
    torch.manual_seed(0)
    blocks = [
        nn.Sequential(nn.Conv2d(i, o, 3, stride=2, padding=1), nn.BatchNorm2d(o), nn.ReLU())
        for i, o in pairwise((3, 16, 32, 48))
    ]
    network = nn.Sequential(*blocks, nn.Flatten(), nn.Dropout(0.5), nn.Linear(48 * 7 * 3, 1))
    inputs = _inputs(fit_on, level)
    labels = torch.tensor([float(person.diabetes) for person in fit_on])
    labels = labels.repeat_interleave(len(inputs) // len(fit_on))

    def next_loss(_: int) -> Tensor:
        chosen = torch.randint(len(inputs), (_BATCH,))
        shifted = inputs[chosen].roll(torch.randint(-2, 3, (2,)).tolist(), dims=(2, 3))
        return functional.binary_cross_entropy_with_logits(network(shifted)[:, 0], labels[chosen])

    trained = fit(network, next_loss, _STEPS, rate=7e-4)
    return np.reshape(trained(_inputs(test, level)).sigmoid().detach().numpy(), (len(test), -1))
