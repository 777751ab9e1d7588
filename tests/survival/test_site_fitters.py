"""The cohort here is simulated, so these tests show that the fitters work and nothing clinical."""

import numpy as np
import pytest

from footwatch.errors import ConfigurationError
from footwatch.fhir.reader import FactReader
from footwatch.learning import stored
from footwatch.learning.site_inputs import site_inputs
from footwatch.site import Site
from footwatch_survival.site_models import StayModel, softmax
from footwatch_survival.training import site_fitters as fitters
from tests.fhir import chart_of, condition, diabetic, observation

NAMES = ["pressure", "ischaemia", "age", "noise"]
RATES = np.array([0.06, 0.03, 0.09])
LOG_RATIOS = np.array([[0.7, 0.3, 0, 0], [0, 1.0, 0.2, 0], [0, 0.4, 0.8, 0]])


def people(random, count):
    columns = random.normal(size=(count, 4))
    columns[:, 1] = random.random(count) < 0.3
    return columns


def hazards(columns):
    return RATES[:, None] * np.exp(LOG_RATIOS @ columns.T)


def cohort(count=6000, longest=9):
    random = np.random.default_rng(0)
    columns = people(random, count)
    times = np.vstack([random.uniform(0, longest, count), random.exponential(1 / hazards(columns))])
    columns[random.random(count) < 0.2, 3] = np.nan
    return fitters.Outcomes(NAMES, columns, times.min(axis=0), times.argmin(axis=0))


def test_cox_recovers_the_hazard_ratios_and_baselines():
    model = fitters.fit_cause_specific_cox(cohort())
    assert model.log_hazard_ratios == pytest.approx(LOG_RATIOS, abs=0.15)
    assert model.hazards(np.zeros((1, 4)))[:, 0, -1] == pytest.approx(5 * RATES, rel=0.15)


@pytest.mark.parametrize(
    "fit", [fitters.fit_cause_specific_cox, fitters.fit_boosted_trees, fitters.fit_network]
)
def test_each_fitter_recovers_the_true_incidence_after_saving(fit):
    fitted = fit(cohort())
    model = stored.from_json(stored.to_json(fitted), type(fitted))
    columns = people(np.random.default_rng(1), 1000)
    total = hazards(columns).sum(axis=0)
    truth = hazards(columns) / total * -np.expm1(-5 * total)
    found = model.incidence(columns)[..., -1]
    error = np.abs(found - truth).mean(axis=1)
    one_rate_for_all = np.abs(truth.mean(axis=1, keepdims=True) - truth).mean(axis=1)
    assert (error < 0.03).all()
    assert (error < one_rate_for_all / 2).all()
    assert found.mean(axis=1) == pytest.approx(truth.mean(axis=1), abs=0.02)


def test_a_curve_ends_where_the_follow_up_does():
    assert fitters.fit_cause_specific_cox(cohort(2000, longest=2)).years[-1] == 1.75


def test_the_stay_model_is_calibrated():
    random = np.random.default_rng(0)
    columns = people(random, 8000)
    truth = softmax(columns @ LOG_RATIOS.T + [0, -2, -3])
    outcome = random.multinomial(1, truth).argmax(axis=1)
    fitted = fitters.fit_stay_model(NAMES, columns[:6000], outcome[:6000])
    found = stored.from_json(stored.to_json(fitted), StayModel).chances(columns[6000:])
    assert np.abs(found - truth[6000:]).mean() < 0.015


def test_too_little_or_malformed_data_is_refused():
    with pytest.raises(ValueError, match="too few"):
        cohort(60)
    good = cohort(2000)
    with pytest.raises(ValueError, match="follow-up"):
        fitters.Outcomes(NAMES, good.columns, -good.years, good.cause)
    with pytest.raises(ValueError, match="must be one of"):
        fitters.Outcomes(NAMES, good.columns, good.years, good.cause + 1)


def test_any_measure_that_a_site_maps_can_be_an_input():
    genotype = {"answers": {"tt": {"words": "^TT$"}, "cc": {"words": "^CC$"}}}
    reader = FactReader(Site(measures={"mthfr": genotype}))
    resources = [observation("plantar_pressure", 65, "N/cm2"), observation("mthfr", "TT")]
    chart = chart_of([*diabetic(), *resources, condition("E11.10", 90)], reader)
    names = ["age", "plantar_pressure", "mthfr=tt", "hyperglycaemic_crisis", "skin_humidity"]
    np.testing.assert_array_equal(site_inputs([chart], names), [[64, 650, 1, 1, np.nan]])
    with pytest.raises(ConfigurationError, match="mthfr=xx"):
        site_inputs([chart], ["mthfr=xx"])
