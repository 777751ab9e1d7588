"""The nonces of used sign-in links and tokens, and of sessions that were signed out."""

import sqlalchemy as sa

from footwatch.store.database import Database
from footwatch_care.store.tables import used_nonces


def use_nonce(database: Database, nonce: str, now: float, expires_at: float) -> bool:
    """Marks the nonce as used until `expires_at`. False if it had been used already."""
    insert = database.insert(used_nonces).values(nonce=nonce, expires_at=expires_at)
    with database.write() as connection:
        connection.execute(used_nonces.delete().where(used_nonces.c.expires_at < now))
        inserted = connection.execute(insert.on_conflict_do_nothing().returning(used_nonces))
        return bool(inserted.first())


def is_used(connection: sa.Connection, nonce: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(used_nonces.c.nonce == nonce))))


def claim_link(database: Database, link: str, claim: str, expires_at: float) -> bool:
    """Uses up the link and marks the claim, both or neither. False if the link had been used."""
    insert = database.insert(used_nonces).values(expires_at=expires_at).on_conflict_do_nothing()
    with database.write() as connection:
        if won := bool(connection.scalar(insert.values(nonce=link).returning(used_nonces.c.nonce))):
            connection.execute(insert.values(nonce=claim))
        return won
