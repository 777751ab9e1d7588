"""Entries through the running services: saved once, corrected, withdrawn and written back."""

import json
import random
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date
from itertools import count

import pytest

from footwatch.runtime.rpc import PeerUnavailable
from footwatch_care.store import tables
from footwatch_care.store.entries import attempts, entries_of
from footwatch_care.web.entries import Amount, Date, Number, saving
from footwatch_care.web.entries.fields import Invalid
from footwatch_care.web.sessions import sign_in_link
from footwatch_gateway.archive.tables import archive
from tests.care.forms import Form
from tests.care.web import Hospital, Visitor
from tests.evidence.records import billed
from tests.fhir import diabetic, patient, ulcer
from tests.parts.servers import eventually, free_port
from tests.stack import live

ABI = Number("abi", possible=(0, 3), likely=(0.2, 2))
TODAY = date(2027, 1, 4)
_numbers = count()


@pytest.fixture(scope="module")
def ehr():
    with Hospital() as running:
        yield running


@pytest.fixture(scope="module")
def client(tmp_path_factory, ehr):
    server = {"url": f"{ehr.url}/fhir", "types": [], "history": False}
    site = {"sources": {"ehr": {"fhir": server}}, "care": {"write_back": "ehr"}}
    with live(tmp_path_factory.mktemp("entries"), site) as running:
        yield running


def signed_in(client, name):
    visitor = Visitor(client)
    visitor.arrive(sign_in_link(client.context.settings, name, ["clinician"]))
    return visitor


@pytest.fixture(scope="module")
def ann(client):
    with closing(signed_in(client, "Ann")) as visitor:
        yield visitor


@pytest.fixture(scope="module")
def bob(client):
    with closing(signed_in(client, "Bob")) as visitor:
        yield visitor


class Case:
    """A new patient, by default with an ulcer on the left heel."""

    def __init__(self, client, ulcers=1):
        self.client, self.id = client, f"e{next(_numbers)}"
        self.page, self.wound = f"/patients/{self.id}", f"Condition/{self.id}"
        client.send(*diabetic(self.id), *[ulcer(3, id=self.id, patient=self.id)] * ulcers)
        eventually(lambda: len(client.patient(self.id)["models"]) == 4)

    def form(self, visitor, entry=""):
        return Form(visitor.get(f"{self.page}/entries/examination", params={"entry": entry}))

    def examine(self, visitor, fields, answer=None):
        page = self.form(visitor).send(visitor, fields)
        return Form(page).answer(visitor, answer) if answer else page

    def entries(self):
        with self.client.services["care"].database.read() as connection:
            return entries_of(connection, [f"ehr|Patient/{self.id}"])

    def threatened(self):
        return any(a["kind"] == "limb_threat" for a in self.client.patient(self.id)["alerts"])

    def archived(self):
        with self.client.services["gateway"].database.read() as connection:
            rows = connection.execute(archive.select()).all()
        entered = [json.loads(row.body) for row in rows if "/footwatch-" in row.resource]
        return [r for r in entered if r["subject"]["reference"] == f"Patient/{self.id}"]


@pytest.fixture
def case(client):
    return Case(client)


@pytest.mark.parametrize(
    ("typed", "amount"),
    [(">1.3", Amount(1.3, "1", ">")), ("≥ 1,3", Amount(1.3, "1", ">=")), (",9", Amount(0.9))],
)
def test_a_number_takes_a_bound_and_a_decimal_comma(typed, amount):
    assert ABI.parse([typed], TODAY) == amount


@pytest.mark.parametrize(
    "typed", ["nan", "inf", "1e0", "1,200", "0.8-0.9", "-1", "95", "\u0661", ">"]
)
def test_what_is_not_one_possible_number_is_refused(typed):
    with pytest.raises(Invalid):
        ABI.parse([typed], TODAY)


def test_any_text_is_either_refused_or_read_as_it_is_shown_back():
    chance, read = random.Random(16), 0
    for _ in range(3_000):
        typed = "".join(chance.choices("0112.,<>= -e", k=chance.randint(1, 5)))
        try:
            amount = ABI.parse([typed], TODAY)
        except Invalid:
            continue
        read += 1
        assert 0 <= amount.value <= 3 and ABI.parse([ABI.show(amount)], TODAY) == amount
    assert read > 100


@pytest.mark.parametrize("typed", ["2027-01-05", "0027-01-01", "4/1/27", "2027-02-30"])
def test_a_date_that_cannot_be_true_is_refused(typed):
    with pytest.raises(Invalid):
        Date("date").parse([typed], TODAY)


def test_a_toe_index_typed_as_a_pressure_is_queried_and_a_tick_covers_only_that_value(case, ann):
    asked = case.examine(ann, {"left.toe_pressure": "0.6", "right.abi": ">1.3"})
    assert asked.status_code == 400 and "goes under Toe-brachial index" in asked.text
    form = Form(asked)
    assert form.fields["right.abi"] == ">1.3"
    assert form.send(ann, {form.unticked[0]: "on", "left.toe_pressure": "0.7"}).status_code == 400
    assert not case.archived()
    form.send(ann, {"left.toe_pressure": "", "left.tbi": "0.6"}).raise_for_status()
    values = {
        (r["valueQuantity"].get("comparator"), r["valueQuantity"]["value"]) for r in case.archived()
    }
    assert values == {(">", 1.3), (None, 0.6)}
    assert "Nothing was filled in" in case.examine(ann, {}).text


@pytest.mark.parametrize("others", [{}, {"right.abi": "1"}])
def test_a_second_value_on_one_day_can_correct_the_first(case, ann, bob, others):
    case.examine(ann, {"left.abi": "0.11"} | others, "on")
    eventually(case.threatened)
    asked = case.examine(bob, {"left.abi": "1.1"})
    assert "Ann entered 0.11 for the same day" in asked.text
    for _ in range(2):
        Form(asked).answer(bob, "corrects").raise_for_status()
    eventually(lambda: not case.threatened())
    first, second = case.entries()
    assert (first.withdrawn, len(first.versions), len(second.versions)) == (not others, 2, 1)
    assert {r["performer"][0]["display"] for r in first.latest.resources} == {"Ann"}


def test_two_true_values_both_stand_and_another_day_is_not_asked_about(case, ann):
    case.examine(ann, {"left.abi": "0.3"})
    case.examine(ann, {"left.abi": "0.35"}, "second").raise_for_status()
    earlier = str(
        date.fromordinal(date.fromisoformat(case.form(ann).fields["date"]).toordinal() - 9)
    )
    case.examine(ann, {"left.abi": "1", "date": earlier}).raise_for_status()
    assert [len(entry.versions) for entry in case.entries()] == [1, 1, 1]
    assert case.archived()[-1]["effectiveDateTime"] == earlier


def test_a_double_tap_a_reload_and_back_save_once(case, ann):
    form = case.form(ann)
    with ThreadPoolExecutor() as pool:
        pages = list(pool.map(lambda _: form.send(ann, {"left.abi": "1"}), range(4)))
    pages += [form.send(ann, {"left.abi": "1"}), case.examine(ann, {"left.abi": "1"})]
    assert all("Foot examination is saved" in page.text for page in pages)
    assert (len(case.entries()), len(case.archived())) == (1, 1)


def test_a_stale_form_shows_both_versions_and_overwrites_nobody(case, ann, bob):
    withdrawal = Form(case.examine(ann, {"left.abi": "1"}), "/withdrawal")
    (entry,) = case.entries()
    hers, his = case.form(ann, entry.id), case.form(bob, entry.id)
    his.send(bob, {"left.abi": "0.8"}).raise_for_status()
    clash = hers.send(ann, {"left.abi": "0.7"})
    assert clash.status_code == 409
    assert all(text in clash.text for text in ("Corrected by Bob", "index: 0.8", "index: 0.7"))
    assert "Nothing was changed" in withdrawal.send(ann, {"action": "withdraw"}).text
    assert case.entries()[0].latest.user == "Bob"
    Form(clash).send(ann).raise_for_status()
    assert [v.typed["left.abi"] for v in case.entries()[0].versions] == [["1"], ["0.8"], ["0.7"]]


def test_an_entry_is_not_reached_through_another_patient(case, client, ann):
    case.examine(ann, {"left.abi": "1"})
    (entry,) = case.entries()
    other = Case(client)
    assert ann.get(f"{other.page}/entries/examination?entry={entry.id}").status_code == 404
    taken = {"entry.id": entry.id, "entry.version": "1", "left.abi": "0.5"}
    assert other.examine(ann, taken).status_code == 404


def test_a_deformity_goes_with_a_correction_or_a_later_look(client, ann):
    case = Case(client, ulcers=0)

    def bent():
        return case.client.patient(case.id)["risk"].get("iwgdf_category") == 2

    case.examine(ann, {"left.monofilament": "not_felt", "left.deformity": "yes"})
    eventually(bent)
    assert "To complete the foot screening: sensation of the right foot" in ann.get(case.page).text
    (entry,) = case.entries()
    case.form(ann, entry.id).send(ann, {"left.deformity": ""})
    eventually(lambda: not bent())
    case.form(ann, entry.id).send(ann, {"left.deformity": "yes"})
    eventually(bent)
    case.examine(ann, {"left.deformity": "no"}, "second")
    eventually(lambda: not bent())


def test_a_save_whose_answer_is_lost_keeps_the_form_and_leaves_the_chart(case, ann, monkeypatch):
    def unanswered(*arguments):
        monkeypatch.undo()
        saving.submit(*arguments)
        raise PeerUnavailable

    monkeypatch.setattr(saving, "submit", unanswered)
    refused = case.examine(ann, {"left.abi": "0.3"})
    form = Form(refused)
    assert (refused.status_code, form.fields["left.abi"], case.entries()) == (503, "0.3", [])
    eventually(lambda: [r["status"] for r in case.archived()] == ["final", "entered-in-error"])
    form.send(ann).raise_for_status()
    eventually(case.threatened)
    with case.client.services["care"].database.read() as connection:
        past = attempts(connection, form.fields["entry.id"])
    assert [state for state, _ in past] == ["undone", "saved"]


def test_what_was_typed_outlives_the_session(case, client):
    with closing(signed_in(client, "Cy")) as cy:
        form = case.form(cy)
        cy.submit("/sign-out")
        foreign = cy.post(form.action, data=form.fields, headers={"sec-fetch-site": "cross-site"})
        assert "Send it again" not in foreign.text
        ended = form.send(cy, {"left.abi": "0.95"})
        assert ended.status_code == 401 and "0.95" in ended.text
        cy.arrive(sign_in_link(client.context.settings, "Cy", ["clinician"]))
        shown = Form(ended).send(cy)
        assert not case.entries()
        assert "index: 0.95" in Form(shown).send(cy).text


def test_an_entry_follows_a_merge_and_can_still_be_corrected(case, client, ann):
    case.examine(ann, {"left.abi": "0.3"})
    (entry,) = case.entries()
    survivor = Case(client)
    link = {"type": "replaced-by", "other": {"reference": f"Patient/{survivor.id}"}}
    client.send(patient(case.id, link=[link]))
    eventually(lambda: "index: 0.3" in ann.get(survivor.page).text and survivor.threatened())
    survivor.form(ann, entry.id).send(ann, {"left.abi": "1"}).raise_for_status()
    eventually(lambda: not survivor.threatened())


def test_the_ehr_follows_an_entry_and_its_refusal_holds_up_nothing_else(case, ehr, ann):
    def in_ehr(kind):
        mine = {"reference": f"Patient/{case.id}"}
        stored = [r for r in ehr.stored() if mine in (r.get("subject"), r.get("for"))]
        return [r for r in stored if r["resourceType"] == kind]

    ehr.refuses = b'"callus"'
    case.examine(ann, {"left.callus": "yes"})
    page = case.examine(ann, {"left.abi": "0.3"})
    eventually(lambda: "stat" in [task["priority"] for task in in_ehr("Task")])
    (written,) = eventually(lambda: in_ehr("Observation"))
    assert written["performer"] == [{"display": "Ann"}] and not in_ehr("Condition")
    ehr.refuses = None
    Form(page, "/withdrawal").send(ann, {"action": "withdraw"})
    eventually(lambda: in_ehr("Observation") == [written | {"status": "entered-in-error"}])
    eventually(lambda: in_ehr("Condition"))
    before = case.archived()
    case.client.send(*in_ehr("Observation"), *in_ehr("Condition"))
    assert case.archived() == before


def test_two_peoples_checklists_are_merged_and_a_true_clash_is_shown(case, ann, bob):
    def plan(visitor):
        return Form(visitor.get(f"{case.page}/plan", params={"wound": case.wound}), "/plan")

    hers, his, late = plan(ann), plan(bob), plan(bob)
    for _ in range(2):
        hers.send(ann, {"offloading.value": "done", "goal": "maintenance"}).raise_for_status()
    page = his.send(bob, {"offloading.owner": "Orthotist", "vascular.value": "planned"}).text
    assert all(t in page for t in ("Done, Orthotist", "By Bob", "Changes to the checklist (4)"))
    clash = late.send(bob, {"goal": "palliative", "antibiotics.value": "done"})
    assert clash.status_code == 409 and "Ann has changed this to “maintenance”" in clash.text
    assert (plan(ann).fields["goal"], plan(ann).fields["antibiotics.value"]) == (
        "maintenance",
        "done",
    )
    Form(clash, "/plan").send(bob).raise_for_status()
    stands = plan(ann).fields
    assert (stands["goal"], stands["offloading.value"]) == ("palliative", "done")
    wrong = plan(ann).send(ann, {"appointment.date": "soon", "vascular.owner": "Mr Lee"})
    assert wrong.status_code == 400 and Form(wrong, "/plan").fields["vascular.owner"] == "Mr Lee"


def test_a_checklist_and_its_goal_follow_a_wound_that_takes_another_id(client, ann):
    case = Case(client, ulcers=0)

    def wounds():
        return [wound["id"] for wound in client.patient(case.id)["wounds"]]

    def plan(wound):
        return Form(ann.get(f"{case.page}/plan", params={"wound": wound}), "/plan")

    client.send(billed("L97.421", 40, id=case.id, patient=case.id))
    eventually(lambda: client.patient(case.id)["alerts"])
    stale = plan(case.wound)
    plan(case.wound).send(ann, {"offloading.owner": "Orthotist", "goal": "palliative"})
    client.send(billed("L97.421", 50, id=f"{case.id}-earlier", patient=case.id))
    eventually(lambda: wounds() == [f"{case.wound}-earlier"])
    assert client.patient(case.id)["alerts"] == []
    stale.send(ann, {"vascular.owner": "Mr Lee"}).raise_for_status()
    page = plan(*wounds()).send(ann, {"antibiotics.owner": "Dr Rao"}).text
    assert all(text in page for text in ("palliative care", "Orthotist", "Mr Lee", "Dr Rao"))
    assert "goal is palliative care" in ann.get(f"{case.page}/referral").text


def test_an_open_page_is_not_audited_again_but_its_receipt_is_only_its_own(case, client, ann, bob):
    def views():
        audit = tables.audit
        mine = (audit.c.patient == f"ehr|Patient/{case.id}") & (audit.c.action == "view")
        with client.services["care"].database.read() as connection:
            return [
                r.user for r in connection.execute(audit.select().where(mine)) if r.user != "api"
            ]

    def poll(visitor):
        nonlocal receipt
        page = visitor.get(case.page, headers={"footwatch-shown": receipt})
        if page.status_code == 200:
            receipt = page.text.split('data-shown="')[1].split('"')[0]
        return page

    receipt = "made up"
    eventually(lambda: poll(ann).status_code == 204)
    client.send(ulcer(0, "right heel", patient=case.id))
    eventually(lambda: "Right heel" in poll(ann).text)
    poll(bob)
    assert views() == ["Ann", "Bob"]


@pytest.mark.kafka
@pytest.mark.postgres
def test_two_replicas_save_one_form_once(tmp_path, kafka, postgres):
    port = free_port()
    shared = {
        "database_url": postgres,
        "kafka": kafka,
        "kafka_prefix": f"{uuid.uuid4().hex}.",
        "kafka_partitions": 1,
    }
    peers = dict.fromkeys(("gateway", "risk", "survival"), f"127.0.0.1:{port}")
    with (
        live(tmp_path / "a", grpc_port=port, **shared) as one,
        live(tmp_path / "b", services=["care"], grpc_port=0, peers=peers, **shared) as two,
        closing(signed_in(one, "Ann")) as ann,
        ThreadPoolExecutor() as pool,
    ):
        case = Case(one)

        def send(form, to, abi):
            return ann.post(to.url + form.action, data=form.fields | {"left.abi": abi}).status_code

        new = [case.form(ann)] * 4
        assert list(pool.map(send, new, [one, two] * 2, ["1"] * 4)) == [200] * 4
        assert len(case.archived()) == 1
        corrections = [case.form(ann, case.entries()[0].id)] * 2
        assert sorted(pool.map(send, corrections, [one, two], ["0.8", "0.7"])) == [200, 409]


def test_a_visit_is_corrected_onto_another_wound(client, case, ann):
    def visits():
        return {w["foot"]: len(w.get("visits", ())) for w in client.patient(case.id)["wounds"]}

    other, path = f"{case.id}-other", f"{case.page}/entries/wound-visit"
    client.send(ulcer(3, "right heel", id=other, patient=case.id))
    eventually(lambda: visits() == {"left": 0, "right": 0})
    page = Form(ann.get(path, params={"subject": case.wound})).send(ann, {"wound_depth": "1"})
    entry = {"entry": page.url.params["saved"]}
    for change in ({"wound": f"Condition/{other}"}, {"wound_depth": "2"}):
        page = Form(ann.get(path, params=entry)).send(ann, change)
        assert "Wound visit: right heel is saved" in page.text
        eventually(lambda: visits() == {"left": 0, "right": 1})
    Form(ann.get(path, params=entry)).send(ann, {"wound": case.wound})
    eventually(lambda: visits() == {"left": 1, "right": 0})
