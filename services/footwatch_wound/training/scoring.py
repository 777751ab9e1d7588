"""Scores with 95% intervals, and the results section of a model card."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from footwatch_wound.pixels import Floats, Mask

_START, _END = "<!-- results: written by footwatch evaluate -->", "<!-- end of results -->"


def with_interval(score: Callable[[Floats], float], rows: Floats, digits: int = 1) -> str:
    """A percentile bootstrap over rows, each of which is one photo or one person."""
    draws = np.random.default_rng(0).integers(len(rows), size=(1000, len(rows)))
    low, high = np.nanpercentile([score(rows[draw]) for draw in draws], (2.5, 97.5))
    return f"{score(rows):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def share(outcomes: Sequence[bool]) -> str:
    """With Wilson's interval, which stays honest at 0% and 100%."""
    count, total = int(sum(outcomes)), len(outcomes)
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count} of {total}, {count / total:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def overlap(found: Mask, truth: Mask) -> tuple[int, int]:
    """The numerator and denominator of Dice."""
    return 2 * int((found & truth).sum()), int(found.sum() + truth.sum())


def pooled_dice(overlaps: Floats) -> float:
    total = overlaps[:, 1].sum()
    return float(100 * overlaps[:, 0].sum() / total) if total else np.nan


def mean_dice(overlaps: Floats) -> float:
    """A photo rightly found empty scores 100."""
    shared, total = overlaps.T
    return float(100 * np.where(total > 0, shared / np.maximum(total, 1), 1).mean())


def write_results(card: Path, results: str) -> None:
    """Replace the card's results, and keep its prose."""
    text = card.read_text("utf-8") if card.exists() else f"# {card.stem}\n"
    if _START not in text:
        text += f"\n{_START}\n{_END}\n"
    section = f"{_START}\n\n{results}\n\n{_END}"
    card.parent.mkdir(parents=True, exist_ok=True)
    card.write_text(re.sub(f"{_START}.*{_END}", lambda _: section, text, flags=re.S), "utf-8")
