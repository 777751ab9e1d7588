"""How often the worsening rule is wrong, on wounds whose true path is known."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

from footwatch_healing.areas import TRACED, Area
from footwatch_healing.margolis import MargolisItems
from footwatch_healing.path import Estimate, follow
from footwatch_healing.settings import HealingSettings
from footwatch_healing.worsening import growth

VISITS, GROWTH = 12, 1.25
# The weekly shrinkage of a steadily healing wound. The slowest takes three months to halve.
HEALING = (0.05, 0.2)
Path = list[Estimate]


def steady(wounds: int, noise: float, shrinkage: tuple[float, float] = HEALING) -> list[Path]:
    rng = np.random.default_rng(1)
    return [
        _seen(rng, np.full(VISITS - 1, 1 - rng.uniform(*shrinkage)), noise) for _ in range(wounds)
    ]


def turning(wounds: int, noise: float, turns: Sequence[int] = range(VISITS - 2)) -> list[Path]:
    """Wounds that heal for some weeks and then grow, up to their second visit of growth."""
    rng = np.random.default_rng(2)
    steps = (
        np.r_[np.full(rng.choice(turns), 1 - rng.uniform(*HEALING)), GROWTH, GROWTH]
        for _ in range(wounds)
    )
    return [_seen(rng, factors, noise) for factors in steps]


def ever_flagged(paths: list[Path], threshold: float) -> list[bool]:
    return [any(growth(path[:n], threshold) for n in range(2, len(path) + 1)) for path in paths]


def caught(paths: list[Path], threshold: float) -> list[bool]:
    return [bool(growth(path[:-1], threshold) or growth(path, threshold)) for path in paths]


def _seen(rng: np.random.Generator, factors: np.ndarray, noise: float) -> Path:
    """The rule keeps its default measuring error, whatever the true noise."""
    true = rng.lognormal(np.log(4), 0.6) * np.cumprod(np.r_[1, factors])
    measured = true * np.maximum(0.1, rng.normal(1, noise, len(true)))
    areas = [
        Area(date(2025, 1, 6) + timedelta(weeks=week), cm2, TRACED, ())
        for week, cm2 in enumerate(measured.tolist())
    ]
    prior = MargolisItems(None, areas[0].cm2 > 2, None).healed_by_20_weeks
    return follow(areas, HealingSettings().measuring_error, prior)
