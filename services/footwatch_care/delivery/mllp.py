"""One message to an MLLP receiver, and what its acknowledgements say."""

import re
import socket
import ssl
import threading
from functools import partial
from typing import NamedTuple

from footwatch.hl7v2.framing import framed, frames
from footwatch.runtime.deadline import TimedCall
from footwatch_care.delivery import channels
from footwatch_care.delivery.channels import Undelivered
from footwatch_care.settings import Hl7Receiver

# With the timeout, it is within a courier's lease.
_TURN_SECONDS = 4
_LARGEST_ANSWER = 1 << 20
_REFUSALS = ("AE", "AR", "CE", "CR")
# HL7's table 0357. The receiver's own words may name the patient, so they are not shown.
_CAUSES = {
    "100": "segment sequence error",
    "101": "required field missing",
    "102": "data type error",
    "103": "table value not found",
    "200": "unsupported message type",
    "201": "unsupported event code",
    "202": "unsupported processing id",
    "203": "unsupported version id",
    "204": "unknown key identifier",
    "205": "duplicate key identifier",
    "206": "application record locked",
    "207": "application internal error",
}
# Anything else in MSA-2 may be the receiver's own words.
_CONTROL_ID = re.compile(r"(?=.*\d)[\w.:-]{1,64}", re.ASCII)
_LOCATION = re.compile(r"([A-Z][A-Z0-9]{2})\W\d*\W(\d{1,3})")


class _Answer(NamedTuple):
    code: str
    control_id: str
    cause: str


class Sender:
    """Many receivers take one connection at a time, so messages take turns.

    Each has a connection of its own, so that none finds it dead or gets another's late answer.
    """

    def __init__(self, receiver: Hl7Receiver) -> None:
        """Raises OSError if its TLS files cannot be used."""
        self._receiver, self._turn = receiver, threading.Lock()
        self._tls: ssl.SSLContext | None = None
        if tls := receiver.tls:
            self._tls = ssl.create_default_context(cafile=tls.ca_file)
            if tls.certificate:
                self._tls.load_cert_chain(tls.certificate, tls.private_key)

    def connect(self) -> socket.socket:
        host = self._receiver.host
        plain = socket.create_connection((host, self._receiver.port), channels.TIMEOUT_SECONDS)
        return self._tls.wrap_socket(plain, server_hostname=host) if self._tls else plain

    def send(self, content: bytes, control_id: str) -> None:
        """Raises Undelivered."""
        if not self._turn.acquire(timeout=_TURN_SECONDS):
            raise Undelivered("the HL7 v2 receiver did not answer an earlier message in time")
        try:
            exchange = partial(self._exchange, content, control_id)
            TimedCall(exchange, channels.TIMEOUT_SECONDS).result()
        except OSError as error:
            cause = type(error).__name__
            raise Undelivered(f"the HL7 v2 receiver did not answer ({cause})") from error
        finally:
            self._turn.release()

    def _exchange(self, content: bytes, control_id: str) -> None:
        committed_will_do = self._receiver.acknowledgement != "enhanced-application"
        with self.connect() as connection:
            connection.sendall(framed(content))
            for frame, _ in frames(connection, _LARGEST_ANSWER, lambda _: None):
                code, answered, cause = _read(frame)
                # A receiver that could not read the header cannot repeat its control id.
                if code in _REFUSALS:
                    said = f"{code} to message {control_id}{f' ({cause})' if cause else ''}"
                    raise Undelivered(f"the HL7 v2 receiver refused it, with {said}")
                if code not in ("AA", "CA") or answered != control_id:
                    raise Undelivered(_not_acknowledged(control_id, code, answered))
                if code == "AA" or committed_will_do:
                    return
        raise Undelivered("the HL7 v2 receiver hung up before it had acknowledged it")


def _not_acknowledged(sent: str, code: str, answered: str) -> str:
    if not answered:
        given = "no control id"
    elif _CONTROL_ID.fullmatch(answered):
        given = f"control id {answered}"
    else:
        given = "something other than a control id"
    text = f"the HL7 v2 receiver's answer does not acknowledge message {sent}: MSA-2 has {given}"
    return text if code in ("AA", "CA") else f"{text}, and MSA-1 is neither AA nor CA"


def _read(frame: bytes) -> _Answer:
    """Only ASCII fields are needed, whatever the character set."""
    text = frame.decode("latin-1").removeprefix("\xef\xbb\xbf").strip()
    bar = text[3:4] or "|"
    found = {line[:3]: line.split(bar) + [""] * 6 for line in reversed(re.split("[\r\n]", text))}
    msa, err = (found.get(name, [""] * 7) for name in ("MSA", "ERR"))
    # Before version 2.5, the code is in ERR-1 or MSA-6.
    codes = re.findall(r"(?<!\d)[12]0\d(?!\d)", " ".join([err[3][:3], err[1], msa[6][:3]]))
    causes = [_CAUSES[code] for code in codes[:1] if code in _CAUSES]
    if place := _LOCATION.match(err[2] or err[1]):
        causes.append(f"at {place[1]}-{place[2]}")
    return _Answer(msa[1].strip().upper(), msa[2].strip(), " ".join(causes))
