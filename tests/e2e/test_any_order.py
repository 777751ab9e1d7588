"""The same stamped events end in the same assessments and alerts, however they arrive."""

import itertools
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footwatch import events
from footwatch.assessor import Assessor
from footwatch.bus import Message
from footwatch.chart.chart import Moment
from footwatch.chart.memory import records_of
from footwatch.report import finding_report, patient_report
from footwatch_care.store import tables
from footwatch_care.store.alerts import load_alerts
from footwatch_care.store.assessments import current_assessments
from footwatch_cli.wiring import MODEL_SERVICES
from tests.fhir import NOW, READER, area, condition, diabetic, observation, patient, ulcer
from tests.stack import stepped

PEOPLE = ["p1", "p2", "p3"]
people = st.sampled_from(PEOPLE)
_sources = (f"run{n}" for n in itertools.count())


@st.composite
def patients(draw):
    id, other = draw(st.permutations(PEOPLE))[:2]
    link = {"other": {"reference": f"Patient/{other}"}}
    return patient(
        id,
        **draw(
            st.sampled_from(
                [
                    {},
                    {"link": [link | {"type": "replaced-by"}]},
                    {"link": [link | {"type": "replaces"}]},
                    {"identifier": [{"system": "urn:mrn", "value": "7"}]},
                    {"deceasedBoolean": True},
                ]
            )
        ),
    )


@st.composite
def clinical(draw):
    who, days = draw(people), draw(st.sampled_from([0, 1, 5, 33]))
    wound, result = draw(st.sampled_from(["w1", "w2"])), draw(st.sampled_from(["o1", "o2", "o3"]))
    resource = draw(
        st.sampled_from(
            [
                ulcer(days, id=wound, patient=who),
                ulcer(days, "right heel", id=wound, patient=who),
                ulcer(days, id=wound, patient=who, status="resolved"),
                condition("372070002", days, id="c1", patient=who, site="left foot"),
                condition(
                    "372070002", days, id="c1", patient=who, verificationStatus={"text": "refuted"}
                ),
                area(4.0, days, id=result, patient=who, wound=wound),
                observation("8310-5", 39.0, "Cel", days, id=result, patient=who),
                observation(
                    "8310-5", 39.0, "Cel", id=result, patient=who, status="entered-in-error"
                ),
                observation("4548-4", 9.5, "%", days, id=result, patient=who),
                observation("1234-5", 1.0, "%", days, id=result, patient=who),
            ]
        )
    )
    by_number = {"subject": {"identifier": {"system": "urn:mrn", "value": "7"}}}
    return resource | by_number if draw(st.integers(0, 5)) == 5 else resource


deleted = st.sampled_from(["Observation/o1", "Condition/w1", "Condition/p2-diabetes", "Patient/p3"])
BACKGROUND = [
    *(resource for id in PEOPLE for resource in diabetic(id)),
    ulcer(33, id="w1"),
    area(4.0, 33, id="first", wound="w1"),
]


def messages(source, story):
    for number, item in enumerate(story, 1):
        name = item if isinstance(item, str) else f"{item['resourceType']}/{item['id']}"
        body = b"" if isinstance(item, str) else json.dumps(item).encode()
        header = events.Envelope(source, name, events.stamp(events.rank(0, None), number))
        yield Message(events.LIVE, name, body, events.encode_envelope(header))


def expected(stack, source, story):
    """Worked out with no store, bus or order: from the last version of each resource."""
    last = {message.key: message for message in messages(source, story)}.values()
    facts = filter(None, (READER.read(events.decode_envelope(m.header), m.value) for m in last))
    reports = {}
    for record in records_of(facts):
        assessors = [Assessor(stack.services[n].assessor.model, READER) for n in MODEL_SERVICES]
        made = [a.assess([a.chart(record, Moment.live(NOW, READER.site))]) for a in assessors]
        if parts := [assessment for part in made for assessment in part.values()]:
            reports[record.patient] = patient_report(parts)
    return reports


def actual(stack, source):
    reports, alerts = {}, {}
    with stack.services["care"].database.read() as connection:
        for key in connection.scalars(tables.patients.select()):
            if key.startswith(f"{source}|"):
                if held := current_assessments(connection, key):
                    reports[key] = patient_report(held.values())
                raised = load_alerts(connection, tables.alerts.c.patient == key)
                if standing := [finding_report(a.finding) for a in raised if a.active]:
                    alerts[key] = sorted(standing, key=repr)
    return reports, alerts


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with (
        stepped(tmp_path_factory.mktemp("order"), services=[*MODEL_SERVICES, "care"]) as services,
        pytest.MonkeyPatch.context() as patch,
    ):
        # The clock stands still, and the end is after the wait for a merge's link.
        patch.setattr("footwatch.runtime.moves.MERGE_SECONDS", 0)
        for name in MODEL_SERVICES:
            services.services[name].clock = lambda: NOW
        yield services


@settings(max_examples=40)
@given(
    st.lists(st.one_of(clinical(), patients(), clinical(), deleted), min_size=5, max_size=16),
    st.integers(),
)
def test_any_order_duplication_and_batching_ends_the_same(stack, changes, seed):
    rng = random.Random(seed)
    source, story = next(_sources), BACKGROUND + changes
    arriving = list(messages(source, story))
    arriving += rng.sample(arriving, rng.randint(0, 6))
    rng.shuffle(arriving)
    while arriving:
        size = rng.choice([1, 1, 2, 5, 12])
        stack.context.bus.publish(arriving[:size])
        del arriving[:size]
        stack.settle()

    reports, alerts = actual(stack, source)
    assert reports == (wanted := expected(stack, source, story))
    assert alerts == {p: sorted(r["alerts"], key=repr) for p, r in wanted.items() if r["alerts"]}
    assert not any(service.dead_letters.count() for service in stack.services.values())
