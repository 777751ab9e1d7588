"""The links with which patients send photos from home. Only a digest of each token is stored."""

from dataclasses import dataclass

import sqlalchemy as sa

from footwatch_care.store.tables import home_links, patients

MOST_HOME_PHOTOS = 60
# A link that has run out still takes answers that need attention, within these further limits.
_LATE_SECONDS, _MOST_LATE_ANSWERS = 30 * 86_400, 20


@dataclass(frozen=True)
class HomeLink:
    digest: str
    patient: str
    expires_at: float
    uses: int

    def works(self, now: float) -> bool:
        return now < self.expires_at and self.uses < MOST_HOME_PHOTOS

    def takes_answers(self, now: float) -> bool:
        most = MOST_HOME_PHOTOS + _MOST_LATE_ANSWERS
        return now < self.expires_at + _LATE_SECONDS and self.uses < most


def replace_home_link(
    connection: sa.Connection, patient: str, digest: str, expires_at: float
) -> None:
    """Ends the patient's earlier link, which is how one sent to the wrong person is taken back."""
    connection.execute(home_links.delete().where(home_links.c.patient == patient))
    row = {"digest": digest, "patient": patient, "expires_at": expires_at, "uses": 0}
    connection.execute(home_links.insert(), row)


def link_by_digest(connection: sa.Connection, digest: str) -> HomeLink | None:
    return _link(connection, home_links.c.digest == digest)


def link_of_patient(connection: sa.Connection, patient: str) -> HomeLink | None:
    return _link(connection, home_links.c.patient == patient)


def lock_patients_link(connection: sa.Connection, patient: str) -> HomeLink | None:
    """Holds the patient's row to the end of the transaction, so that two taps make one link."""
    row = sa.select(patients.c.patient).where(patients.c.patient == patient)
    connection.execute(row.with_for_update())
    return link_of_patient(connection, patient)


def count_home_link_use(connection: sa.Connection, digest: str) -> None:
    link = home_links.update().where(home_links.c.digest == digest)
    connection.execute(link.values(uses=home_links.c.uses + 1))


def _link(connection: sa.Connection, where: sa.ColumnElement[bool]) -> HomeLink | None:
    row = connection.execute(home_links.select().where(where)).first()
    return HomeLink(row.digest, row.patient, row.expires_at, row.uses) if row else None
