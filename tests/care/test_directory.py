"""The rows that are derived from assessments, and the searches and counts that read them."""

import random
from contextlib import closing
from datetime import date

import pytest

from footwatch.runtime.service import open_database
from footwatch.v1.assessment_pb2 import Assessment, Demographics
from footwatch_care.clinic_audit import Period
from footwatch_care.store import search, tables
from footwatch_care.store.audit import record_audit
from footwatch_care.store.episodes import count_cases
from footwatch_care.store.listing import with_people
from footwatch_care.store.ready_lists import ready_list, ready_list_rows
from footwatch_care.store.worklist import WorklistFilter, worklist_rows
from tests.care.desk import bench, found, key
from tests.stack import settings_for

TODAY = date(2027, 1, 4)
PEOPLE = {
    "a": ("Anna Müller-O'Neil", "MRN004711"),
    "b": ("Ann Zed", "12-345"),
    "c": ("山田太郎", ""),
    "d": ("Łukasz Jørgensen-O\u2019Brien", "943 476 5919"),
    "e": ("Þóra OBrien van der Berg", "AB987654C"),
    "f": ("Eva Åström", ""),
}
SEARCHES = {
    "": "abcdef",
    "ANN": "ab",
    "muller, ann": "a",
    "o'neil": "a",
    "ann z": "b",
    "4711": "a",
    "004711": "a",
    "mrn004": "a",
    "12-345": "b",
    "太郎": "c",
    "c": "c",
    "ann 太郎": "",
    "%": "",
    "oneil mueller": "a",
    "12345": "b",
    "12 345": "b",
    "lukasz jorgensen": "d",
    "JØRGENSEN": "d",
    "joergensen": "d",
    "obrien": "de",
    "O\u02bcbrien": "de",
    "O'Brien": "de",
    "9434765919": "d",
    "jorgensen 94347-65919": "d",
    "thora vanderberg": "e",
    "ab 98 76 54 c": "e",
    "annz": "",
    **dict.fromkeys(("astrom", "aastrom", "astroem", "aastroem", "Åström"), "f"),
}


@pytest.mark.parametrize("common", [1, 2_000])
def test_a_search_takes_the_starts_of_words_in_any_order(tmp_path, database, monkeypatch, common):
    monkeypatch.setattr(search, "_COMMON", common)

    def finds(text):
        with care.care.database.read() as connection:
            among = search.narrowed(connection, tables.listed, text)
            query = with_people(ready_list("everyone", TODAY, among))
            return "".join(row.patient[-1] for row in connection.execute(query))

    with bench(tmp_path, **database) as care:
        care.finds(patient="b", demographics=Demographics(name="Anna B C D Muller"))
        for id, (name, number) in PEOPLE.items():
            care.finds(patient=id, demographics=Demographics(name=name, record_number=number))
        assert {text: finds(text) for text in SEARCHES} == SEARCHES


def test_the_rows_are_the_same_whatever_assessments_came_before(tmp_path, database):
    rng = random.Random(1)

    def assessment(patient, service):
        wounds = [
            {"id": id, "began": "2026-09-01", "ended": "2026-10-01", "status": status}
            for id in rng.sample("xyz", rng.randrange(3))
            for status in [rng.choice(["open", "healed"])]
        ]
        episodes = [
            {"started": "2026-09-01", "at_12_weeks": rng.choice(["ulcer", "ulcer_free"])}
            for _ in range(rng.randrange(3))
        ]
        risk = {"care_category": rng.randrange(2), "next_screening": rng.choice(["", "2027-06-01"])}
        return care.assessment(
            *[found("new_ulcer")] * rng.randrange(2),
            patient=patient,
            service=service,
            episodes=episodes if service == "survival" else [],
            retired=rng.random() < 0.2,
            demographics={"name": rng.choice(["A", "A B"]), "deceased": rng.random() < 0.1},
            also_known_as=[key(f"old-{patient}")] * rng.randrange(2),
            **({"risk": risk} if service == "risk" else {"healing": {"wounds": wounds}}),
        )

    def rows():
        derived = (tables.patients, tables.aliases, tables.words, tables.listed, tables.episodes)
        with care.care.database.read() as connection:
            found = [set(connection.execute(table.select())) for table in derived]
            cases = count_cases(connection, Period(date.min, TODAY), TODAY)
        # The record that was merged away has a row too, which only holds its lock.
        return [{r for r in table if "old" not in r.patient} for table in found], cases

    with bench(tmp_path / "stepwise", **database) as care:
        for _ in range(8):
            services = ("risk", "healing", "survival")
            last = [assessment(n, service) for n in range(20) for service in services]
            for first in range(3):
                care.deliver(*last[first::3])
        stepwise = rows()
    with bench(tmp_path / "at-once") as care:
        care.deliver(*last)
        assert rows() == stepwise and all(stepwise[0]) and stepwise[1]


def test_the_audit_log_takes_any_name_that_an_ehr_gives(tmp_path, database):
    name = "\x00" + random.Random(1).randbytes(9_000).hex()
    with bench(tmp_path, **database) as care, care.care.database.write() as connection:
        record_audit(connection, 0, name, "cds-view", None, "a\x00b")
        (row,) = connection.execute(tables.audit.select())
    assert (row.user, row.detail) == (name[1:301], "ab")


def test_an_upgrade_indexes_everyone_again_and_finds_old_closed_alerts(tmp_path, database):
    assessment = Assessment(
        patient=key("a"),
        service="healing",
        demographics={"name": "Jørgensen", "probable_diabetes": "HbA1c"},
        findings=[found("limb_threat")],
    )
    mine = {"patient": "ehr|Patient/a"}
    person = {"reference": "Patient/a", "name": "Jørgensen", "record_number": "", "followed": True}
    stored = {"service": "healing", "revision": 1, "body": assessment.SerializeToString()}
    alert = dict.fromkeys(("peak", "raised_at", "opened_at", "due_at", "closed_at", "notices"), 1)
    alert |= dict.fromkeys(("id", "service", "kind", "owner", "note"), "x")
    alert |= {"state": "dismissed", "finding": found("limb_threat").SerializeToString()}
    with closing(open_database(settings_for(tmp_path, **database), "care")) as old:
        old.migrate(tables.HISTORY, to=["care_2"])
        with old.write() as connection:
            connection.execute(tables.patients.insert(), mine | person)
            connection.execute(tables.words.insert(), mine | {"number": 0, "word": "jørgensen"})
            connection.execute(tables.assessments.insert(), mine | stored)
            connection.execute(tables.alerts.insert(), mine | alert)
    with bench(tmp_path, **database) as care:
        care.wait(0)
        with care.care.database.read() as connection:
            (row,) = ready_list_rows(connection, "meeting", TODAY, "jorgensen")
            closed = WorklistFilter("emergency", "", "closed", "jorgensen", "x")
            assert len(worklist_rows(connection, closed)) == 1
    assert (row.note, row.probable_diabetes) == ("Limb threat (alert dismissed)", "HbA1c")
