"""Model cards: Markdown, in which an evaluation writes the results between two marks."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy.stats import binomtest

from footwatch.learning.features import BEYOND_ORDINARY, LABELS, Array
from footwatch.training.scoring import Score

_GROUPS = 5
_START, _END = "<!-- results: written by footwatch evaluate -->", "<!-- end of results -->"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def write_card(path: Path, blocks: Iterable[str]) -> str:
    """Replaces the card's results and gives them back. Its title and other prose stay."""
    results = "\n\n".join(
        block if block[0] in "|#!" else textwrap.fill(block, 100, break_on_hyphens=False)
        for block in blocks
    )
    card = path.read_text("utf-8") if path.exists() else f"# {path.stem}\n"
    before, _, rest = card.partition(_START)
    after = rest.partition(_END)[2] or "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{before.rstrip()}\n\n{_START}\n\n{results}\n\n{_END}{after}", "utf-8")
    return results


def calibration_plot(path: Path, panels: Mapping[str, tuple[Array, Array]]) -> str:
    """Plots (predicted, observed) by fifths of the prediction, and gives the Markdown for it."""
    figure = Figure(figsize=(3.8 * len(panels), 3.6), layout="constrained")
    for place, (title, (predicted, observed)) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(1, len(panels), place)
        for group in np.array_split(np.argsort(predicted), _GROUPS):
            seen = binomtest(int(observed[group].sum()), len(group))
            expected = predicted[group].mean()
            axes.plot([expected] * 2, seen.proportion_ci(), color="tab:blue")
            axes.plot(expected, seen.statistic, "o", color="tab:blue")
        axes.axline((0, 0), slope=1, color="grey", linestyle=":")
        axes.set(title=title, xlabel="Predicted", ylabel="Observed, with 95% interval")
    path.parent.mkdir(parents=True, exist_ok=True)
    with rc_context({"svg.hashsalt": "footwatch", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    return f"![Observed against predicted, by fifths of the held-out prediction]({path.name})"


def comparison(measure: str, scores: Mapping[str, Score]) -> str:
    """From scores named `ordinary` and `full`, each with a `_baseline`."""
    inputs = {"ordinary": "**Ordinary EHR record**", "full": "With examination and history"}
    rows = []
    for name, label in inputs.items():
        ours, theirs = scores[name], scores[f"{name}_baseline"]
        rows.append([label, f"{ours:.3f}", f"{theirs:.3f}", f"{ours - theirs:+.3f}"])
    return table(["Inputs", f"{measure} of this model", "Baseline", "Paired gain"], rows)


def listed(inputs: Sequence[str]) -> str:
    usual = "; ".join(LABELS[name] for name in inputs if name not in BEYOND_ORDINARY)
    further = "; ".join(LABELS[name] for name in inputs if name in BEYOND_ORDINARY)
    return (
        f"Inputs of an ordinary record: {usual}. Further inputs: {further}. Race is not an input,"
        " and neither is whether a value was missing."
    )
