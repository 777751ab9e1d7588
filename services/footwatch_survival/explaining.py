"""The reasons behind the chances of death and amputation, and what-ifs. On request only."""

import math
from collections.abc import Iterator, Mapping

from footwatch.chart.chart import Chart
from footwatch.findings import evidence
from footwatch.learning import reasons
from footwatch.learning.features import as_table, features, input_of
from footwatch.v1.explanation_pb2 import Explanation, Reason
from footwatch.v1.survival_pb2 import ExplainSurvivalResponse, Survival, WhatIfSurvivalResponse
from footwatch_survival import ukpds
from footwatch_survival.model import Case, SurvivalModel
from footwatch_survival.own_forecast import FOOT_INPUTS, OwnForecast
from footwatch_survival.signs import distinct

_OF_AMPUTATION = ("hba1c", "hdl", "atrial_fibrillation", "past_amputation")
_COMPARED = "Compared with the average person with diabetes in a US health survey (NHANES)"
_REFERENCE_AGE_AT_DIAGNOSIS = 55


def explain(model: SurvivalModel, chart: Chart) -> ExplainSurvivalResponse:
    case = model.read(chart)
    (survival,) = model.forecast([case], [case.profile.values])
    if own := _covering(model, case):
        explanations = list(_own(own, chart, case))
    else:
        explanations = [*_amputation(model, chart, case, survival), *_death(model, chart, case)]
    return ExplainSurvivalResponse(
        survival=survival,
        explanations=explanations,
        adjustable=reasons.adjustable(chart, case.profile, _inputs(model, case)),
    )


def what_if(
    model: SurvivalModel, chart: Chart, changes: Mapping[str, float]
) -> WhatIfSurvivalResponse:
    case = model.read(chart)
    values = reasons.with_changes(chart, case.profile, _inputs(model, case), changes)
    if "uacr" in changes:
        values["urine_albumin"] = math.nan
    actual, changed = model.forecast([case, case], [case.profile.values, values])
    if case.rate and not _covering(model, case):
        changed.notes.append("The amputation figure follows the wound's grade, not these inputs.")
    return WhatIfSurvivalResponse(actual=actual, changed=changed, caution=reasons.CAUTION)


def _covering(model: SurvivalModel, case: Case) -> OwnForecast | None:
    return model.own if model.own and model.own.covers(case.foot) else None


def _inputs(model: SurvivalModel, case: Case) -> list[str]:
    if own := _covering(model, case):
        return [input_of(name) for name in own.first.names if name not in FOOT_INPUTS]
    return [*map(input_of, model.death.names), *_OF_AMPUTATION]


def _own(own: OwnForecast, chart: Chart, case: Case) -> Iterator[Explanation]:
    for name, effects in own.effects(as_table([case.profile.values | case.foot])).items():
        by_name = dict(zip(own.first.names, effects.tolist(), strict=True))
        terms = [
            reasons.weighed("", f"{label}: {_said(foot, case.foot[foot])}", by_name.pop(foot), [])
            for foot, label in FOOT_INPUTS.items()
            if foot in by_name
        ]
        rest = ((input_of(column), effect) for column, effect in by_name.items())
        yield Explanation(
            figure=f"{name}_1y",
            title=name.capitalize(),
            method="Compared with the average patient in this site's own model, weightiest first.",
            basis=own.basis,
            reasons=reasons.weightiest([*terms, *reasons.term_reasons(chart, case.profile, rest)]),
        )


def _said(foot: str, value: float) -> str:
    return "no" if not value else f"at least {value:g}" if foot == "wifi_stage" else "yes"


def _death(model: SurvivalModel, chart: Chart, case: Case) -> Iterator[Explanation]:
    if not case.old_enough:
        return
    death = model.death
    standard = death.imputer.standardise(features(as_table([case.profile.values]), death.names))[0]
    effects = zip(map(input_of, death.names), (standard * death.coefficients).tolist(), strict=True)
    terms = reasons.term_reasons(chart, case.profile, effects)
    if case.grades:
        shift = math.log(death.open_ulcer_baseline[-1] / death.baseline[-1])
        named = [s for w in chart.current_wounds for s in (w.diagnoses or w.values)[-1:]]
        shown = [evidence(chart, source, "Open ulcer") for source in named]
        terms.append(reasons.weighed("", "An open ulcer", shift, shown))
    yield Explanation(
        figure="death_5y",
        title="Death",
        method=f"{_COMPARED}, weightiest first.",
        basis="public-cohort",
        reasons=reasons.weightiest(terms),
    )


def _amputation(
    model: SurvivalModel, chart: Chart, case: Case, survival: Survival
) -> Iterator[Explanation]:
    if not survival.amputation_level:
        return
    method = survival.amputation.source
    if case.rate:
        grounds = [grade.grounds["wifi"] for grade in case.grades]
        shown = distinct(item for ground in grounds for item in ground.evidence)
        asked = dict.fromkeys(item for ground in grounds for item in ground.missing)
        terms = [Reason(text=item.text, evidence=[item]) for item in shown]
        terms += [Reason(text=f"Not known. {item}") for item in asked]
    else:
        terms = _ukpds_terms(model, chart, case)
        method += f" {_COMPARED}, diagnosed at {_REFERENCE_AGE_AT_DIAGNOSIS}."
    yield Explanation(
        figure="amputation_1y",
        title=f"{survival.amputation_level.capitalize()} amputation",
        method=method,
        basis="published",
        reasons=terms,
    )


def _ukpds_terms(model: SurvivalModel, chart: Chart, case: Case) -> list[Reason]:
    table = as_table([case.profile.values])
    known = {name: float(column[0]) for name, column in ukpds.inputs(table).items()}
    weights = dict(ukpds.EQUATIONS[int(ukpds.which(table)[0])].terms)
    onset_weight = weights.pop("age_at_diagnosis", 0)
    urine = "urine_albumin" if "urine_albumin" in case.profile.sources else "uacr"
    effects = [
        (urine if name == "albuminuria" else name, weight * (known[name] - usual))
        for name, weight in weights.items()
        if not math.isnan(known[name])
        for usual, _ in [model.death.typical.get(name, (0, 0))]
    ]
    said = f"Diabetes found at age {known['age_at_diagnosis']:g}"
    shown = [evidence(chart, source, said) for source in case.profile.sources["diabetes_years"]]
    effect = onset_weight * (known["age_at_diagnosis"] - _REFERENCE_AGE_AT_DIAGNOSIS)
    onset = reasons.weighed("", said, effect, shown)
    return reasons.weightiest([*reasons.term_reasons(chart, case.profile, effects), onset])
