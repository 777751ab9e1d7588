"""The survival cohort: patients at half-yearly contacts, and the time to amputation and death."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from footwatch.errors import Refusal
from footwatch.learning import stored
from footwatch.learning.features import as_table, features
from footwatch.learning.site_model import load_own
from footwatch.site import Site
from footwatch.training.follow_up import LANDMARK_DAYS, FollowUp, informative
from footwatch.training.history import Timeline
from footwatch.training.study import Chances, Example, Outcome, Say, subgroups
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_survival.model import SurvivalModel
from footwatch_survival.own_forecast import FOOT_INPUTS, OwnForecast
from footwatch_survival.site_models import CAUSES, CoxRisks

INPUTS = [
    *("age", "female", "hba1c", "kidney_loss", "albumin", "anaemia", "smoking", "insulin"),
    *("heart_failure", "coronary_disease", "stroke", "dialysis", "lost_sensation"),
    *("artery_disease", "past_ulcer", "past_amputation", *FOOT_INPUTS),
]
_MINOR, _MAJOR, _DEATH = range(1, len(CAUSES) + 1)


@dataclass(frozen=True)
class _Row:
    values: dict[str, float]
    # To the first event, or to the last contact (cause 0); and to death or that contact.
    years: float
    cause: int
    years_alive: float
    died: bool


class SurvivalStudy:
    outcomes = (
        # Beside an open wound, the shipped figure is for major amputation only.
        Outcome("amputation_1y", "Any amputation within a year", 0.05, ranked_by_shipped=True),
        Outcome("death_1y", "Death within a year", 0.2),
    )
    measures = SurvivalModel.measures

    def __init__(self, site: Site) -> None:
        self.model = SurvivalModel(site)

    def examples(self, timeline: Timeline) -> Iterator[Example]:
        followed = FollowUp(timeline)
        operations = [
            (day, _MAJOR if "major_amputation" in done.concepts else _MINOR)
            for done in followed.whole.treatments("amputation", "major_amputation")
            if (day := followed.day(done.time))
        ]
        # A major amputation is often also coded as just an amputation, on the same day.
        operations.sort(key=lambda done: (done[0], -done[1]))
        end = (followed.last_day, _DEATH if followed.died else 0)
        for chart in followed.landmarks():
            day, case = chart.today, self.model.read(chart)
            cut = next((done for done in operations if done[0] > day), None)
            first, cause = cut or end
            spans = [(then - day).days / 365.25 for then in (first, followed.last_day)]
            row = _Row(
                case.profile.values | case.foot, spans[0], cause, spans[1], bool(followed.died)
            )
            happened = {
                "amputation_1y": followed.within_a_year(day, cut[0] if cut else None),
                "death_1y": followed.within_a_year(day, followed.died),
            }
            (shipped,) = self.model.forecast([case], [case.profile.values])
            yield Example(
                timeline.patient,
                day,
                LANDMARK_DAYS,
                row,
                {name: label for name, label in happened.items() if label is not None},
                {
                    key[0]: chance
                    for key, chance in self.figures(Assessment(survival=shipped)).items()
                },
                subgroups(chart) | {"Open wound": "yes" if case.grades else "no"},
            )

    def fit(self, examples: Sequence[Example], basis: str, say: Say) -> bytes:
        # Imported here because `footwatch models` uses a study without the training extra.
        from footwatch_survival.training.cox import breslow, fit_cox
        from footwatch_survival.training.site_fitters import Outcomes, fit_cause_specific_cox

        rows: list[_Row] = [example.inputs for example in examples if example.inputs.years > 0]
        table = as_table([row.values for row in rows])
        names = informative(table, INPUTS)
        say(f"Inputs: {', '.join(names)}")
        years, cause, alive, died = np.array(
            [(row.years, row.cause, row.years_alive, row.died) for row in rows]
        ).T
        try:
            data = Outcomes(names, features(table, names), years, cause)
        except ValueError as error:
            raise Refusal(f"the survival models cannot be fitted: {error}") from error
        if data.grid[-1] < 1:
            raise Refusal("too few patients were followed for a whole year")
        first = fit_cause_specific_cox(data)
        standard = first.imputer.standardise(data.columns)
        slopes = fit_cox(standard, alive, died, 1 / len(rows))[0]
        baseline = breslow(standard @ slopes, alive, died, first.years)[0]
        death = CoxRisks(names, first.imputer, first.years, slopes[None], baseline[None])
        return stored.to_json(OwnForecast(basis, first, death))

    def check(self, trained: bytes) -> None:
        load_own(trained, OwnForecast)

    def predict(self, trained: bytes, examples: Sequence[Example]) -> Chances:
        table = as_table([example.inputs.values for example in examples])
        curves = stored.from_json(trained, OwnForecast).curves(table)
        return {f"{name}_1y": curves[name][:, 0] for name in ("amputation", "death")}

    def figures(self, assessment: Assessment) -> dict[tuple[str, str], float]:
        given = {field.name: value for field, value in assessment.survival.ListFields()}
        return {(o.name, ""): given[o.name] for o in self.outcomes if o.name in given}
