"""Train and evaluate: the same steps for every service."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression

from footwatch.errors import Refusal
from footwatch.learning.features import Array
from footwatch.learning.registry import SHIPPED, Registry, Verdict, Version
from footwatch.training.comparison import Comparison
from footwatch.training.history import Timeline
from footwatch.training.study import (
    FEWEST_TO_JUDGE,
    FEWEST_TO_TRAIN,
    Chances,
    Example,
    Outcome,
    Say,
    Study,
    cutoff,
    for_testing,
    for_training,
    labels,
    patients_with,
)


@dataclass(frozen=True)
class Evaluation:
    service: str
    version: Version
    verdict: Verdict
    splits: dict[str, list[Comparison]]


def cohort(study: Study, timelines: Iterable[Timeline]) -> list[Example]:
    return [example for timeline in timelines for example in study.examples(timeline)]


def train(
    study: Study, examples: Sequence[Example], registry: Registry, basis: str, say: Say
) -> Version:
    last_day = cutoff(examples, study.outcomes)
    training = for_training(examples, last_day)
    patients = len({example.patient for example in training})
    say(f"Training on {len(training):,} of {len(examples):,} predictions ({patients:,} patients).")
    for outcome in study.outcomes:
        had, spared = patients_with(training, outcome.name)
        say(f"{outcome.title}: {had:,} patients with it, {spared:,} without.")
        if outcome.decisive and min(had, spared) < FEWEST_TO_TRAIN:
            raise Refusal(
                f"too few events to train on. '{outcome.title}' needs {FEWEST_TO_TRAIN} patients"
                f" with it and {FEWEST_TO_TRAIN} without, and has {had} and {spared} once some are"
                " kept back for testing"
            )
    return registry.add(study.fit(training, basis, say), basis, last_day, patients, len(training))


def evaluate(
    study: Study, examples: Sequence[Example], registry: Registry, version: Version, basis: str
) -> Evaluation:
    """Records the verdict, which `Registry.promote` asks for."""
    if basis == "simulated" and version.basis != basis:
        raise Refusal("this record holds simulated patients, who cannot vouch for a site's model")
    rival = registry.state().in_use
    if rival == version.name:
        rival = (SHIPPED, *registry.state().promoted)[-2]
    last_day = max(v.last_day for v in registry.versions() if v.name in (version.name, rival))
    splits = {}
    for title, tested in for_testing(examples, last_day).items():
        new, old = (_chances(study, registry, name, tested) for name in (version.name, rival))
        unknown = np.full(len(tested), np.nan)
        splits[title] = [
            Comparison(o, tested, new.get(o.name, unknown), old.get(o.name, unknown))
            for o in study.outcomes
        ]
    verdict = Verdict(rival, _objections(splits))
    registry.judge(version, verdict)
    return Evaluation(registry.service, version, verdict, splits)


def _chances(study: Study, registry: Registry, name: str, examples: list[Example]) -> Chances:
    if examples and (trained := registry.trained(name)):
        return study.predict(trained, examples)
    return {outcome.name: _shipped(outcome, examples) for outcome in study.outcomes}


def _shipped(outcome: Outcome, examples: list[Example]) -> Array:
    """A rank becomes a chance by a fit to the very test set, which favours the shipped model."""
    said = np.array([example.shipped.get(outcome.name, np.nan) for example in examples])
    happened = labels(examples, outcome.name)
    known = ~np.isnan(said + happened)
    if outcome.ranked_by_shipped and len(set(happened[known])) == 2:
        ranks = rankdata(said[known])[:, None] / known.sum()
        fitted = LogisticRegression(C=100).fit(ranks, happened[known])
        said[known] = fitted.predict_proba(ranks)[:, 1]
    return said


def _objections(splits: dict[str, list[Comparison]]) -> list[str]:
    objections = []
    for title, comparisons in splits.items():
        for comparison in (c for c in comparisons if c.outcome.decisive):
            too_few = [f"fewer than {FEWEST_TO_JUDGE} patients with it, or without, to judge by"]
            faults = comparison.shortcomings() if comparison.enough else too_few
            objections += [f"{comparison.outcome.title} ({title.lower()}): {f}" for f in faults]
    return objections
