"""The service's audit, against a cohort whose true stories are counted here."""

import csv
import io
import random
import re
import statistics
import time
from collections import Counter
from dataclasses import dataclass

import pytest
from lxml import html
from scipy.stats import binomtest

from footwatch.store import charts
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.clinic_audit import Share
from footwatch_care.store import tables
from footwatch_care.store.clinic import clinic_figures
from tests.care.desk import HOUR, bench, found
from tests.care.web import Visitor
from tests.fhir import NOW, ago, area, diabetic, observation, procedure, ulcer
from tests.stack import live, stepped

SERVICES = ["gateway", "survival", "care"]
FIRST, LAST = 400, 30
PERIOD = f"first={ago(FIRST)[:10]}&last={ago(LAST)[:10]}"


@dataclass
class Story:
    """What truly happened. `start` is in days ago, and the others are in days from it."""

    id: str
    start: int
    wait: int
    entered: bool
    # Each SINBAD item is 0, 1, or None if nobody recorded it.
    items: dict
    fate: str
    on: int

    @classmethod
    def drawn(cls, rng, number):
        start = rng.choice(
            [FIRST + 1, FIRST, LAST, LAST - 1, 83, 84, 181, 182, *range(190, 390, 9)]
        )
        items = {name: rng.randrange(2) for name in ("site", "area")}
        items |= {n: rng.choice([0, 0, 1, 1, None]) for n in ("flow", "nerves", "germs", "depth")}
        fate = rng.choice(["healed"] * 4 + ["undated", "lost", "died", "minor", "major", "open"])
        on = min(rng.choice([20, 50, 83, 84, 85, 120, 182, 183]), start - 1)
        wait = rng.choice([0, 2, 3, 13, 14, 60, 61, 100])
        return cls(f"s{number}", start, wait, rng.random() < 0.5, items, fate, on)

    def resources(self):
        own, items, end = {"patient": self.id}, self.items, ago(self.start - self.on)
        site = "left heel" if items["site"] and self.fate != "minor" else "left great toe"
        items["site"] = int(site == "left heel")
        of_wound, of_foot = own | {"wound": f"{self.id}-w"}, own | {"site": "left foot"}
        seen, fields = self.start + self.wait, {}
        if self.entered:
            url = "urn:footwatch:first-presented"
            seen, fields["extension"] = self.start, [{"url": url, "valueDate": ago(seen)[:10]}]
        if self.fate in ("healed", "undated"):
            fields |= {
                "status": "resolved",
                "abatementDateTime": end if self.fate == "healed" else None,
            }
        death = {"deceasedDateTime": end} if self.fate == "died" else {}
        yield from diabetic(self.id, name=[{"text": f"=Name {self.id}"}], **death)
        yield ulcer(seen, site, id=f"{self.id}-w", **own, **fields)
        yield area(2 if items["area"] else 0.5, self.start, **of_wound)
        for name, code, answers, about in (
            ("flow", "pedal_pulse", ("present", "absent"), of_foot),
            ("nerves", "monofilament", ("felt", "not felt"), of_foot),
            ("depth", "39114-4", ("skin", "tendon"), of_wound),
        ):
            if items[name] is not None:
                yield observation(code, answers[items[name]], None, self.start, **about)
        if items["germs"] is not None:
            yield observation("infection_grade", 1 + items["germs"], None, self.start, **of_foot)
        # It gets worse after the first day, which must not change its score.
        yield observation("39114-4", "bone", None, self.start - 7, **of_wound)
        for day in (*range(7, self.last_visit, 70), self.last_visit):
            yield area(5, self.start - day, **of_wound)
        if self.fate in ("minor", "major"):
            code, part = ("371186005", site) if self.fate == "minor" else ("88312006", "left leg")
            yield procedure(code, self.start - self.on, site=part, **own)

    @property
    def last_visit(self):
        return self.start if self.fate == "open" else self.on - 1

    @property
    def score(self):
        points = list(self.items.values())
        return points.count(1), 6 - points.count(0)

    @property
    def severity(self):
        low, high = self.score
        return "SINBAD 3 to 6" if low > 2 else "SINBAD 0 to 2" if high < 3 else "unknown"

    @property
    def band(self):
        if self.wait <= 13:
            return "Within 2 days" if self.wait <= 2 else "3 to 13 days"
        return "14 days to 2 months" if self.wait <= 60 else "Over 2 months"

    @property
    def at_12_weeks(self):
        if self.start < 84:
            return "not_due"
        if self.last_visit >= 84:
            return "ulcer"
        return {"healed": "ulcer_free", "died": "died"}.get(self.fate, "unknown")

    @property
    def amputation(self):
        if self.start < 182:
            return "not_due"
        if self.fate in ("minor", "major") and self.on <= 182:
            return self.fate
        return "unknown" if self.fate == "lost" and self.last_visit < 182 else "none"


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    rng, folder = random.Random(16), tmp_path_factory.mktemp("audit")
    stories = [Story.drawn(rng, number) for number in range(160)]
    with stepped(folder, services=SERVICES) as stack:
        stack.send(*(resource for story in stories for resource in story.resources()))
    with live(folder, services=["care"]) as client:
        yield client, [story for story in stories if LAST <= story.start <= FIRST]


def exported(client, role):
    answer = Visitor(client, role).get(f"/clinic/ulcers.csv?{PERIOD}").raise_for_status()
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


def test_the_csv_has_one_true_row_for_each_episode(cohort):
    client, stories = cohort
    rows = exported(client, "viewer")
    columns = ["name", "assessed", "wait_days", "presentation_entered"]
    columns += ["sinbad_at_least", "sinbad_at_most", "at_12_weeks", "amputation"]
    assert sorted([row[name] for name in columns] for row in rows) == sorted(
        [
            *(f"'=Name {s.id}", ago(s.start)[:10], str(s.wait), "yes" if s.entered else "no"),
            *(*map(str, s.score), s.at_12_weeks, s.amputation),
        ]
        for s in stories
    )


def test_the_page_gives_the_cohorts_own_figures(cohort):
    client, stories = cohort
    text = Visitor(client, "auditor").get(f"/clinic/ulcers?{PERIOD}").text
    shown = {
        (table.findtext(".//th"), row.findtext("th")): [
            " ".join(cell.text_content().split()) for cell in row.findall("td")[:4]
        ]
        for table in html.fromstring(text).iter("table")
        for row in table.findall("tbody/tr")
    }

    def figure(outcomes, *wanted):
        tally = Counter(outcomes)
        count, unknown, later = sum(tally[w] for w in wanted), tally["unknown"], tally["not_due"]
        if not (known := tally.total() - unknown - later):
            return ["0 of 0", "–", str(unknown), str(later)]
        low, high = binomtest(count, known).proportion_ci(method="wilson")
        due = known + unknown
        bounds = f" Of all, {count / due:.1%} to {(count + unknown) / due:.1%}" if unknown else ""
        share = f"{count / known:.1%} {count} of {known}"
        return [share, f"{low:.1%} to {high:.1%}", f"{unknown}{bounds}", str(later)]

    states, cuts = [s.at_12_weeks for s in stories], [s.amputation for s in stories]
    assert len(set(states)) == len(set(cuts)) == 5, "the cohort has every outcome"
    expected = {
        ("Outcome", "Alive and ulcer-free"): figure(states, "ulcer_free"),
        ("Outcome", "Alive with an ulcer"): figure(states, "ulcer"),
        ("Outcome", "Death on record, of all that are due"): figure(
            [state.replace("unknown", "alive") for state in states], "died"
        ),
        ("Highest amputation", "Any"): figure(cuts, "minor", "major"),
        ("Highest amputation", "Minor"): figure(cuts, "minor"),
        ("Highest amputation", "Major, above the ankle"): figure(cuts, "major"),
        ("Alive and ulcer-free, by wait", "Not known"): figure([]),
    }
    for band in {s.band for s in stories}:
        expected["Wait from first presentation", band] = figure([s.band for s in stories], band)
        theirs = [s.at_12_weeks for s in stories if s.band == band]
        expected["Alive and ulcer-free, by wait", band] = figure(theirs, "ulcer_free")
    for group in {s.severity for s in stories}:
        some, name = [s for s in stories if s.severity == group], group.replace("unk", "Not k")
        if group != "unknown":
            expected["Score", group] = figure([s.severity for s in stories], group)
        free = figure([s.at_12_weeks for s in some], "ulcer_free")
        expected["Alive and ulcer-free, by score", name] = free
        expected["Major amputation, by score", name] = figure([s.amputation for s in some], "major")
    assert shown == expected
    assert f"{len(stories)} ulcer episodes" in text
    assert f"median wait was {statistics.median(s.wait for s in stories):g} days" in text
    assert set(re.findall(r'"National">([^<]+)', text)) == {
        *("–", "43.1%", "4.2%", "51.0%", "49.5%", "About a third")
    }


def test_an_auditors_export_names_nobody_and_gives_no_day(cohort):
    client, stories = cohort
    rows = exported(client, "auditor")
    assert Counter(row["at_12_weeks"] for row in rows) == Counter(s.at_12_weeks for s in stories)
    assert not re.search(r"Name|Patient|s\d|heel|\d{4}-\d\d-\d\d", str(rows))


@pytest.mark.parametrize(
    "query", ["first=soon", "last=2027-02-30", "first=2027-01-02&last=2027-01-01"]
)
def test_a_bad_period_is_refused_and_kept(cohort, query):
    viewer = Visitor(cohort[0], "viewer")
    page = viewer.get(f"/clinic/ulcers?{query}")
    assert page.status_code == viewer.get(f"/clinic/ulcers.csv?{query}").status_code == 400
    assert f'value="{query.rpartition("=")[2]}" aria-invalid' in page.text


def test_an_empty_period_has_no_figures(cohort):
    page = Visitor(cohort[0], "viewer").get("/clinic/ulcers?first=0001-01-01&last=1990-01-01").text
    assert "0 ulcer episodes" in page and "<table" not in page


def test_an_existing_installation_fills_itself_with_the_dead_too(tmp_path, database):
    def episodes(stack):
        with stack.services["care"].database.read() as connection:
            return sorted(row.at_12_weeks for row in connection.execute(tables.episodes.select()))

    with stepped(tmp_path, services=SERVICES, **database) as stack:
        stack.send(*diabetic("a", deceasedDateTime=ago(150)), ulcer(200, patient="a"))
        stack.send(*diabetic("b"), ulcer(200, patient="b"))
        # Leaves both services' tables as a version with no episodes left them.
        for name, table in (("survival", charts.assessments), ("care", tables.assessments)):
            with stack.services[name].database.write() as connection:
                for row in connection.execute(table.select()).all():
                    (old := Assessment.FromString(row.body)).ClearField("episodes")
                    theirs = table.update().where(table.c.patient == row.patient)
                    connection.execute(theirs.values(body=old.SerializeToString()))
                if name == "care":
                    connection.execute(tables.episodes.delete())
        assert episodes(stack) == []
    with stepped(tmp_path, services=SERVICES, **database) as stack:
        stack.settle()
        assert episodes(stack) == ["died", "unknown"]


def test_episodes_that_an_older_replica_received_are_counted_soon_after(tmp_path, database):
    with bench(tmp_path, now=time.time(), **database) as care:
        care.finds(service="survival", episodes=[{"started": "2026-09-01"}])
        care.finds(service="survival", patient="well")
        with care.care.database.write() as connection:
            connection.execute(tables.episodes.delete())
        care.wait(HOUR)
        with care.care.database.read() as connection:
            assert [row.started for row in connection.execute(tables.episodes.select())] == [
                "2026-09-01"
            ]


def test_an_interval_stays_between_none_and_all():
    for count, known in ((0, 1), (1, 1), (0, 40_000), (40_000, 40_000)):
        expected = binomtest(count, known).proportion_ci(method="wilson")
        assert Share(count, known, 0, 0).interval == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("reason", ["Wrong alert", "wrong alert"])
def test_an_alert_stays_dismissed_as_wrong_whatever_comes_after(care, reason):
    def wrong():
        with care.care.database.read() as connection:
            (kind,) = clinic_figures(connection, care.now, NOW.date()).kinds
        return kind.raised, kind.dismissed_as_wrong

    care.finds(found("worsening"))
    care.act("dismiss", reason=reason)
    assert wrong() == (1, 1)
    care.finds(found("worsening", severity=2))
    assert care.statuses() == ["open"] and wrong() == (1, 1)
    care.act("dismiss", reason=reason)
    care.act("reopen")
    care.act("resolve", note="Seen")
    assert wrong() == (1, 1)


def test_an_ulcer_resolved_with_no_date_has_no_day_of_healing(tmp_path):
    with stepped(tmp_path) as stack:
        stack.send(*diabetic(), ulcer(88, status="resolved"))
    with live(tmp_path, services=["care"]) as client:
        (wound,) = client.patient()["wounds"]
        page = Visitor(client, "viewer").get("/clinic").text
    assert wound["status"] == "healed" and "ended" not in wound
    assert "0 of 0 ulcer episodes" in page and "1 more is unknown" in page
