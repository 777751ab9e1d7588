import pytest

from footwatch.chart.facts import Thermogram, WarmSpot
from footwatch.fhir.thermograms import write_thermogram
from tests.fhir import media
from tests.risk.test_hot_feet import NEUROPATHY, found, pair, sign

HEEL, BALL = WarmSpot("left", 3.0, 0.85, 0.5), WarmSpot("left", 3.0, 0.3, 0.3)


def thermogram(days, *spots, doubted=False):
    extension = [write_thermogram(Thermogram(spots, doubted))]
    return media({"url": f"blob:{days}"}, days, extension=extension)


@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        ([thermogram(0)], []),
        ([thermogram(0, HEEL)], ["routine"]),
        ([thermogram(0.01, HEEL), thermogram(0, HEEL)], ["routine"]),
        ([thermogram(1, HEEL), thermogram(0, HEEL)], ["urgent"]),
        ([thermogram(3, HEEL), thermogram(0, BALL, HEEL)], ["urgent"]),
        ([thermogram(1, BALL), thermogram(0, WarmSpot("left", 2.5, 0.44, 0.3))], ["urgent"]),
        ([thermogram(1, HEEL), thermogram(0, BALL)], ["routine"]),
        ([thermogram(1, HEEL), thermogram(0, WarmSpot("right", 3, 0.85, 0.5))], ["routine"]),
        ([thermogram(2, HEEL), thermogram(1), thermogram(0, HEEL)], ["routine"]),
        ([thermogram(2, HEEL), thermogram(1, HEEL), thermogram(0)], []),
        ([thermogram(1, HEEL), thermogram(0, doubted=True)], ["routine"]),
        ([thermogram(8, HEEL), thermogram(0, HEEL)], ["routine"]),
        ([thermogram(8, HEEL)], []),
        ([thermogram(0, HEEL), *pair(1, 3), *pair(0, 3)], ["urgent"]),
    ],
)
def test_a_hot_spot_is_routine_when_first_seen_and_urgent_when_confirmed(chart, expected):
    assert [spot.urgency for spot in found("hot_spot", *chart)] == expected


def test_only_a_confirmed_hot_spot_makes_a_swollen_foot_a_suspected_charcot_foot():
    chart = [NEUROPATHY, sign("foot_swelling"), thermogram(0, HEEL)]
    assert not found("suspected_charcot", *chart)
    assert found("suspected_charcot", *chart, thermogram(1, HEEL))
