"""The simulator's outcomes beside the published ones that it was tuned to."""

from dataclasses import dataclass

import numpy as np

from footwatch_healing.simulation.disease import Case, Hospital, draw_case


@dataclass(frozen=True)
class Rate:
    outcome: str
    published: float
    source: str
    happened: list[bool]


def rates(patients: int, seed: int = 0) -> list[Rate]:
    rng = np.random.default_rng(seed)
    cases = [draw_case(rng, Hospital()) for _ in range(patients)]
    at_four_weeks = [case for case in cases if len(case.days) > 28 or case.ending == "healed"]
    fast = [case for case in at_four_weeks if _reduction(case) > 0.53]
    slow = [case for case in at_four_weeks if _reduction(case) <= 0.53]
    infected = [case for case in cases if _infected(case)]
    ischaemic = [case for case in cases if case.person.artery_disease]

    def ended(group: list[Case], ending: str, days: int) -> list[bool]:
        return [case.ending.endswith(ending) and len(case.days) <= days for case in group]

    return [
        Rate("Healed by 12 weeks", 0.242, "Margolis 1999", ended(cases, "healed", 84)),
        Rate("Healed by 20 weeks", 0.47, "Margolis 2003", ended(cases, "healed", 140)),
        Rate("Healed by a year", 0.635, "Morbach 2012", ended(cases, "healed", 365)),
        Rate("Healed by 12 weeks, if fast at 4", 0.58, "Sheehan 2003", ended(fast, "healed", 84)),
        Rate("Healed by 12 weeks, if slow at 4", 0.09, "Sheehan 2003", ended(slow, "healed", 84)),
        Rate("Ever infected", 0.55, "Armstrong 2023", list(map(_infected, cases))),
        Rate(
            "Amputation in a year, if infected",
            0.174,
            "Ndosi 2018",
            ended(infected, "amputation", 365),
        ),
        Rate(
            "Major amputation in a year, if ischaemic",
            0.066,
            "Meloni 2020",
            ended(ischaemic, "major_amputation", 365),
        ),
        Rate("Died in a year", 0.131, "Chen 2023", [case.death_day <= 365 for case in cases]),
    ]


def _reduction(case: Case) -> float:
    return 1 - case.days[28].area_cm2 / case.days[0].area_cm2 if len(case.days) > 28 else 1


def _infected(case: Case) -> bool:
    return any(day.infected for day in case.days)
