import base64
import json
from contextlib import closing

import pytest

from footwatch import events
from footwatch.runtime.rpc import InvalidRequest
from footwatch.site import OPTIONAL_TYPES, FhirServer
from footwatch.v1.gateway_pb2 import WriteBackRequest
from footwatch_gateway.ehr.searches import searches_of
from tests.fhir import (
    ago,
    bundle,
    condition,
    diabetic,
    media,
    observation,
    patient,
    procedure,
    ulcer,
)
from tests.gateway.certificates import private_key
from tests.gateway.documents import binary, medication, note, order
from tests.gateway.ehr_server import EhrServer
from tests.gateway.messages import FEED, MRN_SYSTEM, notification, obr, obx, oru
from tests.gateway.running import TOKEN, exchange, footwatch, gateway
from tests.parts.servers import eventually
from tests.stack import stepped

NUMBER = {"system": MRN_SYSTEM, "value": "100"}
TYPES = ["Patient", "Condition", "Observation"]


def hba1c(id, value=8, **fields):
    return observation("4548-4", value, "%", id=id, **fields)


def mirrors(served, ehr):
    names = {name for name, *_ in ehr.versions}
    return all(served.held(name) == ehr.current().get(name) for name in names)


def with_smart(tmp_path, ehr, kind="ec", **fhir):
    private_key(tmp_path / "client.pem", kind)
    site = ehr.site(client_id="our-client", private_key="client.pem", **fhir)
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    ehr.keys = json.loads(
        footwatch("subscribe", "--public-key", "--site", tmp_path / "site.yaml").stdout
    )
    assert "d" not in ehr.keys["keys"][0]
    return site


def test_a_catch_up_signs_in_and_obeys_a_pause(tmp_path, ehr):
    site = with_smart(tmp_path, ehr, types=TYPES, history=False)
    with gateway(tmp_path, site) as served:
        for resource in [*diabetic(), hba1c("amended"), hba1c("deleted")]:
            served.put(ehr.save(resource))
        eventually(served.idle)
    # The EHR tries to send these, and gives up.
    for resource in [
        ulcer(1),
        hba1c("amended", 9),
        hba1c("brief"),
        *(hba1c(f"o{n}") for n in range(10)),
    ]:
        ehr.save(resource)
    ehr.delete("Observation/deleted")
    ehr.delete("Observation/brief")
    limited = []

    def limit(_, path):
        if "_offset=6" in path and not limited:
            limited.append(path)
            return 429, {"Retry-After": "1"}, {}
        return None

    ehr.interfere = limit
    with gateway(tmp_path, site) as served:
        eventually(served.idle)
        assert mirrors(served, ehr)
        refused, again = (at for _, path, at in ehr.requests if path == limited[0])
        assert (again - refused).total_seconds() >= 1
        # What a later search finds again is not archived again.
        before = len(served.rows())
        served.post(b"")
        eventually(served.idle)
        assert len(served.rows()) == before


def test_a_failed_catch_up_keeps_its_place_and_is_tried_again(tmp_path, ehr, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.ehr.searches.OVERLAP_SECONDS", 1)
    ehr.interfere = lambda *_: (403, {}, {})
    with gateway(tmp_path, ehr.site(types=["Observation"], history=False)) as served:
        ehr.save(hba1c("o1"))
        eventually(lambda: len(ehr.requests) >= 4)
        assert served.http.get("/readyz").status_code == 200
        assert "the server answered 403" in served.command("coverage").stdout
        ehr.interfere = lambda *_: None
        eventually(lambda: served.held("Observation/o1"))


@pytest.mark.parametrize("sign", ["ping", "empty", "gap", "heartbeat"])
def test_a_sign_of_unseen_changes_starts_a_search(tmp_path, ehr, sign, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.ehr.fetch_worker._PAUSE_AFTER_CHANGES_SECONDS", 0)
    ehr.has_history = sign != "ping"
    with gateway(tmp_path, ehr.site(types=["Observation"], history=False)) as served:
        eventually(served.idle)
        asked = len(ehr.requests)
        served.post(notification([ehr.save(hba1c("o1"))], 1))
        served.post(notification([], 1, kind="heartbeat"))
        assert served.idle() and len(ehr.requests) == asked
        missed = ehr.save(hba1c("o2"))
        signs = {
            "ping": b"",
            "empty": notification([missed], 2, "empty"),
            "gap": notification([hba1c("o3")], 3),
            "heartbeat": notification([], 2, kind="heartbeat"),
        }
        assert served.post(signs[sign]).status_code == 200
        eventually(lambda: served.held("Observation/o2"))


def test_named_resources_and_a_photos_binary_are_read_from_our_server_only(tmp_path, ehr):
    binary = {"resourceType": "Binary", "id": "b1", "data": base64.b64encode(b"photo").decode()}
    named = [ehr.save(r, 9) for r in (hba1c("o1"), hba1c("gone"), media({"url": "Binary/b1"}))]
    ehr.save(binary, 9)
    with gateway(tmp_path, ehr.site(types=[], history=False)) as served:
        served.put(named[1])
        ehr.delete("Observation/gone")
        served.post(notification(named, 3, "id-only"))
        blob = eventually(lambda: served.held("Binary/b1"))["url"]
        eventually(served.idle)
        assert served.context.blobs.get(blob) == b"photo"
        assert (served.held("Observation/o1"), served.held("Observation/gone")) == (named[0], None)


def test_a_next_page_on_another_host_is_not_followed(tmp_path, ehr):
    with EhrServer() as other:
        link = [{"relation": "next", "url": f"{other.url}/Observation"}]
        ehr.interfere = lambda *_: (200, {}, {"resourceType": "Bundle", "link": link})
        with gateway(tmp_path, ehr.site(types=["Observation"])) as served:
            waiting = served.service.intake.fetch_queue.waiting
            assert "another host" in eventually(lambda: waiting()[0][3])
        assert other.requests == []


def test_a_history_is_read_on_first_sight_and_only_for_diabetes(tmp_path, ehr):
    known = diabetic(identifier=[{"system": MRN_SYSTEM, "value": "100"}])
    past = [hba1c(f"o{n}", days=30 * n) for n in range(1, 6)]
    for resource in [*known, *past, patient("p2"), hba1c("theirs", patient="p2")]:
        ehr.save(resource, 9)
    site = ehr.site(types=[*TYPES, "Media"])
    site["sources"]["ehr"]["hl7v2"] = FEED
    with gateway(tmp_path, site) as served:
        backfill = served.context.bus.subscribe(events.BACKFILL, "test")
        with closing(served.mllp()) as connection:
            exchange(connection, oru(obr(), obx(value=9)))
        served.put(hba1c("live", 5, patient="p2"))
        eventually(served.idle)
        assert served.values("hba1c") == {"ehr|Patient/p1": [8] * 5 + [9], "ehr|Patient/p2": [5]}
        seen = []

        def unfinished():
            seen.extend(events.decode_envelope(m.header) for m in backfill.poll(99, 0.1))
            done = {e.import_id for e in seen if e.resource_type == events.IMPORT_COMPLETE}
            return len(done) < 3 or {event.import_id for event in seen} - done

        eventually(lambda: not unfinished())
        served.put(condition("E11.9", 0, patient="p2"))
        eventually(lambda: served.held("Observation/theirs"))


@pytest.mark.parametrize("status", [403, 500])
def test_a_type_that_fails_holds_up_no_other_and_is_tried_again(status, tmp_path, ehr):
    for resource in (*diabetic(), hba1c("past"), procedure("609588000", 90, id="past")):
        ehr.save(resource, 90)
    ehr.interfere = lambda _, path: (status, {}, {}) if "Observation?patient" in path else None
    with gateway(tmp_path, ehr.site(types=[*TYPES, "Procedure"])) as served:
        served.post(condition("E11.9", 0))
        eventually(lambda: served.held("Procedure/past"))
        said = served.command("doctor", "gateway").stdout
        assert (
            f"FAILED  ehr reads: search Observation: 1 failing (the server answered {status}"
            in said
        )
        ehr.interfere = lambda *_: None
        eventually(lambda: served.held("Observation/past") and served.idle())
        assert "ok      ehr reads" in served.command("doctor", "gateway").stdout
        assert served.service.archive.newest("ehr", "Observation/past").import_id


def polled(ehr, *patients):
    members = [{"entity": {"reference": f"Patient/{id}"}} for id in patients]
    ehr.save({"resourceType": "Group", "id": "clinic", "member": members})
    return ehr.site(types=TYPES[::-1], per_patient=True, roster="Group/clinic")


def link(kind, id):
    return [{"type": kind, "other": {"reference": f"Patient/{id}"}}]


def followed(served):
    return set(served.service.intake.fetch_queue.patients("ehr"))


@pytest.mark.parametrize("kind", ["replaced-by", "replaces"])
def test_whoever_a_polled_patient_is_merged_with_is_polled_too(kind, tmp_path, ehr):
    others = [patient("p2", link=link(kind, "p3")), patient("p3"), hba1c("past", 5, patient="p3")]
    for resource in (*diabetic(), *others):
        ehr.save(resource, 90)
    with gateway(tmp_path, polled(ehr, "p1")) as served:
        eventually(lambda: served.held("Patient/p1") and served.idle())
        served.put(ehr.save(patient("stranger", link=link(kind, "another"))))
        ehr.save(patient(link=link(kind, "p2")))
        eventually(lambda: served.post(b"") and served.held("Observation/past"), pause=1)
        eventually(served.idle)
        ehr.save(ulcer(0, id="later", patient="p3"))
        eventually(lambda: served.post(b"") and served.held("Condition/later"), pause=1)
        assert followed(served) == {"Patient/p1", "Patient/p2", "Patient/p3"}


def test_a_merge_does_not_bring_back_somebody_who_was_erased(tmp_path, ehr):
    for resource in (*diabetic(), *diabetic("p2")):
        ehr.save(resource, 90)
    with gateway(tmp_path, site := polled(ehr, "p1", "p2")) as served:
        eventually(lambda: served.held("Patient/p2") and served.idle())
    assert footwatch("migrate", "--data", tmp_path / "data").exit_code == 0
    assert footwatch("erase", "p2", "--yes", "--data", tmp_path / "data").exit_code == 0
    ehr.save(patient(link=link("replaced-by", "p2")))
    ehr.requests.clear()
    with gateway(tmp_path, site) as served:
        eventually(lambda: "_id=p1" in str(ehr.requests) and served.idle())
        assert "Patient/p2" not in followed(served) and "=p2" not in str(ehr.requests)


def test_a_history_and_a_poll_begin_with_the_patient(tmp_path, ehr):
    ehr.save(patient(), 90)
    with stepped(tmp_path, polled(ehr, "p1"), ["gateway"]) as run:
        run.settle()
        assert next(path for _, path, _ in ehr.requests if "=p1" in path) == "/r4/Patient?_id=p1"
        queue = run.services["gateway"].intake.fetch_queue
        for search in ("Condition", "Patient", "Observation"):
            queue.poll("ehr", search, 0)
        assert queue.claim("ehr", ["search"]).name == "Patient/p1 Patient"
        queue.watch("other", TYPES, None, 0)
        assert queue.claim("other", ["changes"]).name == "Patient"


def test_doctor_names_the_patients_who_cannot_be_read_and_says_what_to_do(tmp_path, ehr):
    for resource in (*diabetic(), *diabetic("closed")):
        ehr.save(resource, 90)
    ehr.interfere = lambda _, path: (403, {}, b"") if "Condition?patient=closed" in path else None
    site = polled(ehr, "p1", "closed")
    site["sources"]["ehr"]["hl7v2"] = FEED
    with gateway(tmp_path, site) as served:
        with closing(served.mllp()) as connection:
            exchange(connection, oru(obr(), obx(value=9)))
        eventually(lambda: len(served.service.intake.fetch_queue.failing("ehr")) == 3)
        said = served.command("doctor", "gateway").stdout
    assert "(the server answered 403) for Patient/closed, whose alerts may be missed" in said
    assert "`footwatch doctor --source ehr --patient ID`" in said
    assert "histories: 1 failing (the server has no Patient with the identifier) for Pat" in said
    assert "sources.ehr.hl7v2.authorities" in said


def test_doctor_writes_nothing_for_a_patient_who_does_not_exist(tmp_path, ehr):
    ehr.save(patient())
    ehr.interfere = lambda _, path: (200, {}, {}) if path.endswith("metadata") else None
    (site := tmp_path / "site.yaml").write_text(json.dumps(ehr.site(catch_up_minutes=1)))
    command = ["doctor", "--source", "ehr", "--site", site, "--patient"]
    run = footwatch(*command, "nobody", "--write")
    assert run.exit_code == 1 and "the server has no Patient/nobody; give --patient" in run.stdout
    assert "EHR's team" not in run.stdout and not ehr.transactions
    run = footwatch(*command, "p1")
    assert run.exit_code == 0 and "polled for every minute;" in run.stdout


def test_a_server_with_no_history_of_binaries_has_them_read_again(tmp_path, ehr, monkeypatch):
    def holds(text):
        return served.context.blobs.get(served.held("Binary/b1")["url"]) == text

    ehr.has_history = False
    ehr.save(binary(content=b"first"))
    with gateway(tmp_path, ehr.site(types=["DocumentReference"], history=False)) as served:
        served.put(ehr.save(note({"url": "Binary/b1"})))
        eventually(lambda: holds(b"first"))
        ehr.save(binary(content=b"with its note"))
        served.put(ehr.save(note({"url": "Binary/b1"})))
        eventually(lambda: holds(b"with its note"))
        ehr.save(binary(content=b"alone"))
        monkeypatch.setattr("footwatch_gateway.ehr.searches.is_new_day", lambda *_: True)
        served.post(b"")
        eventually(lambda: holds(b"alone"))


def test_what_the_site_sets_outranks_its_vendor():
    own = {"per_patient": False, "searches": {"Observation": {"each": ["category=wounds"]}}}
    server = FhirServer(url="https://ehr.example", vendor="epic", **own)
    assert (server.per_patient, server.write_by) == (False, "post")
    found = [(each.name, each.changed) for each in searches_of(server, "Observation", "Media")]
    assert found == [("Observation?category=wounds", "date"), ("Media", "none")]
    for wrong in ({"vendor": "other"}, {"vendor": "oracle", "roster": "List/1"}, {"searches": []}):
        with pytest.raises(ValueError, match=r"vendor|Group|searches"):
            FhirServer(url="https://ehr.example", **wrong)


@pytest.mark.parametrize("key", ["rsa", "ec"])
def test_write_back_signs_in_and_tells_a_refusal_from_a_passing_fault(tmp_path, ehr, key):
    sent = bundle([hba1c("footwatch-1")], "transaction")
    request = WriteBackRequest(source="ehr", fhir_json=json.dumps(sent).encode())
    with gateway(tmp_path, with_smart(tmp_path, ehr, key, types=[])) as served:
        write = served.service.WriteBack
        write(request, None)
        write(request, None)
        assert len(ehr.tokens) == 1
        ehr.tokens.clear()
        write(request, None)
        assert [body for _, body in ehr.transactions] == [sent] * 3
        for status, error in [("403 Forbidden", InvalidRequest), ("500", OSError)]:
            as_batch = {"entry": [{"response": {"status": it}} for it in ("200 OK", status)]}
            ehr.interfere = lambda *_, body=as_batch: (200, {}, body)
            with pytest.raises(error, match="to an entry"):
                write(request, None)
        for status, error in [
            (422, InvalidRequest),
            (401, OSError),
            (500, OSError),
            (429, OSError),
        ]:
            ehr.interfere = lambda *_, status=status: (status, {}, {})
            with pytest.raises(error, match=str(status)):
                write(request, None)
        with pytest.raises(InvalidRequest, match="no FHIR server"):
            write(WriteBackRequest(source="other"), None)


def test_write_back_with_a_bearer_token(tmp_path, ehr, monkeypatch):
    monkeypatch.setenv("EHR_TOKEN", "theirs")
    with gateway(tmp_path, ehr.site(token_env="EHR_TOKEN", types=[])) as served:
        served.service.WriteBack(WriteBackRequest(source="ehr", fhir_json=b"{}"), None)
    assert ehr.transactions == [("Bearer theirs", {})]


def test_subscribe_makes_valid_subscriptions_by_type_or_topic(tmp_path, ehr):
    from fhir.resources.R4B.subscription import Subscription

    (site := tmp_path / "site.yaml").write_text(json.dumps(ehr.site()))
    command = ["subscribe", "--site", site, "--url", "https://footwatch.example"]
    assert footwatch(*command).stdout.count("created") == 14
    footwatch(*command, "--topic", "https://ehr.example/topic", "--content", "id-only")
    held = [Subscription.model_validate(it) for it in ehr.current("Subscription").values()]
    assert len(held) == 15 and "Observation?" in {it.criteria for it in held}
    assert {(it.channel.endpoint, *it.channel.header) for it in held} == {
        ("https://footwatch.example/fhir", f"Authorization: Bearer {TOKEN}")
    }
    assert held[-1].channel.payload__ext.extension[0].valueCode == "id-only"


def test_a_bulk_import_goes_on_from_where_it_stopped(tmp_path, ehr):
    for resource in [*diabetic(), hba1c("o1"), hba1c("o2")]:
        ehr.save(resource, 9)
    with gateway(tmp_path, with_smart(tmp_path, ehr, types=TYPES)) as served:
        ehr.interfere = lambda _, path: (500, {}, {}) if path.endswith("export/Patient") else None
        stopped = served.command("import", "--bulk", "--group", "feet")
        assert stopped.exit_code == 2 and "will go on" in stopped.stderr
        ehr.interfere = lambda *_: None
        resumed = served.command("import", "--bulk", "--group", "feet")
        assert (resumed.exit_code, resumed.stdout) == (0, "import complete for 1 patients\n")
        assert mirrors(served, ehr) and len(served.rows()) == 4
        assert len({row.import_id for row in served.rows()}) == 1
    assert sum("/Group/feet/$export" in path for _, path, _ in ehr.requests) == 1
    assert list((tmp_path / "data" / "imports").iterdir()) == []


def test_an_export_kept_on_another_host_needs_leave_and_gets_no_token(tmp_path, ehr):
    with EhrServer() as store:
        ehr.save(patient(), 9)
        store.versions, tokens = ehr.versions, []
        answer = store.answer
        store.answer = lambda *request: (
            tokens.append(request[2]["Authorization"]) or answer(*request)
        )
        moved = (307, {"Location": f"{store.url}/export/Patient"}, b"")
        ehr.interfere = lambda _, path: moved if path.endswith("export/Patient") else None
        site = with_smart(tmp_path, ehr, types=TYPES)
        with gateway(tmp_path, site) as served:
            assert "attachment_hosts" in served.command("import", "--bulk").stderr
            assert tokens == []
            site["sources"]["ehr"]["attachment_hosts"] = [f"127.0.0.1:{store.server_port}"]
            (tmp_path / "site.yaml").write_text(json.dumps(site))
            assert served.command("import", "--bulk").exit_code == 0
            assert served.held("Patient/p1") and tokens == [None]


@pytest.mark.postgres
def test_pulls_and_withdrawals_on_postgresql(tmp_path, ehr, postgres):
    for resource in [*diabetic(), hba1c("past")]:
        ehr.save(resource, 9)
    site = ehr.site(types=TYPES)
    site["sources"]["ehr"]["hl7v2"] = FEED
    with gateway(tmp_path, site, database_url=postgres) as served:
        served.post(notification([ehr.save(hba1c("named"), 9)], 5, "id-only"))
        ehr.save(hba1c("missed"))
        served.post(b"")
        eventually(lambda: mirrors(served, ehr) and served.idle())
        with closing(served.mllp()) as connection:
            exchange(connection, oru(obr(), obx(), days=0.5))
            assert len(served.values("hba1c")) == 2
            exchange(connection, oru(obr(f25="X")))
        assert served.values("hba1c") == {"ehr|Patient/p1": [8, 8, 8]}


@pytest.mark.parametrize(
    ("sent", "fetched"),
    [
        ([hba1c("o1", 6.5)], True),
        ([hba1c("o1", 6.4)], False),
        ([order(), medication()], True),
        ([order(), medication("paracetamol")], False),
        ([ulcer(1)], True),
        ([note()], True),
    ],
)
def test_a_history_is_read_for_any_hint_of_diabetes_or_a_foot_problem(sent, fetched, tmp_path, ehr):
    for resource in (patient(), observation("2160-0", 1, "mg/dL", 90, id="past")):
        ehr.save(resource, 90)
    with stepped(tmp_path, ehr.site(types=TYPES), ["gateway"]) as run:
        run.send(*sent)
        assert bool(run.services["gateway"].archive.newest("ehr", "Observation/past")) == fetched


@pytest.mark.parametrize("status", [400, 401, 403, 500])
def test_a_server_that_refuses_appointments_and_orders_costs_nothing_else(status, tmp_path, ehr):
    for resource in (*diabetic(), hba1c("past")):
        ehr.save(resource, 90)
    answer = ehr.answer

    def refusing(method, target, headers, body):
        optional = any(name in f"{target}{body}" for name in OPTIONAL_TYPES)
        return (status, {}, {}) if optional else answer(method, target, headers, body)

    ehr.answer = refusing
    with gateway(tmp_path, ehr.site()) as served:
        served.post(condition("E11.9", 0))
        eventually(lambda: served.held("Observation/past"))
        eventually(lambda: "search ServiceRequest: 1" in served.command("doctor", "gateway").stdout)
        assert "FAILED  ehr" not in served.command("doctor", "gateway").stdout
        subscribed = served.command("subscribe", "--url", served.url)
        assert subscribed.exit_code == 0
        assert (subscribed.stdout.count("created"), subscribed.stdout.count("refused")) == (12, 2)
        assert served.command("import", "--bulk").exit_code == 0


def test_an_appointment_is_filed_and_erased_under_its_patient(tmp_path):
    actors = [{"reference": "Practitioner/dr"}, {"reference": "Patient/p1"}]
    missed = {"resourceType": "Appointment", "status": "noshow", "start": ago(1)}
    missed["participant"] = [{"actor": actor} for actor in actors]
    by_number = {"type": "Patient", "identifier": NUMBER}
    unused = {"resourceType": "Appointment", "participant": [{"actor": by_number}]}
    unused["participant"].append({"actor": {"identifier": {"system": "urn:staff", "value": "7"}}})
    with stepped(tmp_path, services=["gateway"]) as run:
        run.send(patient(identifier=[NUMBER]), missed | {"id": "a1"}, unused | {"id": "a2"})
        archive = run.services["gateway"].archive
        assert archive.newest("ehr", "Appointment/a1").subject == "Patient/p1"
        assert footwatch("migrate", "--data", tmp_path).exit_code == 0
        assert footwatch("erase", "p1", "--yes", "--data", tmp_path).exit_code == 0
        assert list(archive.rows()) == []
