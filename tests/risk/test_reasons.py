"""A reason says "no" only where the record does."""

import pytest

from footwatch.clinical.profile import read_profile
from footwatch.learning.reasons import term_reasons
from tests.fhir import chart_of, diabetic, observation


@pytest.mark.parametrize(
    ("answer", "said"),
    [(None, "not known, so the model assumes no"), ("Never true", "no"), ("Often true", "yes")],
)
def test_a_social_need_is_absent_only_for_someone_who_was_asked(answer, said):
    chart = chart_of([*diabetic(), *([observation("88122-7", answer)] if answer else [])])
    food, stroke = term_reasons(chart, read_profile(chart), [("food_need", 1), ("stroke", -0.5)])
    assert food.text == f"Short of food: {said} (raises it)"
    assert stroke.text.endswith(": none on record (lowers it)")
