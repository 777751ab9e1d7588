"""Trains a forecaster, calibrates it, and writes it as ONNX."""

import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from footwatch.training.study import FEWEST_TO_TRAIN, Example, Say, drawn, labels, patients_with
from footwatch_healing.sequence import LAYOUT, OUTCOMES, padded
from footwatch_healing.training.networks import Forecaster, SequenceNetwork

_BATCH, _STEPS = 128, 200
_FEWEST_EPOCHS, _MOST_EPOCHS = 6, 25
# Inputs and visits are blanked at random, so that gaps and explanations are nothing new to it.
_BLANKED = 0.02


def fit_sequence(examples: Sequence[Example], basis: str, say: Say) -> bytes:
    network = fit(SequenceNetwork, examples, say, rate=1e-2)
    learnt = [name for name in OUTCOMES if min(patients_with(examples, name)) >= FEWEST_TO_TRAIN]
    about = {"layout": LAYOUT, "basis": basis, "learnt": " ".join(learnt)}
    return export(network, tensors(examples[:2]), about)


def tensors(examples: Sequence[Example]) -> tuple[Tensor, ...]:
    return tuple(map(torch.from_numpy, padded([e.inputs for e in examples]).values()))


def fit(
    make: Callable[[], Forecaster], examples: Sequence[Example], say: Say, rate: float
) -> Forecaster:
    """A trial run, checked on a fifth of the patients, sets the epochs and the calibration.

    The network is then trained again on everyone.
    """
    inputs = tensors(examples)
    targets = torch.tensor(np.column_stack([labels(examples, name) for name in OUTCOMES])).float()
    held = torch.tensor([drawn(example.patient, "validation") for example in examples])
    checking = [part[held] for part in inputs]
    # A small cohort needs more passes to take as many steps.
    epochs = min(_MOST_EPOCHS, max(_FEWEST_EPOCHS, _STEPS * _BATCH // len(examples)))
    trials = []
    for trial in _epochs(make, [part[~held] for part in inputs], targets[~held], epochs, rate):
        with torch.no_grad():
            logits = trial.logits(*checking)
            trials.append((float(_loss(trial.chances(logits), targets[held])), logits))
        say(f"Epoch {len(trials)} of {epochs}: validation loss {trials[-1][0]:.4f}")
    best = min(range(epochs), key=lambda epoch: trials[epoch][0])
    say("Training on everyone")
    *_, network = _epochs(make, inputs, targets, best + 1, rate)
    _calibrate(network, trials[best][1], targets[held])
    return network


def _epochs(
    make: Callable[[], Forecaster],
    inputs: Sequence[Tensor],
    targets: Tensor,
    epochs: int,
    rate: float,
) -> Iterator[Forecaster]:
    torch.manual_seed(0)
    network, (visits, lengths, chart) = make(), inputs
    network.visit_scores.adapt(visits.flatten(0, 1))
    network.chart_scores.adapt(chart)
    trained = [weights for weights in network.parameters() if weights.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=0.4)
    steps = epochs * math.ceil(len(targets) / _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for _ in range(epochs):
        network.train()
        for batch in torch.split(torch.randperm(len(targets)), _BATCH):
            seen = _blanked(_blanked(visits[batch], (1, -1)), (-1, 1))
            chances = network(seen, lengths[batch], _blanked(chart[batch], (-1,)))
            optimiser.zero_grad()
            _loss(chances, targets[batch]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
        yield network.eval()


def _blanked(values: Tensor, shape: tuple[int, ...]) -> Tensor:
    """In `shape`, 1 blanks along the whole of that axis."""
    sizes = [
        size if wanted < 0 else 1 for size, wanted in zip(values.shape[1:], shape, strict=True)
    ]
    return values.masked_fill(torch.rand(len(values), *sizes) < _BLANKED, torch.nan)


def _loss(chances: Tensor, targets: Tensor) -> Tensor:
    known = ~targets.isnan()
    return functional.binary_cross_entropy(chances[known].clamp(1e-6, 1 - 1e-6), targets[known])


def _calibrate(network: Forecaster, logits: Tensor, targets: Tensor) -> None:
    """Platt scaling, held near no change so that a few patients cannot bend it far."""
    scaling = [network.slope.requires_grad_(), network.shift.requires_grad_()]
    optimiser = torch.optim.LBFGS(scaling, max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        change = ((network.slope - 1) ** 2 + network.shift**2).mean()
        total = _loss(network.chances(logits), targets) + 20 * change / len(targets)
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]


def export(network: Forecaster, sample: tuple[Tensor, ...], about: dict[str, str]) -> bytes:
    traced = io.BytesIO()
    axes = {name: {0: "batch"} for name in ("visits", "lengths", "chart", "chances")}
    axes["visits"][1] = "visit"
    # The tracing exporter writes no source paths into the file. It warns of batch sizes, which a
    # test shows to be safe here.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            sample,
            traced,  # type: ignore[arg-type]
            input_names=["visits", "lengths", "chart"],
            output_names=["chances"],
            dynamic_axes=axes,
            opset_version=20,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    onnx.helper.set_model_props(model, about)
    return bytes(model.SerializeToString())
