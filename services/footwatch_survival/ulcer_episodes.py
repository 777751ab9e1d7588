"""A patient's ulcer episodes and what came of each, as the NDFA defines them (Game, 2022).

An episode starts in someone who is free of ulcers, and lasts until all of them have healed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from footwatch.chart.chart import Chart, Moment
from footwatch.chart.facts import AnyFact, Decision, Diagnosis, Encounter, Treatment
from footwatch.chart.identity import Record
from footwatch.chart.statements import first_written
from footwatch.chart.values import Measured
from footwatch.chart.wounds import DAY, EPISODE_GAP, SAME_ONSET, VISIT_GAP, Wound, is_foot_wound
from footwatch.clinical.audit_windows import SIX_MONTHS, TWELVE_WEEKS
from footwatch.clinical.feet import Feet
from footwatch.v1.survival_pb2 import UlcerEpisode
from footwatch_survival.examination import Examination
from footwatch_survival.grading import grade_wound
from footwatch_survival.limbs import Limbs
from footwatch_survival.settings import SurvivalSettings

# Each score needs the chart as it stood that day. An earlier episode's score is left unknown.
MOST_SCORED = 12
_HIGHEST_SINBAD = 6
_STUMP_WITHIN = 2 * VISIT_GAP
# These say which wound the evidence was always about, whenever they were made.
_CORRECTIONS = ("added", "joined", "split", "assigned", "of_no_wound")
_LEVELS = ("major", "unstated", "minor")


def ulcer_episodes(chart: Chart, settings: SurvivalSettings) -> list[UlcerEpisode]:
    if not (episodes := _grouped(chart)):
        return []
    made, heard_of = [], _last_heard_of(chart)
    for number, episode in enumerate(episodes):
        presented, entered = episode.presentation(episodes[number - 1] if number else None)
        started = episode.assessed or presented or episode.began
        described = UlcerEpisode(
            wound=episode.wounds[0].id,
            site=episode.wounds[0].site.label,
            presented=str(presented or ""),
            presentation_entered=entered,
            assessed=str(episode.assessed or ""),
            started=str(started),
            sinbad_at_most=_HIGHEST_SINBAD,
            at_12_weeks=_state_on(chart, episodes[number:], started + TWELVE_WEEKS, heard_of),
            amputation=episode.amputation(
                min(started, episode.began), started + SIX_MONTHS, heard_of
            ),
        )
        if len(episodes) - number <= MOST_SCORED:
            _add_score(described, episode, started, settings)
        made.append(described)
    return made


class _Episode:
    def __init__(self, chart: Chart, first: Wound, began: datetime) -> None:
        self.chart, self.wounds, self.began = chart, [first], chart.day(began)

    def takes(self, wound: Wound) -> bool:
        """Whether a later wound began before this episode was over."""
        return any(
            other.ongoing_at(wound.began) or _is_stump_of(wound, other) or _continues(wound, other)
            for other in reversed(self.wounds)
        )

    @property
    def assessed(self) -> date | None:
        """Neither a photo nor the word that it has healed is an assessment of an ulcer."""
        ulcers = [self.wounds[0], *(wound for wound in self.wounds[1:] if not wound.stump)]
        times = (value.time for wound in ulcers for value in _charted_open(wound))
        first = min(times, default=None)
        return self.chart.day(first) if first else None

    def presentation(self, earlier: "_Episode | None") -> tuple[date | None, bool]:
        """The day, and whether a clinician entered it."""
        diagnoses = [d for wound in self.wounds for d in wound.diagnoses]
        entered = [d.first_presented for d in diagnoses if d.first_presented]
        # An old ulcer may be written down after it has healed, which is no presentation.
        coded = [d.time for d in diagnoses if d.time and not (d.ended and d.ended < d.time)]
        first = min(entered or [*coded, *self._notes(earlier)], default=None)
        if first is None or self.chart.day(first) > (self.assessed or self.chart.today):
            return None, False
        return self.chart.day(first), bool(entered)

    def _notes(self, earlier: "_Episode | None") -> Iterator[datetime]:
        """When words told of one of its ulcers, unless it was said to be over before this began."""
        chart, since = self.chart, self.began - EPISODE_GAP
        over = [wound.ended or wound.last_seen for wound in (earlier.wounds if earlier else ())]
        over += [ending.time for ending in chart.endings if self._may_be_about(ending)]
        days = (chart.day(time) for time in over if time)
        since = max([since, *(day for day in days if day < self.began)])
        for mention in filter(self._may_be_about, chart.mentions):
            written = first_written(mention)
            if written and since < chart.day(written) <= (self.assessed or self.began):
                yield written

    def _may_be_about(self, words: Diagnosis) -> bool:
        return is_foot_wound(words) and any(w.site.could_be(words.site) for w in self.wounds)

    def healed_by(self, wound: Wound, day: date) -> bool:
        """An amputation leaves a wound, so it counts only once that has healed or is followed."""
        healed = wound.dated_end
        if wound.amputated and not any(_is_stump_of(other, wound) for other in self.wounds):
            said = (v.time for v in wound.values if v.answer == "healed")
            healed = min((time for time in said if time > wound.amputated), default=None)
        return healed is not None and self.chart.day(healed) <= day

    def open_on(self, wound: Wound, day: date) -> bool:
        """For a wound that had begun by then. Silence shows nothing."""
        if wound.dated_end:
            return self.chart.day(wound.dated_end) > day
        parts = self._by_resolution[wound.resolved_by] if wound.resolved_by else [wound]
        seen = [v.time for part in parts for v in _charted_open(part)]
        seen += [d.time for d in wound.diagnoses if d.active and d.time]
        return any(self.chart.day(time) >= day for time in seen)

    @cached_property
    def _by_resolution(self) -> dict[Diagnosis | None, list[Wound]]:
        found = defaultdict(list)
        for wound in self.wounds:
            found[wound.resolved_by].append(wound)
        return found

    def amputation(self, since: date, until: date, heard_of: date) -> str:
        chart = self.chart
        done = chart.operations("amputation", "major_amputation")
        levels = {_level(o) for o in done if o.time and since <= chart.day(o.time) <= until}
        if levels:
            return min(levels, key=_LEVELS.index)
        if any(w.amputated and chart.day(w.amputated) <= until for w in self.wounds):
            return "unstated"
        healed = all(wound.healed for wound in self.wounds)
        return "none" if healed or _died_by(chart, until) or heard_of >= until else "unknown"


def _grouped(chart: Chart) -> list[_Episode]:
    """The wound that an operation left starts no episode, but an ulcer on an old stump does."""
    episodes: list[_Episode] = []
    amputations = chart.operations("amputation", "major_amputation") if chart.wounds else []
    for wound in chart.wounds:
        suspected = not wound.values and all(d.suspected for d in wound.diagnoses)
        if wound.began is None or suspected:
            continue
        if episodes and episodes[-1].takes(wound):
            episodes[-1].wounds.append(wound)
        elif not (wound.stump and any(_soon_after(cut.time, wound) for cut in amputations)):
            episodes.append(_Episode(chart, wound, wound.began))
    return episodes


def _continues(later: Wound, wound: Wound) -> bool:
    """A gap in the visits to one ulcer, which was resolved on no known day, is no healing."""
    return bool(
        wound.resolved_by and not wound.dated_end and later.resolved_by == wound.resolved_by
    )


def _is_stump_of(stump: Wound, wound: Wound) -> bool:
    cut = wound.amputated or (wound.operation.time if wound.operation else None)
    return stump.stump and stump is not wound and _soon_after(cut, stump)


def _soon_after(amputation: datetime | None, wound: Wound) -> bool:
    return bool(amputation and wound.began and -DAY < wound.began - amputation <= _STUMP_WITHIN)


def _charted_open(wound: Wound) -> Iterator[Measured]:
    return (
        value
        for value in wound.values
        if not value.from_photo and not (wound.closed and value.time >= wound.closed)
    )


def _level(amputation: Treatment) -> str:
    if "major_amputation" in amputation.concepts:
        return "major"
    return "minor" if amputation.site.on_foot else "unstated"


def _died_by(chart: Chart, day: date) -> bool:
    return chart.died is not None and chart.day(chart.died) <= day


def _last_heard_of(chart: Chart) -> date:
    """The last day on which the patient had a visit, or a wound was recorded."""
    times = [visit.time for visit in chart.facts(Encounter)[-1:]]
    times += [wound.last_seen for wound in chart.wounds]
    return max((chart.day(time) for time in times if time), default=date.min)


def _state_on(chart: Chart, episodes: Sequence[_Episode], day: date, heard_of: date) -> str:
    """`episodes` are one and those after it, since a new ulcer by that day counts too."""
    if _died_by(chart, day):
        return "died"
    if chart.dead and chart.died is None and heard_of < day:
        return "unknown"
    begun = [
        (episode, wound)
        for episode in takewhile(lambda each: each.began <= day, episodes)
        for wound in episode.wounds
        if wound.began and chart.day(wound.began) <= day
    ]
    if any(episode.open_on(wound, day) for episode, wound in begun):
        return "ulcer"
    healed = begun and all(episode.healed_by(wound, day) for episode, wound in begun)
    return "ulcer_free" if healed else "unknown"


def _add_score(
    described: UlcerEpisode, episode: _Episode, day: date, settings: SurvivalSettings
) -> None:
    then = _chart_on(episode, day)
    limbs = Limbs(then, Feet(then), settings)
    # A wound's id may come from a diagnosis that was made only later.
    own = {name: wound for wound in episode.wounds for name in _names(wound)}
    scores = []
    for wound in then.wounds:
        if same := next((own[name] for name in _names(wound) if name in own), None):
            grade = grade_wound(Examination(limbs, wound))
            least = grade.sinbad_at_least
            scores.append((least, least + len(grade.grounds["sinbad"].missing), same))
    if scores:
        described.sinbad_at_least, _, index = max(scores, key=lambda score: score[:2])
        described.sinbad_at_most = max(most for _, most, _ in scores)
        described.wound, described.site = index.id, index.site.label


def _names(wound: Wound) -> list[str]:
    return [wound.id, *(value.resource for value in wound.values[:1])]


def _chart_on(episode: _Episode, day: date) -> Chart:
    """The chart as it stood at the end of that day."""
    chart = episode.chart
    moment = Moment.end_of(day, chart.site)
    facts: list[AnyFact] = []
    for fact in chart.record.facts:
        later = fact.time is not None and fact.time > moment.now
        if later and isinstance(fact, Decision) and fact.kind in _CORRECTIONS:
            facts.append(replace(fact, time=moment.now))
        elif not isinstance(fact, Diagnosis):
            facts += [] if later else [fact]
        elif not later:
            facts.append(_not_yet_over(fact, episode))
        elif fact.onset and not fact.concepts.isdisjoint(("foot_ulcer", "wound")):
            # It says where the ulcer was, but its depth is that of the day on which it was coded.
            facts.append(replace(fact, concepts=fact.concepts & {"foot_ulcer", "wound"}))
    record = Record(chart.record.patient, chart.record.keys, facts)
    return Chart(record, moment, chart.site, chart.terms)


def _not_yet_over(diagnosis: Diagnosis, episode: _Episode) -> Diagnosis:
    """One that began with the episode, and was marked as resolved on some unknown day."""
    start = diagnosis.onset or diagnosis.time
    if diagnosis.active or diagnosis.ended or start is None:
        return diagnosis
    during = episode.chart.day(start) >= episode.began - SAME_ONSET
    return replace(diagnosis, active=True, said_ended=False) if during else diagnosis
