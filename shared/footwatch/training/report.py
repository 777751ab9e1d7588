"""An evaluation as one HTML file. It holds totals, and no patient's data."""

import io
from base64 import b64encode

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from footwatch.learning.features import Array
from footwatch.training.comparison import Comparison
from footwatch.training.scoring import calibration
from footwatch.training.workflow import Evaluation

_THRESHOLDS = np.linspace(0.02, 0.9, 45)


def render(evaluation: Evaluation) -> str:
    loader = PackageLoader("footwatch.training", ".")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.filters.update(score=_score, plots=_plots)
    return pages.get_template("report.html").render(vars(evaluation))


def _score(score: object, spec: str = ".3f") -> str:
    return format(score, spec)


def _plots(comparison: Comparison) -> str:
    figure = Figure(figsize=(8, 3.2))
    figure.subplots_adjust(0.08, 0.15, 0.98, 0.9, wspace=0.3)
    left, right = figure.subplots(1, 2)

    def net_benefit(chances: Array) -> list[float]:
        return [comparison.benefits(chances, threshold).mean() for threshold in _THRESHOLDS]

    for label, model in (("New", comparison.new), ("In use", comparison.in_use)):
        left.plot(*calibration(model.chances, comparison.happened), "o-", label=label)
        right.plot(_THRESHOLDS, net_benefit(model.chances))
    rate, everyone = comparison.happened.mean(), net_benefit(np.ones(len(comparison.happened)))
    right.plot(_THRESHOLDS, everyone, ":", color="grey", label="Act on everyone")
    left.axline((0, 0), slope=1, color="grey", linestyle=":")
    left.set(title="Calibration", xlabel="Predicted", ylabel="Observed")
    right.set(title="Net benefit", xlabel="Threshold", ylim=(-0.1 * rate, 1.1 * rate))
    left.legend()
    right.legend()
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{b64encode(drawn.getvalue()).decode()}"
