"""The PODUS rule (Chappell et al., BMJ Open Diab Res Care 2021;9:e002150)."""

from footwatch.chart.chart import Chart
from footwatch.clinical.feet import Feet, Status

# By score: an ulcer within two years, with its 95% interval.
ULCER_2Y = (
    (0.024, 0.015, 0.039),
    (0.060, 0.035, 0.095),
    (0.140, 0.085, 0.213),
    (0.292, 0.192, 0.410),
    (0.511, 0.379, 0.641),
)


def items(chart: Chart, feet: Feet) -> dict[str, tuple[int, Status]] | None:
    """Each item's points. It is for examined adults with no current ulcer."""
    unexamined = feet.monofilament.present is None or feet.pulse_absent.present is None
    if unexamined or chart.current_wounds or (chart.age or 0) < 18:
        return None
    history = [*feet.ulcers, *feet.amputations]
    weighted = {
        "Monofilament not felt": (1, feet.monofilament),
        "A pedal pulse absent": (1, feet.pulse_absent),
        "Past ulcer or amputation": (2, Status(bool(history), history)),
    }
    return {text: (points * bool(s.present), s) for text, (points, s) in weighted.items()}
