import pytest

from footwatch import events
from footwatch.bus import Message, dead_letters
from footwatch.bus.embedded import EmbeddedBus
from footwatch.runtime.consumer import Consumer
from footwatch.runtime.worker import Worker
from footwatch.store.database import Database
from tests.fhir import diabetic
from tests.parts.servers import eventually
from tests.stack import stepped


@pytest.fixture
def consuming(tmp_path):
    bus, database = EmbeddedBus(tmp_path / "bus.sqlite"), Database.sqlite(tmp_path / "s.sqlite")
    database.migrate(dead_letters.HISTORY)
    letters = dead_letters.DeadLetters(database)
    bus.publish([Message("t", str(n)) for n in range(100)])
    yield lambda handle: Consumer("s", "t", bus.subscribe("t", "g"), handle, letters, 40), letters
    bus.close()
    database.close()


def test_a_poison_message_costs_only_itself(consuming):
    consumer_of, letters = consuming
    handled = []

    def handle(batch):
        if any(message.key == "57" for message in batch):
            raise ValueError("never works")
        handled.extend(int(message.key) for message in batch)

    consumer = consumer_of(handle)
    while consumer.step():
        pass
    assert handled == [n for n in range(100) if n != 57]
    assert [letter.message.key for letter in letters.oldest(9)] == ["57"]


def test_a_passing_fault_is_retried_and_nothing_is_skipped(consuming):
    consumer_of, letters = consuming
    handled, faults = [], [ConnectionError()] * 3

    def handle(batch):
        if handled and faults:
            raise faults.pop()
        handled.extend(int(message.key) for message in batch)

    consumer = consumer_of(handle)
    worker = Worker("test", consumer.step, consumer.step)
    worker.start()
    eventually(lambda: len(handled) >= 100)
    worker.stop()
    worker.join(5)
    assert (handled, faults, letters.count()) == (list(range(100)), [], 0)


def test_a_message_that_is_not_an_event_blocks_no_patient(tmp_path):
    with stepped(tmp_path, services=["gateway", "risk"]) as stack:
        stack.context.bus.publish([Message(events.LIVE, "k", b"{}", b"not an envelope")])
        stack.send(*diabetic())
        risk = stack.services["risk"]
        assert risk.store.assessment("ehr|Patient/p1").HasField("risk")
        assert risk.dead_letters.count() == 1


def test_a_chart_that_breaks_the_model_holds_up_no_other_and_is_tried_again(tmp_path, monkeypatch):
    with stepped(tmp_path, services=["gateway", "risk"]) as stack:
        risk = stack.services["risk"]
        model_type = type(risk.assessor.model)
        assess = model_type.assess

        def fragile(self, charts):
            if any(chart.record.patient.endswith("p2") for chart in charts):
                raise ZeroDivisionError
            return assess(self, charts)

        with monkeypatch.context() as patched:
            patched.setattr(model_type, "assess", fragile)
            stack.send(*diabetic("p1"), *diabetic("p2"), *diabetic("p3"))
        # Its findings are still worked out, with no forecast.
        assessed = [risk.store.assessment(f"ehr|Patient/p{n}").HasField("risk") for n in (1, 2, 3)]
        assert (assessed, risk.dead_letters.count()) == ([True, False, True], 1)
        risk.store.mark_all_due()
        stack.settle()
        assert risk.store.assessment("ehr|Patient/p2").HasField("risk")
        assert risk.dead_letters.count() == 0
