import subprocess
import sys
from statistics import fmean

from fhir.resources.R4B import get_fhir_model_class

from footwatch_healing.simulator import simulate
from footwatch_healing.training.realism import rates
from tests.fhir import NOW, assess
from tests.healing.wounds import MODEL

STORIES = list(simulate(1, 60, NOW.date(), days=300))


def test_outcomes_are_near_the_published_ones():
    for rate in rates(1200, seed=5):
        assert abs(fmean(rate.happened) - rate.published) < 0.1, rate.outcome


def test_a_story_does_not_depend_on_the_number_of_patients():
    assert [s.resources for s in simulate(1, 3, NOW.date(), days=300)] == [
        s.resources for s in STORIES[:3]
    ]


def test_it_writes_valid_fhir():
    for resource in (r for story in STORIES[:4] for r in story.resources):
        get_fhir_model_class(resource["resourceType"]).model_validate(resource)


def test_the_chart_reads_each_story_as_one_wound_with_its_outcome():
    assert {"healed", "open"} < {story.outcome for story in STORIES}
    for story in STORIES:
        assessment = assess(MODEL, list({r["id"]: r for r in story.resources}.values()))
        (wound,) = assessment.healing.wounds
        assert (wound.id, list(assessment.set_aside)) == (story.wound, [])
        assert (wound.status == "healed") == (story.outcome == "healed")
        assert (wound.status == "amputated") == ("amputation" in story.outcome)


def test_serving_imports_no_training_library():
    code = (
        "import sys, footwatch_healing.model, footwatch_healing.simulator;"
        "sys.exit(bool({'pandas', 'sklearn', 'torch', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
