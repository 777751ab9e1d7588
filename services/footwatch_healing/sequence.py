"""The sequence model, served with ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from footwatch_healing.inputs import (
    CHART_INPUTS,
    SIGNS,
    VISIT_COLUMNS,
    VISIT_INPUTS,
    Floats,
    Inputs,
)

WEIGHTS = Path(__file__).parent / "weights" / "healing-sequence.onnx"
HORIZONS = (4, 8, 12, 20)
OUTCOMES = ("worse", *(f"{sign}_worse" for sign in SIGNS), *(f"healed_{n}w" for n in HORIZONS))
# A model's file names these, so that it is never fed the columns of another release.
LAYOUT = " ".join([*VISIT_COLUMNS, *CHART_INPUTS, *OUTCOMES])

Chances = dict[str, float]


@dataclass(frozen=True)
class Explained:
    """The chances, and how far they stand above what they would be without each input or visit."""

    chances: Chances
    by_input: dict[str, Chances]
    by_visit: list[Chances]


def padded(batch: Sequence[Inputs]) -> dict[str, np.ndarray]:
    lengths = [len(inputs.visits) for inputs in batch]
    visits = np.full((len(batch), max(lengths), len(VISIT_COLUMNS)), np.nan, np.float32)
    for row, inputs in zip(visits, batch, strict=True):
        row[: len(inputs.visits)] = inputs.visits
    chart = np.array([inputs.chart for inputs in batch])
    return {"visits": visits, "lengths": np.array(lengths, np.int64), "chart": chart}


class SequenceModel:
    def __init__(self, onnx: bytes) -> None:
        import onnxruntime  # Most hospitals have no such model in use.

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
        about = self._session.get_modelmeta().custom_metadata_map
        if about.get("layout") != LAYOUT:
            raise ValueError(
                "this model takes other inputs than this release gives: train it again"
            )
        self.basis: str = about["basis"]
        # The outcomes that its training data had enough of.
        self.learnt: list[str] = about["learnt"].split()

    def predict(self, batch: Sequence[Inputs]) -> Floats:
        """A row for each course, and a column for each of OUTCOMES."""
        return self._run(padded(batch))

    def explain(self, inputs: Inputs) -> Explained:
        """One call scores the course, and a copy with each input or visit blanked."""
        names = [*VISIT_INPUTS, *CHART_INPUTS.values()]
        feed = padded([inputs] * (1 + len(names) + len(inputs.visits)))
        for row, columns in enumerate(VISIT_INPUTS.values(), 1):
            feed["visits"][row][:, [VISIT_COLUMNS.index(column) for column in columns]] = np.nan
        for column in range(len(CHART_INPUTS)):
            feed["chart"][1 + len(VISIT_INPUTS) + column, column] = np.nan
        for visit in range(len(inputs.visits)):
            feed["visits"][1 + len(names) + visit, visit] = np.nan
        chances = self._run(feed)
        moved = [self._named(row) for row in chances[0] - chances[1:]]
        by_input = dict(zip(names, moved, strict=False))
        return Explained(self._named(chances[0]), by_input, moved[len(names) :])

    def _run(self, feed: dict[str, np.ndarray]) -> Floats:
        chances: Floats = self._session.run(None, feed)[0]
        return chances

    def _named(self, row: Floats) -> Chances:
        return {n: p for n, p in zip(OUTCOMES, row.tolist(), strict=True) if n in self.learnt}
