"""The patients and resources that were erased, as digests, so that nothing brings them back."""

import hashlib
import math
import re
import time
from collections.abc import Collection
from urllib.parse import unquote

import sqlalchemy as sa

from footwatch.keys import key_reference
from footwatch.store.database import MIGRATIONS, Database
from footwatch.store.in_list import among
from footwatch.store.prepared import run

HISTORY = MIGRATIONS / "erased"
# How long a running service may go on without knowing of an erasure.
REFRESH_SECONDS = 1.0

table = sa.Table(
    "erased",
    sa.MetaData(),
    sa.Column("digest", sa.Text, primary_key=True),
    # An identifier that another patient has since been given.
    sa.Column("reassigned", sa.Boolean, nullable=False, server_default=sa.false()),
)
_COUNT = sa.select(sa.func.count()).select_from(table)
_REASSIGNED = sa.select(table.c.digest).where(table.c.reassigned == sa.true())
_PLACEHOLDER = re.compile(r"0*|9{5,}|(\w)\1{6,}|x+|123456789|unk|unknown|none|null|na|pending|tbd")


def digest(key: str) -> str:
    """The form in which the key of a patient or a resource is listed."""
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def is_identifier(key: str) -> bool:
    return key_reference(key).startswith(("Patient?", "#"))


def is_patient(key: str) -> bool:
    return key_reference(key).startswith(("Patient/", "Patient?", "#"))


def _is_placeholder(key: str) -> bool:
    value = re.sub(r"[\W_]", "", unquote(key_reference(key).rpartition("|")[2]).lower())
    return is_identifier(key) and _PLACEHOLDER.fullmatch(value) is not None


class Digests(frozenset[str]):
    """Digests of patients' and resources' keys. Only the key that is asked for shows which."""

    reassigned: frozenset[str] = frozenset()

    def covers(self, key: str) -> bool:
        return digest(key) in self

    def knows(self, key: str) -> bool:
        """Like `covers`, and also true of a former identifier, whose digest is listed hashed."""
        return (hashed := digest(key)) in self or (is_identifier(key) and digest(hashed) in self)

    def bars(self, key: str) -> bool:
        """Whether this reference can only mean an erased patient.

        A resource's id never does, since the resource can be moved to somebody else.
        """
        return (
            (hashed := digest(key)) in self
            and is_patient(key)
            and hashed not in self.reassigned
            and not _is_placeholder(key)
        )

    def repeats(self, patient: str, resource: str) -> bool:
        """Whether it is an erased resource, filed under the reference that it had before."""
        # In HL7 v2, everyone with the same placeholder has the same Patient.
        anyone = _is_placeholder(patient) and is_patient(resource)
        return self.knows(patient) and self.covers(resource) and not anyone


class Erased:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known = Digests()
        self._read_at = -math.inf

    def add(self, digests: Collection[str]) -> None:
        if digests:
            insert = self._database.insert(table).on_conflict_do_nothing()
            with self._database.write() as connection:
                connection.execute(insert, [{"digest": hashed} for hashed in sorted(digests)])

    def reassign(self, digests: Collection[str], reassigned: bool = True) -> None:
        if digests:
            change = table.update().where(among(table.c.digest, digests))
            with self._database.write() as connection:
                connection.execute(change.values(reassigned=reassigned))
            self._read_at = -math.inf

    def current(self) -> Digests:
        if (now := time.monotonic()) - self._read_at > REFRESH_SECONDS:
            known = self._known
            with self._database.read() as connection:
                # The list only grows, so its length says whether it has changed.
                if run(connection, _COUNT)[0][0] != len(known):
                    known = Digests(connection.scalars(sa.select(table.c.digest)))
                if known:
                    known.reassigned = frozenset(connection.scalars(_REASSIGNED))
            self._known, self._read_at = known, now
        return self._known
