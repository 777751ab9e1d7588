"""An entry keeps the words that it was saved with, which a later correction can outdate."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.store.entries import Entry, Line
from footwatch_care.web import wording


def restated(entries: Sequence[Entry], parts: Mapping[str, Assessment]) -> list[Entry]:
    """The entries, each naming a wound that has moved, or a photo, as it is known now."""
    places = {
        name: line.text.lower()
        for entry in entries
        if entry.kind == "wound" and len({v.typed["place"][0] for v in entry.versions}) > 1
        for line in entry.latest.lines
        if line.field == "place"
        for name in entry.resource_names
    }
    photos = parts.get("wound", Assessment()).photos.photos
    names = places | {photo.resource: wording.photo(photo) for photo in photos}

    def line_now(line: Line, typed: Sequence[str]) -> Line:
        place = places.get("".join(typed))
        return replace(line, text=f"{wording.sentence(place)} wound") if place else line

    def entry_now(entry: Entry) -> Entry:
        *earlier, latest = entry.versions
        about = names.get(latest.subject, latest.about)
        if entry.kind == "known-problem":
            side = next((p.split()[0] for key, p in places.items() if entry.names(key)), "")
            about = f"{about.partition(', ')[0]}, {side} foot" if side else about
        lines = [line_now(line, latest.typed.get(line.field, ())) for line in latest.lines]
        return Entry([*earlier, replace(latest, about=about, lines=lines)])

    return list(map(entry_now, entries))
