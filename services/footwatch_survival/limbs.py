"""What is wrong with the legs now: diagnoses that still stand, and measured perfusion."""

from datetime import datetime, timedelta
from functools import cached_property

from footwatch.chart.chart import Chart
from footwatch.chart.facts import BodySite, Diagnosis, Side, Treatment
from footwatch.chart.values import Measured
from footwatch.chart.wounds import Wound
from footwatch.findings import evidence
from footwatch.learning.feet import STIFF_ABI, Feet, began
from footwatch.v1.common_pb2 import Evidence
from footwatch_survival import systemic
from footwatch_survival.settings import SurvivalSettings
from footwatch_survival.signs import Grade, Sign
from footwatch_survival.wifi import ISCHAEMIA_LIMITS

_PERFUSION = {
    "toe_pressure": "Toe pressure {}{:g} mmHg",
    "tcpo2": "TcPO2 {}{:g} mmHg",
    "abi": "Ankle-brachial index {}{:g}",
    "ankle_pressure": "Ankle pressure {}{:g} mmHg",
}
_AT_THE_TOE = ("toe_pressure", "tcpo2")
_ISCHAEMIC = {"acute_limb_ischaemia", "critical_ischaemia", "rest_pain", "ischaemic_ulcer"}
_CUT_AWAY = {"gangrene", "osteomyelitis", "foot_abscess", "foot_infection", "deep_infection"}


def same_foot(a: Side | None, b: Side | None) -> bool:
    return a is None or b is None or a == b


class Limbs:
    def __init__(self, chart: Chart, feet: Feet, settings: SurvivalSettings) -> None:
        self.chart = chart
        self.feet = feet
        self.settings = settings
        self.concepts = {c for d in chart.facts(Diagnosis) if d.active for c in d.concepts}
        self._standing: dict[str, list[Diagnosis]] = {}

    @cached_property
    def fever(self) -> Sign | None:
        return systemic.fever(self.chart, self.settings)

    @cached_property
    def sepsis(self) -> Sign | None:
        return systemic.sepsis(self.chart, self.settings)

    def standing(self, concept: str, side: Side | None = None) -> list[Diagnosis]:
        """Recent, active diagnoses that may be of this foot and have not been operated on since."""
        if concept not in self.concepts:
            return []
        if concept not in self._standing:
            current = self.chart.current(concept, timedelta(days=self._days(concept)))
            here = [d for d in current if _may_be_leg(d, concept)]
            self._standing[concept] = [d for d in here if not self._treated(d, concept, here)]
        return [d for d in self._standing[concept] if same_foot(d.site.side, side)]

    def stands_until(self, diagnosis: Diagnosis, concept: str) -> datetime:
        """When time alone ends a diagnosis that `standing` gave for this concept."""
        return self.chart.diagnosis_until(diagnosis, concept, timedelta(days=self._days(concept)))

    def ischaemic_diagnoses(self, wound: Wound) -> list[Diagnosis]:
        """Codes that call this wound or its leg ischaemic, with no better news since."""
        own = [d for d in wound.diagnoses if "ischaemic_ulcer" in d.concepts and d.active]
        own = [d for d in own if d.time and not self._treated(d, "ischaemic_ulcer", own)]
        side = wound.site.side
        coded = own + self.standing("critical_ischaemia", side) + self.standing("rest_pain", side)
        good = [v.time for v in self._perfusion_tests(side)[0] if not _ischaemia_grade(v)]
        if self.perfusion(side).high > 0 or not good:
            return coded
        return [d for d in coded if d.time is None or d.time >= max(good)]

    def perfusion(self, side: Side | None) -> Grade:
        """The WIfI ischaemia grade. Where the side is unknown, it could be either leg's."""
        tests, stiff = self._perfusion_tests(side)
        if not tests:
            foot = f"{side} foot" if side else "foot with the wound"
            ask = "ankle-brachial index and toe pressure"
            if stiff:
                ask = "toe pressure or TcPO2, since an ankle-brachial index over 1.3 is unreliable"
            shown = [self._shown(value) for value in stiff]
            return Grade(0, 3, shown, f"Perfusion of the {foot}: measure {ask}")
        worst = max(tests, key=_ischaemia_grade)
        grade = _ischaemia_grade(worst)
        if side is None and {v.site.side for v in tests} in ({"left"}, {"right"}) and not grade:
            return Grade(0, 3, [], "Which foot the wound is on: only one foot's perfusion is known")
        if worst.bound in ("<", "<=") and grade < 3:
            return Grade(grade, 3, [self._shown(worst)], "An exact perfusion figure")
        return Grade(grade, grade, [self._shown(worst)])

    def _perfusion_tests(self, side: Side | None) -> tuple[list[Measured], list[Measured]]:
        """The tests that decide, and the ankle indices too high to trust."""
        if side is None:
            left, right = self._perfusion_tests("left"), self._perfusion_tests("right")
            return left[0] + right[0], left[1] + right[1]
        window = timedelta(days=self.settings.perfusion_days)
        operations = self.chart.treatments("revascularisation")
        latest: dict[str, list[Measured]] = {}
        for measure in _PERFUSION:
            values = [
                v
                for v in self.chart.series(measure)
                if same_foot(v.site.side, side)
                and self.chart.within(v.time, window)
                and not any(self._follows(t, v.time, side, [], strictly=True) for t in operations)
            ]
            # A result with no side does not replace one that names this foot, unless it is worse.
            for named in (True, False):
                group = [v for v in values if bool(v.site.side) == named]
                last = [
                    v for v in group if self.chart.day(v.time) == self.chart.day(group[-1].time)
                ]
                if (
                    named
                    or not latest[measure]
                    or (last and last[0].time > latest[measure][0].time)
                ):
                    latest[measure] = latest.get(measure, []) + last
        stiff = [v for v in latest["abi"] if v.above(STIFF_ABI)]
        toe = [v for measure in _AT_THE_TOE for v in latest[measure]]
        ankle = [
            v for v in latest["abi"] + latest["ankle_pressure"] if _ischaemia_grade(v) or not stiff
        ]
        if not toe:
            return ankle, stiff
        # The toe decides, unless the ankle has got worse since.
        day = self.chart.day(max(v.time for v in toe))
        return toe + [v for v in ankle if self.chart.day(v.time) > day], stiff

    def _shown(self, value: Measured) -> Evidence:
        text = _PERFUSION[value.measure].format(value.bound or "", value.value)
        return evidence(self.chart, value, text)

    def _days(self, concept: str) -> int:
        if concept == "acute_limb_ischaemia":
            return self.settings.acute_ischaemia_days
        if concept in ("gangrene", "osteomyelitis", "rest_pain", "critical_ischaemia"):
            return self.settings.lasting_threat_days
        return self.settings.infection_days

    def _treated(self, diagnosis: Diagnosis, concept: str, alike: list[Diagnosis]) -> bool:
        cures = self.chart.treatments("major_amputation")
        if concept in _ISCHAEMIC:
            cures += self.chart.treatments("revascularisation")
        elif concept in _CUT_AWAY:
            minor = self.chart.treatments("amputation")
            cures += [cut for cut in minor if _removes(cut.site, diagnosis.site)]
        since, side = began(diagnosis), diagnosis.site.side
        return any(self._follows(cure, since, side, alike) for cure in cures)

    def _follows(
        self,
        operation: Treatment,
        since: datetime | None,
        side: Side | None,
        alike: list[Diagnosis],
        *,
        strictly: bool = False,
    ) -> bool:
        """Whether it was done later, on that leg. With a side unsaid, no other leg may be ill."""
        if operation.time is None or since is None or operation.time < since:
            return False
        if strictly and operation.time == since:
            return False
        if side and operation.site.side:
            return side == operation.site.side
        sites = (
            operation.site,
            *(d.site for d in alike),
            *(w.site for w in self.chart.current_wounds),
        )
        return len({side, *(site.side for site in sites)} - {None}) <= 1


def _may_be_leg(diagnosis: Diagnosis, concept: str) -> bool:
    """Gangrene of the bowel and osteomyelitis of the spine are not ours."""
    of_the_leg = concept in _ISCHAEMIC or concept == "lower_limb_cellulitis"
    of_the_leg |= concept == "gangrene" and diagnosis.site.on_leg
    return (
        of_the_leg or "limb_gangrene" in diagnosis.concepts or diagnosis.site.on_foot is not False
    )


def _removes(cut: BodySite, diseased: BodySite) -> bool:
    """A minor amputation leaves the heel, and one toe's leaves the other toes."""
    return diseased.regions != {"heel"} and cut.could_be(diseased)


def _ischaemia_grade(value: Measured) -> int:
    return sum(value.below(limit) for limit in ISCHAEMIA_LIMITS[value.measure])
