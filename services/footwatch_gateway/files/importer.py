"""Sends history to a running gateway, and remembers how far it got."""

import time
import uuid
from collections.abc import Callable
from pathlib import Path

import httpx2
import msgspec

from footwatch.fhir.bases import not_own
from footwatch_gateway.files.reader import pieces
from footwatch_gateway.hl7v2.splitting import is_hl7
from footwatch_gateway.inbound.credentials import SIGNATURE_HEADER, Credentials
from footwatch_gateway.parsing.documents import Refused
from footwatch_gateway.parsing.unpacking import transaction_as_batch

IMPORT_HEADER = "Footwatch-Import"
_ATTEMPTS = 30
_MOST_COMPLAINTS = 1_000
_ALL = -1


class Progress(msgspec.Struct):
    import_id: str
    # For each file, how many of its pieces the gateway has.
    sent: dict[str, int] = {}
    export_url: str | None = None
    complaints: list[str] = []
    more_complaints: int = 0


class Importer:
    """Raises OSError where it cannot go on. Run again with the same `notes`, it resumes."""

    def __init__(self, url: str, credentials: Credentials, notes: Path) -> None:
        self._credentials, self._notes = credentials, notes
        self.resumed = notes.exists()
        self.progress = Progress(uuid.uuid4().hex)
        if self.resumed:
            self.progress = msgspec.json.decode(notes.read_bytes(), type=Progress)
        headers = {"Authorization": credentials.bearer(), IMPORT_HEADER: self.progress.import_id}
        self._gateway = httpx2.Client(base_url=url, headers=headers, timeout=300)

    def has_sent(self, name: str) -> bool:
        return self.progress.sent.get(name) == _ALL

    def send(self, path: Path, name: str, label: str, advance: Callable[[int], None]) -> None:
        """`name` tells this file from any other, and from itself once changed."""
        if self.has_sent(name):
            return
        # Before anything goes, so that a second run completes the same import.
        self.save()
        try:
            for count, (first, piece) in enumerate(pieces(path), 1):
                if count > self.progress.sent.get(name, 0) and piece.strip():
                    where = f"{label}, counting from {first}" if first > 1 else label
                    for error in _errors(self._send_piece(piece)):
                        self.complain(f"{where}: {error}")
                    self.progress.sent[name] = count
                    self.save()
                advance(len(piece))
        except Refused as error:
            self.complain(f"{label}: {error}")
        self.progress.sent[name] = _ALL

    def complain(self, text: str) -> None:
        if len(self.progress.complaints) < _MOST_COMPLAINTS:
            self.progress.complaints.append(text)
        else:
            self.progress.more_complaints += 1

    def save(self) -> None:
        draft = self._notes.with_suffix(".partial")
        draft.write_bytes(msgspec.json.encode(self.progress))
        draft.replace(self._notes)

    def complete(self) -> str:
        said: str = self._post("/fhir/$import-complete", b"").json()["issue"][0]["diagnostics"]
        self._notes.unlink(missing_ok=True)
        return said

    def close(self) -> None:
        self._gateway.close()

    def _send_piece(self, piece: bytes) -> httpx2.Response:
        if is_hl7(piece):
            return self._post("/hl7v2", piece)
        response = self._post("/fhir", piece)
        # One bad entry has a whole transaction refused, and the rest may be an emergency.
        if response.status_code == 400 and (batch := transaction_as_batch(piece)):
            return self._post("/fhir", batch)
        return response

    def _post(self, path: str, body: bytes) -> httpx2.Response:
        signed = {SIGNATURE_HEADER: self._credentials.signature(body)}
        for _ in range(_ATTEMPTS):
            try:
                response = self._gateway.post(path, content=body, headers=signed)
            except httpx2.TransportError as error:
                raise ConnectionError(f"cannot reach {self._gateway.base_url} ({error})") from error
            if response.status_code in (200, 400, 413) and "fhir" in response.headers.get(
                "content-type", ""
            ):
                return response
            if response.status_code not in (429, 503):
                break
            time.sleep(2)
        raise ConnectionError(f"the gateway answered {response.status_code}: {response.text[:300]}")


def _errors(response: httpx2.Response) -> list[str]:
    reply = response.json()
    outcomes = [entry["response"].get("outcome", {}) for entry in reply.get("entry", [])]
    issues = [issue for outcome in [reply, *outcomes] for issue in outcome.get("issue", [])]
    return [issue["diagnostics"] for issue in issues if _is_complaint(issue)]


def _is_complaint(issue: dict[str, str]) -> bool:
    """An error, or a warning that a resource was not sent or is another server's."""
    set_aside = issue["code"] == "incomplete" or issue["diagnostics"].endswith(not_own(""))
    return issue["severity"] == "error" or set_aside
