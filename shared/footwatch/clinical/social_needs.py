"""Social needs on the chart. A need that nobody asked about is neither present nor absent."""

from dataclasses import dataclass

from footwatch.chart.chart import Chart
from footwatch.clinical.feet import Feet, Source


@dataclass(frozen=True)
class SocialNeed:
    label: str
    concepts: tuple[str, ...]
    answers: tuple[tuple[str, str], ...]  # (question, the answer that shows the need)


SOCIAL_NEEDS = {
    "food_need": SocialNeed(
        "Short of food",
        ("food_insecurity",),
        (
            ("food_worry", "need"),
            ("food_ran_out", "need"),
            ("food_risk", "need"),
            ("went_without", "food"),
        ),
    ),
    "money_need": SocialNeed(
        "Short of money",
        ("low_income",),
        (("money_strain", "need"), ("went_without", "need"), ("utilities", "need")),
    ),
    "schooling_need": SocialNeed(
        "Little schooling", ("little_schooling",), (("education", "need"),)
    ),
    "insurance_need": SocialNeed(
        "Uninsured or on Medicaid",
        ("under_insured",),
        (("insurance", "uninsured"), ("insurance", "medicaid")),
    ),
    "housing_need": SocialNeed(
        "No steady housing",
        ("homelessness", "unstable_housing"),
        (("housing", "homeless"), ("housing", "need"), ("housing_worry", "need")),
    ),
    "transport_need": SocialNeed("No transport", ("no_transport",), (("transport", "need"),)),
    "work_need": SocialNeed("Unemployed", ("unemployed",), (("employment", "need"),)),
    "company_need": SocialNeed(
        "Alone or isolated", ("lives_alone",), (("social_contact", "need"),)
    ),
    "other_need": SocialNeed("Other social circumstances", ("social_circumstance",), ()),
}
MEASURES = {"household_size", *(q for need in SOCIAL_NEEDS.values() for q, _ in need.answers)}
_CONCEPTS = {concept for need in SOCIAL_NEEDS.values() for concept in need.concepts}
_NAMED = _CONCEPTS - {"social_circumstance"}


def social_needs(chart: Chart, feet: Feet) -> dict[str, Source]:
    """Each need that stands, with what shows it. A question's latest answers decide."""
    found: dict[str, Source] = {}
    if _CONCEPTS.isdisjoint(feet.concepts) and MEASURES.isdisjoint(chart.measures):
        return found
    for name, need in SOCIAL_NEEDS.items():
        for diagnosis in feet.coded(*need.concepts):
            if diagnosis.active and (name != "other_need" or not diagnosis.concepts & _NAMED):
                found[name] = diagnosis
        for question, answer in need.answers:
            given = [value for value in chart.series(question) if value.answer != "declined"]
            for value in given:
                if value.answer == answer and chart.day(value.time) == chart.day(given[-1].time):
                    found[name] = value
    if (household := chart.latest("household_size")) and household.value == 1:
        found.setdefault("company_need", household)
    return found
