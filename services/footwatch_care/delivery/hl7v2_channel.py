"""The channel of a team that is told by HL7 v2."""

import msgspec
import sqlalchemy as sa

from footwatch.errors import ConfigurationError
from footwatch.hl7v2.charsets import CODECS
from footwatch.site import Site, Source
from footwatch.store.database import Database
from footwatch_care.delivery.channels import Channel, Undelivered
from footwatch_care.delivery.hl7v2_messages import control_id, message, patient_number, pid_segment
from footwatch_care.delivery.identity import identity_of
from footwatch_care.delivery.mllp import Sender
from footwatch_care.settings import Hl7Receiver
from footwatch_care.store.tables import alerts, deliveries

# Our own punctuation, which most older character sets lack.
_PLAIN = str.maketrans(
    {"“": '"', "”": '"', "\u2019": "'", "\u2013": "-", "…": "...", "≥": ">=", "≤": "<="}
)


class _Sent(msgspec.Struct):
    sequence: int


def open_sender(team: str, receiver: Hl7Receiver) -> Sender:
    try:
        return Sender(receiver)
    except OSError as error:
        raise ConfigurationError(
            f"team '{team}': the files under hl7v2.tls cannot be used ({error})"
        ) from error


def hl7v2_channel(team: str, receiver: Hl7Receiver, site: Site, database: Database) -> Channel:
    sender = open_sender(team, receiver)
    delivered = sa.select(deliveries.c.payload).filter_by(team=team, attempt_at=None)

    def send(delivery: str, payload: bytes) -> None:
        notice = msgspec.json.decode(payload)
        if "identity" not in notice:
            raise Undelivered("it was queued for another channel; give this team that one again")
        alert = notice["id"]
        with database.read() as connection:
            earlier = connection.scalars(delivered.filter_by(alert=alert)).all()
            # Looked up at each attempt, since a record number may come late or be merged away.
            patient = connection.scalar(sa.select(alerts.c.patient).filter_by(id=alert))
            identity = patient and identity_of(connection, patient, alert)
        taken = [msgspec.json.decode(payload, type=_Sent).sequence for payload in earlier]
        # Each message replaces the last, so a retry must not undo a later one.
        if not identity or max(taken, default=0) > notice["sequence"]:
            return
        authorities = site.sources.get(identity.source, Source()).hl7v2.authorities
        if not (number := patient_number(identity, authorities, receiver.authority)):
            wanted = receiver.authority
            lack = f"no number from {wanted}, or has several" if wanted else "no record number"
            raise Undelivered(f"its patient has {lack}")
        pid = pid_segment(identity, number)
        text = message(receiver, delivery, notice, pid, site.timezone, bool(taken))
        codec = CODECS[receiver.charset]
        # A name can spare a character. A record number that lost one could be another patient's.
        if number.encode(codec, "replace").decode(codec) != number:
            raise Undelivered(f"its record number cannot be written in {receiver.charset}")
        sender.send(_encoded(text, codec), control_id(delivery))

    return send


def _encoded(text: str, codec: str) -> bytes:
    return (text if codec == "utf-8" else text.translate(_PLAIN)).encode(codec, "replace")
