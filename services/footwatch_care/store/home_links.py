"""The links with which patients send photos from home. Only a digest of each token is stored."""

import sqlalchemy as sa

from footwatch_care.store.tables import home_links

MOST_HOME_PHOTOS = 60


def replace_home_link(
    connection: sa.Connection, patient: str, digest: str, expires_at: float
) -> None:
    """Ends the patient's earlier link, which is how one sent to the wrong person is taken back."""
    connection.execute(home_links.delete().where(home_links.c.patient == patient))
    row = {"digest": digest, "patient": patient, "expires_at": expires_at, "uses": 0}
    connection.execute(home_links.insert(), row)


def home_link_patient(connection: sa.Connection, digest: str, now: float) -> str | None:
    """None if the link is unknown, has expired or has been used too often."""
    query = sa.select(home_links.c.patient).where(
        home_links.c.digest == digest,
        home_links.c.expires_at > now,
        home_links.c.uses < MOST_HOME_PHOTOS,
    )
    patient: str | None = connection.scalar(query)
    return patient


def count_home_link_use(connection: sa.Connection, digest: str) -> None:
    link = home_links.update().where(home_links.c.digest == digest)
    connection.execute(link.values(uses=home_links.c.uses + 1))
