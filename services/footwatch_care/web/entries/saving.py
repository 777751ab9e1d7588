"""Saving a version of an entry: once, never over one that its author has not seen, and whole."""

import time
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from footwatch.report import Json
from footwatch.runtime.rpc import InvalidRequest, PeerUnavailable
from footwatch_care.app_state import AppState
from footwatch_care.ehr.entries import entry_resources
from footwatch_care.store import entries
from footwatch_care.store.audit import record_audit
from footwatch_care.store.entries import State, Version
from footwatch_care.web.entries.fhir import PHOTO_SECONDS, submit
from footwatch_care.web.errors import HttpError

# A version that is still being sent after this long was left by a process that died.
_SENDING_SECONDS = PHOTO_SECONDS + 5
_PAUSE_SECONDS = 0.05

Attempts = Sequence[tuple[State, Version]]


class Stale(Exception):
    """The entry has a newer version than the one that the form was made from."""


def save_version(app: AppState, version: Version, seen: int) -> None:
    """Gives the version its number. `seen` is the one that it follows, or 0 for a new entry.

    Does nothing if the entry already stands so. Raises Stale, InvalidRequest or PeerUnavailable,
    and the entry then stays as it was.
    """
    for _ in range(round(_SENDING_SECONDS / _PAUSE_SECONDS)):
        with app.database.read() as connection:
            past = entries.attempts(connection, version.entry)
        if any((old.patient, old.kind) != (version.patient, version.kind) for _, old in past):
            raise HttpError(404, "This patient has no such entry.")
        if any(s == "sending" and app.now() - old.at < _SENDING_SECONDS for s, old in past):
            time.sleep(_PAUSE_SECONDS)
            continue
        latest = _standing(past)
        if latest and _content(latest) == _content(version):
            return None
        if (latest.number if latest else 0) != seen:
            raise Stale
        version = replace(version, number=past[-1][1].number + 1 if past else 1, at=app.now())
        if entries.claim(app.database, version):
            return _send(app, version, past)
    raise PeerUnavailable("an earlier save has not finished")


def undo_lost_saves(app: AppState) -> bool:
    """Takes off the chart what the gateway may have stored for a person who was told otherwise."""
    with app.database.read() as connection:
        doubtful = entries.in_doubt(connection, app.now() - _SENDING_SECONDS)
    for version in doubtful:
        with app.database.write() as connection:
            entries.move(connection, version, "sending", "lost")
            past = entries.attempts(connection, version.entry)
        if ("lost", version) in past:
            try:
                # This outranks the lost version, and no later one.
                _submit(app, version.patient, _standing(past), past, 2 * version.number + 1)
            except PeerUnavailable:
                return False
            except InvalidRequest:
                pass  # Then it refused the lost version too.
            with app.database.write() as connection:
                entries.move(connection, version, "lost", "undone")
    return bool(doubtful)


def _send(app: AppState, version: Version, past: Attempts) -> None:
    try:
        _submit(app, version.patient, version, past, 2 * version.number)
    except InvalidRequest:
        with app.database.write() as connection:
            entries.release(connection, version)
        raise
    except PeerUnavailable:
        with app.database.write() as connection:
            entries.move(connection, version, "sending", "lost")
        raise
    with app.database.write() as connection:
        if not entries.move(connection, version, "sending", "saved"):
            raise PeerUnavailable("the gateway answered too late")
        detail = " ".join([version.action, *(resource["id"] for resource in version.resources)])
        record_audit(connection, version.at, version.user, version.kind, version.patient, detail)
        app.manager.queue_write_back(connection, [version.patient])


def _submit(
    app: AppState, patient: str, standing: Version | None, past: Attempts, version_id: int
) -> None:
    resources = entry_resources(standing, (old for _, old in past))
    numbered = [_numbered(resource, version_id) for resource in resources.values()]
    submit(app.peers, patient, msgspec.json.encode(numbered))


def _numbered(resource: Json, version_id: int) -> Json:
    return resource | {"meta": resource.get("meta", {}) | {"versionId": str(version_id)}}


def _standing(past: Attempts) -> Version | None:
    return next((version for state, version in reversed(past) if state == "saved"), None)


def _content(version: Version) -> object:
    return version.action == "withdrawn", version.typed
