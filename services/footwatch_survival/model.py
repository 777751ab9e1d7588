"""The survival service's model: threats to the limb, wound grades, death and amputation."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from footwatch.chart.chart import Chart
from footwatch.clinical import profile
from footwatch.clinical.profile import Profile, read_profile, record_results
from footwatch.learning import stored
from footwatch.learning.features import as_table
from footwatch.learning.site_model import load_own
from footwatch.site import Site
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.common_pb2 import Finding
from footwatch.v1.survival_pb2 import Survival, WoundGrade
from footwatch_survival import curves, examination, fever_and_sepsis, ischaemia, ukpds
from footwatch_survival.death import WEIGHTS, YOUNGEST, Band, DeathModel
from footwatch_survival.examination import Examination
from footwatch_survival.grading import grade_wound
from footwatch_survival.limbs import Limbs, unplaced_operations
from footwatch_survival.own_forecast import OwnForecast
from footwatch_survival.settings import SurvivalSettings
from footwatch_survival.threats import foot_findings
from footwatch_survival.ulcer_episodes import ulcer_episodes
from footwatch_survival.wound_rates import Rate, wound_rate

_INTERVAL = "The 95% interval covers the fit and any missing inputs"
_AT_HOME = f"A Cox model of people with diabetes living at home (NHANES). {_INTERVAL}."
_WITH_ULCER = (
    "A Cox model (NHANES), set to published survival after a foot ulcer (Chen et al., 2023)."
    f" {_INTERVAL}, but not the spread between studies."
)
_BOTH = "The death and amputation curves together, taken as independent."
_WHICH_LEG = "it does not say which leg was operated on; add the side"
_STALE = "the open wound has not been described lately"
Points = list[list[float]]


class Case(Struct, frozen=True):
    """All that the forecasts take from one chart."""

    profile: Profile
    grades: list[WoundGrade]
    findings: list[Finding]
    # The published rate of the worst open wound that was described lately.
    rate: Rate | None
    # Why the UKPDS equations do not fit a person who has no such rate.
    not_ukpds: str | None

    @property
    def old_enough(self) -> bool:
        return self.profile.values["age"] >= YOUNGEST

    @property
    def foot(self) -> dict[str, float]:
        """What a site's own model takes besides the profile."""
        return {
            "open_wound": float(bool(self.grades)),
            "wifi_stage": max((grade.wifi_stage_at_least for grade in self.grades), default=0),
            "foot_threat": float(bool(self.findings)),
        }


class SurvivalModel:
    name = "survival"
    measures = profile.MEASURES | {
        *fever_and_sepsis.MEASURES,
        *examination.MEASURES,
        *ischaemia.MEASURES,
    }

    def __init__(self, site: Site, trained: bytes | None = None, version: str = "") -> None:
        """`trained` is a site's own model, and `version` its name in the registry."""
        self.own = load_own(trained, OwnForecast) if trained else None
        self.settings = site.section("survival", SurvivalSettings)
        self.death = stored.load(WEIGHTS, DeathModel)
        self.version = version or f"1-{stored.fingerprint(self.death, self.settings.model_dump())}"

    def assess(self, charts: Sequence[Chart]) -> list[Assessment]:
        cases = [self.read(chart) for chart in charts]
        forecasts = self.forecast(cases, [case.profile.values for case in cases])
        made = []
        for chart, case, survival in zip(charts, cases, forecasts, strict=True):
            asked = (item for grade in case.grades for item in grade.grounds["wifi"].missing)
            assessment = Assessment(
                survival=None if chart.dead else survival,
                findings=case.findings,
                missing=dict.fromkeys(asked),
                episodes=ulcer_episodes(chart, self.settings),
            )
            for operation in unplaced_operations(chart, self.settings) if case.findings else ():
                assessment.set_aside.add(resource=operation.resource, reason=_WHICH_LEG)
            record_results(chart, case.profile, assessment)
            made.append(assessment)
        return made

    def read(self, chart: Chart) -> Case:
        person = read_profile(chart)
        limbs = Limbs(chart, person.feet, self.settings)
        wounds = [Examination(limbs, wound) for wound in chart.current_wounds]
        grades = [grade_wound(wound) for wound in wounds]
        findings = foot_findings(limbs, wounds, grades)
        graded = zip(wounds, grades, strict=True)
        rates = (wound_rate(seen, grade) for seen, grade in graded if chart.is_fresh(seen.wound))
        not_ukpds = _STALE if wounds else _not_ukpds(person, findings)
        return Case(person, grades, findings, max(rates, default=None), not_ukpds)

    def forecast(
        self, cases: Sequence[Case], rows: Sequence[Mapping[str, float]]
    ) -> list[Survival]:
        """`rows` are the cases' own inputs, or what-if versions of them."""
        made = self._shipped(cases, rows)
        if self.own and (covered := [n for n, c in enumerate(cases) if self.own.covers(c.foot)]):
            for n in covered:
                made[n] = Survival(wounds=cases[n].grades)
            table = as_table([cases[n].foot | dict(rows[n]) for n in covered])
            self.own.fill([made[n] for n in covered], table)
        return made

    def _shipped(
        self, cases: Sequence[Case], rows: Sequence[Mapping[str, float]]
    ) -> list[Survival]:
        table = as_table(rows)
        covered = np.array([[case.old_enough] for case in cases])
        death = self.death.predict(table, np.array([bool(case.grades) for case in cases]))
        death = Band(*(part * covered for part in death.parts))
        rates = np.array([_figures(case.rate) for case in cases]).T[..., None]
        published = Band(*np.broadcast_to(rates, (3, *death.estimate.shape)))
        hazard = ukpds.cumulative_hazard(table, self.death.typical)
        open_wound = curves.beside_published(death, published) if rates.any() else ()
        with_wound = [curves.as_lists(band) for band in open_wound]
        no_wound = [curves.as_lists(band) for band in curves.compete(death, hazard)]
        equations = ukpds.which(table)
        made = []
        for row, (case, dying) in enumerate(zip(cases, curves.as_lists(death), strict=True)):
            survival = Survival(wounds=case.grades)
            _add_death(survival, case, dying)
            if case.rate:
                three = [band[row][:1] for band in with_wound]
                _add_amputation(survival, case, three, "major", f"{case.rate.source}.")
            elif case.not_ukpds:
                survival.notes.append(f"No amputation figure: {case.not_ukpds}.")
            else:
                source = _ukpds_source(ukpds.EQUATIONS[int(equations[row])])
                _add_amputation(survival, case, [band[row] for band in no_wound], "any", source)
            made.append(survival)
        return made


def _figures(rate: Rate | None) -> tuple[float, float, float]:
    return (rate.estimate, rate.low, rate.high) if rate else (0, 0, 0)


def _not_ukpds(person: Profile, findings: list[Finding]) -> str | None:
    coded = person.feet.coded
    if findings:
        return "no published rate fits an active foot problem with no charted wound"
    if not coded("type_2_diabetes") or coded("type_1_diabetes"):
        return "the UKPDS equations are for type 2 diabetes"
    at_diagnosis = person.values["age"] - person.values["diabetes_years"]
    if math.isnan(at_diagnosis):
        return "the UKPDS equations need the dates of birth and of the diabetes' onset"
    return None if at_diagnosis >= 18 else "the UKPDS equations are for diabetes found in adults"


def _ukpds_source(equation: ukpds.Equation) -> str:
    disputed = " Its constant is disputed, by 7%." if equation is ukpds.AFTER_ULCER else ""
    return (
        f"UKPDS Outcomes Model 2, {equation.name}.{disputed} The range covers missing inputs and"
        " competing death, but not the equation's own error."
    )


def _add_death(survival: Survival, case: Case, points: Points) -> None:
    if not case.old_enough:
        survival.notes.append(
            f"No figure for death: the model is for a known age of {YOUNGEST} up."
        )
        return
    survival.death_1y, survival.death_5y = points[0][0], points[4][0]
    curves.fill(survival.death, points, _WITH_ULCER if case.grades else _AT_HOME)
    basis = survival.basis
    basis["death_1y"] = basis["death_5y"] = basis["death"] = "public-cohort"


def _add_amputation(
    survival: Survival, case: Case, three: list[Points], level: str, source: str
) -> None:
    amputated, died, free = three
    survival.amputation_1y, survival.amputation_level = amputated[0][0], level
    survival.basis["amputation_1y"] = survival.basis["amputation"] = "published"
    if len(amputated) == 5:
        survival.amputation_5y = amputated[4][0]
        survival.basis["amputation_5y"] = "published"
    curves.fill(survival.amputation, amputated, source)
    if case.old_enough:
        for name, points in (("death_before_amputation", died), ("amputation_free_survival", free)):
            curves.fill(getattr(survival, name), points, _BOTH)
            survival.basis[name] = "public-cohort"
