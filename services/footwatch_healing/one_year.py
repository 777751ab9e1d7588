"""The chance of healing within a year without amputation, fitted on the Morbach cohort."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path

WEIGHTS = Path(__file__).parent / "weights" / "healing-1y.json"
# Each is 0 or 1. `severe` is Wagner 3 to 5: an abscess, infected bone or gangrene.
INPUTS = {
    "artery_disease": "peripheral artery disease",
    "severe": "the wound's depth",
    "dialysis": "dialysis",
}


def terms(inputs: Mapping[str, float]) -> list[float]:
    """A deep infection does its harm mostly in a foot that is short of blood."""
    return [*(inputs[name] for name in INPUTS), inputs["artery_disease"] * inputs["severe"]]


@dataclass(frozen=True)
class OneYearModel:
    intercept: float
    coefficients: list[float]
    prevalence: dict[str, float]

    def chance(self, inputs: Mapping[str, bool | None]) -> float:
        """An unknown input is taken to be as common as it was in the cohort."""
        likely = [self.prevalence[n] if inputs[n] is None else bool(inputs[n]) for n in INPUTS]
        total = 0.0
        for case in product((0, 1), repeat=len(INPUTS)):
            weight = math.prod(p if held else 1 - p for p, held in zip(likely, case, strict=True))
            row = terms(dict(zip(INPUTS, case, strict=True)))
            logit = self.intercept + sum(c * x for c, x in zip(self.coefficients, row, strict=True))
            total += weight / (1 + math.exp(-logit))
        return total
