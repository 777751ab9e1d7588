"""An entry's form: what was typed in it, and what stands in the way of saving that."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby

from starlette.datastructures import ImmutableMultiDict

from footwatch_care.store.entries import Line, Typed, Version
from footwatch_care.web.entries.fields import Choice, Date, Field, Invalid, Number
from footwatch_care.web.entries.kind import Draft, Kind, Problem, Query

CORRECTS, SECOND = "corrects", "second"


@dataclass(frozen=True)
class Repeat:
    """Another entry has a different value for this field on the same day."""

    earlier: Version
    line: Line

    @property
    def name(self) -> str:
        """It holds the value, so that an answer lapses if a colleague changes that."""
        return f"entry.repeat.{_digest(self.earlier.entry, self.line.field, self.line.text)}"


class EntryForm:
    def __init__(self, kind: Kind, draft: Draft, version: int = 0) -> None:
        self.kind, self.draft = kind, draft
        # The version that the person saw, or 0 for a new entry.
        self.version = version
        self.fields = {field.name: field for field in kind.fields_for(draft)}
        self.typed: Typed = {}
        self.problems: list[Problem] = []
        self.repeats: list[Repeat] = []
        # By a query's token or a repeat's name.
        self.answers: dict[str, str] = {}

    @property
    def groups(self) -> list[tuple[str, list[Field]]]:
        grouped = groupby(self.fields.values(), lambda field: field.group)
        return [(group, list(fields)) for group, fields in grouped]

    @property
    def lines(self) -> list[Line]:
        values = self.draft.values
        return [
            Line(name, field.group, field.label, field.show(values[name]))
            for name, field in self.fields.items()
            if name in values and field.label
        ]

    @property
    def open_problems(self) -> list[Problem]:
        """The errors, the queries that are not confirmed, and the repeats with no answer."""
        standing = [
            p for p in self.problems if not (isinstance(p, Query) and self.token(p) in self.answers)
        ]
        return standing + [
            Query(repeat.line.field, "Say whether this corrects the earlier value.")
            for repeat in self.repeats
            if self.answers.get(repeat.name) not in (CORRECTS, SECOND)
        ]

    def token(self, problem: Problem) -> str:
        """The name of a query's tick, which confirms only the value that it asked about."""
        if not isinstance(problem, Query):
            return ""
        typed = self.typed.get(problem.field, ())
        return f"entry.sure.{_digest(problem.field, problem.message, *typed)}"

    def fill_defaults(self) -> None:
        for name, field in self.fields.items():
            if field.default and name not in self.typed:
                today = isinstance(field, Date) and field.default == "today"
                self.typed[name] = [str(self.draft.today) if today else field.default]

    def read(self, sent: ImmutableMultiDict[str, object]) -> None:
        for name in self.fields:
            texts = (each for each in sent.getlist(name) if isinstance(each, str))
            cleaned = (text.replace("\x00", "").replace("\r\n", "\n").strip() for text in texts)
            if given := list(filter(None, cleaned)):
                self.typed[name] = given
        self.answers = {
            name: str(answer) for name, answer in sent.items() if name.startswith("entry.")
        }

    def parse(self) -> None:
        """Gives the draft its values. A field that cannot be read becomes a problem."""
        for name, field in self.fields.items():
            try:
                if name in self.typed:
                    self.draft.values[name] = field.parse(self.typed[name], self.draft.today)
                elif field.required:
                    raise Invalid("Choose one." if isinstance(field, Choice) else "Fill this in.")
            except Invalid as error:
                self.problems.append(Problem(name, str(error)))
        self.draft.subject = self.draft.values.get(self.kind.moved_by, self.draft.subject)

    def check(self) -> None:
        self.parse()
        readable, earlier = not self.problems, self.draft.earlier
        before = earlier.latest.typed if earlier else {}
        changed = [name for name in self.draft.values if self.typed[name] != before.get(name)]
        for name in changed:
            if doubt := self.fields[name].doubt(self.draft.values[name], self.draft.today):
                self.problems.append(Query(name, doubt))
        if readable:
            self.problems += self.kind.check(self.draft)
        if self.kind.once_on in self.draft.values:
            moved = self.kind.once_on in changed or self.draft.moved
            self.repeats = list(self._repeats(self.draft.values if moved else changed))

    def _repeats(self, names: Collection[str]) -> Iterator[Repeat]:
        draft, shown = self.draft, {line.field: line.text for line in self.lines}
        day = self.kind.once_on
        for entry in draft.entries:
            if entry.withdrawn or entry.id == draft.id:
                continue
            lines = {line.field: line for line in entry.latest.lines}
            alike = (entry.kind, entry.subject) == (self.kind.name, draft.subject)
            if alike and day in lines and lines[day].text == shown[day]:
                for name in (name for name in names if name != self.kind.moved_by):
                    measured = isinstance(self.fields[name], Number | Choice)
                    if measured and name in lines and lines[name].text != shown[name]:
                        yield Repeat(entry.latest, lines[name])


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
