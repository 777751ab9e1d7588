"""Which wound a measurement describes, and whether it shows healing, a recurrence or a stump."""

from datetime import datetime, timedelta

from footwatch.chart.facts import Decision, Treatment
from footwatch.chart.wound_history.index import WoundIndex, any_near
from footwatch.chart.wound_history.sightings import SIZES, Sighting
from footwatch.chart.wounds import DAY, VISIT_GAP, Wound

# No wound closes this soon after it began, or after it had an area or a length this great.
_TOO_SOON = timedelta(days=7)
_LARGE = {"wound_area": 4.0, "wound_length": 2.0, "wound_width": 2.0}
CHECK_HEALING = "check whether the wound has healed"


def add_sighting(index: WoundIndex, sighting: Sighting) -> None:
    wound = _wound_of(index, sighting)
    if isinstance(wound, str) and sighting.site.on_foot is not False:
        index.homeless.append(sighting)
    if isinstance(wound, Wound) and sighting.says_healed and wound.unclosed:
        doubt = _doubt_of_healing(index, wound, sighting)
        wound = f"{doubt}; {CHECK_HEALING}" if doubt else wound
    if isinstance(wound, str):
        index.unassigned.append((sighting.resource, wound))
        return
    if sighting.focus:
        index.assign(sighting.focus, wound)
    index.hold(sighting.resource, wound)
    wound.values += sighting.values
    wound.site = wound.site.refined(sighting.site)
    wound.measured |= sighting.says_open
    index.add_evidence(wound, sighting.time)
    if sighting.says_healed and not wound.certain_end:
        wound.closed = sighting.time


def _wound_of(index: WoundIndex, sighting: Sighting) -> Wound | str:
    key, focus = sighting.resource, sighting.focus or ""
    if wound := index.decided_wound(key, sighting.site):
        while (after := index.continued.get(wound)) and (
            after.began or sighting.time
        ) <= sighting.time:
            wound = after
        # However long it has been silent, a clinician has said that this is the same wound.
        if wound.open and not wound.operation:
            return wound
    elif not (wound := index.by_resource.get(focus) or index.holder.get(focus)):
        found = _find_wound(index, sighting)
        return found if isinstance(found, str) else _current_episode(index, found, sighting)
    return _current_episode(index, wound, sighting)


def _doubt_of_healing(index: WoundIndex, wound: Wound, sighting: Sighting) -> str | None:
    time, site = sighting.time, sighting.site
    if site.side and (wound.site.both or wound.site.side not in (None, site.side)):
        return "it is about the other foot, or about one foot of two"
    if sighting.focus:
        if sighting.focus not in index.by_resource:
            return f"it describes {sighting.focus}, which is not known to be this wound"
    elif not site.on_foot and any_near(index.charted_elsewhere, time, VISIT_GAP):
        return "it could describe a wound that is not on a foot"
    elif any(_healed_beside(other, wound, sighting) for other in index.live):
        return "it could describe a wound that had already healed"
    if not sighting.declares_healed and _too_soon(wound, time):
        return "its size of 0 comes too soon to be believed"
    return None


def _current_episode(index: WoundIndex, wound: Wound, sighting: Sighting) -> Wound | str:
    """The wound itself, or the stump or recurrence that has taken its place."""
    time, operation = sighting.time, wound.operation
    if (ending := wound.ended_by) and sighting.says_open:
        if ending in index.decided.endings_of.get(sighting.resource, ()):
            return wound
        if time > ending.made or not wound.ongoing_at(time):
            return _after_ending(index, wound, sighting, ending)
    if operation and operation.time and time >= operation.time + DAY and not wound.closed:
        if sighting.says_open:
            wound.amputated = operation.time
            return _begin_successor(index, wound, sighting, operation)
    elif wound.healed and sighting.says_open and wound.just_ended(time):
        if not wound.ongoing_at(time):
            wound.closed = wound.resolved_by = None
        return wound
    if wound.ongoing_at(time) or not (wound.certain_end or wound.values):
        return wound
    if sighting.says_open:
        return _begin_successor(index, wound, sighting, None)
    return "its wound had already ended" if sighting.from_photo else wound


def _after_ending(index: WoundIndex, wound: Wound, sighting: Sighting, ending: Decision) -> Wound:
    """A clinician has found it open since another ended it, and the later word stands."""
    if ending.kind == "healed" and wound.just_ended(sighting.time):
        wound.overruled += (each for each in wound.endings if each.made <= ending.made)
        wound.endings = [each for each in wound.endings if each.made > ending.made]
        wound.closed = wound.resolved_by = wound.ended_by = None
        return wound
    cuts = [o for o in index.operations if wound.amputated and o.site.could_be(wound.site)]
    return _begin_successor(index, wound, sighting, cuts[-1] if cuts else None)


def _begin_successor(
    index: WoundIndex, old: Wound, sighting: Sighting, operation: Treatment | None
) -> Wound:
    new = index.begin(sighting.resource, sighting.site.refined(old.site))
    index.continued[old] = new
    if old.unclosed:
        old.successor, new.predecessor = new, old
    for name in old.resources:
        index.assign(name, new)
    old.resources.clear()
    index.unfocused[old] = None
    if not old.amputated:
        new.resolved_by = old.resolved_by if sighting.focus else None
    return _as_stump(index, new, operation, sighting.time)


def _find_wound(index: WoundIndex, sighting: Sighting) -> Wound | str:
    """The wound of a sighting that names none on the chart, or why it has none."""
    time, site = sighting.time, sighting.site
    if site.on_foot is False:
        return "it describes a wound that is not on a foot"
    if sighting.focus and not site.on_foot:
        return f"it describes {sighting.focus}, which is not known as a foot wound"
    if not sighting.focus and _has_rival(index, sighting):
        return "another size was charted at the same time, and neither names its wound"
    # A sighting that names an unknown resource cannot be of a wound that other sightings already
    # name.
    held = index.prune(index.unfocused if sighting.focus else index.live, time)
    here = [w for w in held if w.site.could_be(site) and not w.replaced]
    here = [w for w in here if not w.bars(sighting.resource)]
    # What a clinician has ended gives way to a wound that is open.
    here = [w for w in here if not w.ended_by] if any(w.open for w in here) else here
    matches = (
        [w for w in here if w.ongoing_at(time)]
        or [w for w in here if w.just_ended(time)]
        or [w for w in here if w.open and _resumes(w, sighting)]
    )
    if len(matches) > 1:
        return f"it could describe any of {len(matches)} wounds"
    if matches:
        return matches[0]
    cuts = [o for o in index.operations if o.site.could_be(site) and is_recent(o, time)]
    if sighting.from_photo or not (site.on_foot or cuts):
        return "no open foot wound is charted for it to describe"
    if not sighting.says_open:
        return "it does not show that a wound is open"
    wound = index.begin(sighting.focus or sighting.resource, site)
    index.replace_silent(wound, time)
    return _as_stump(index, wound, cuts[-1] if cuts else None, time)


def _as_stump(
    index: WoundIndex, wound: Wound, operation: Treatment | None, seen: datetime
) -> Wound:
    if operation and operation.time and is_recent(operation, seen):
        wound.stump = True
        wound.site = wound.site.refined(operation.site)
        index.add_evidence(wound, operation.time)
    return wound


def _has_rival(index: WoundIndex, sighting: Sighting) -> bool:
    keys = ((sighting.time, sighting.site, value.measure) for value in sighting.values)
    return not sighting.from_photo and any(len(index.untied_sizes.get(key, ())) > 1 for key in keys)


def _resumes(silent: Wound, sighting: Sighting) -> bool:
    """Whether it continues a wound with no recent evidence. A new size starts a new episode."""
    if sighting.says_open:
        return silent.has_entry and not silent.values
    return silent.has_entry or bool(sighting.site.on_foot)


def _healed_beside(other: Wound, wound: Wound, sighting: Sighting) -> bool:
    """Whether another wound, open at the same time as this one, healed lately and fits as well."""
    closed = other.closed
    if closed is None or sighting.time - closed > VISIT_GAP:
        return False
    return (wound.began is None or wound.began <= closed) and other.site.could_be(sighting.site)


def _too_soon(wound: Wound, time: datetime) -> bool:
    for value in reversed(wound.values):
        if value.measure in SIZES and value.value and not value.from_photo:
            return time - value.time < _TOO_SOON and value.value >= _LARGE[value.measure]
    return wound.began is not None and time - wound.began < _TOO_SOON


def is_recent(operation: Treatment, time: datetime) -> bool:
    return operation.time is not None and time - operation.time <= 2 * VISIT_GAP
