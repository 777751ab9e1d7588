"""What `footwatch doctor` looks at. Each check says what it saw, or raises with how to mend it."""

import os
import socket
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Literal
from urllib.parse import urlsplit

import httpx2
import sqlalchemy as sa
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from footwatch.bus.dead_letters import DeadLetters
from footwatch.errors import ConfigurationError
from footwatch.fhir.reader import FactReader
from footwatch.runtime.rpc import Peers
from footwatch.runtime.service import open_blobs, open_database
from footwatch.runtime.settings import Settings
from footwatch.runtime.tls import Identity
from footwatch.site import FhirServer, KafkaFeed, Site
from footwatch.store import journal
from footwatch.store.database import Database
from footwatch.store.erased import Erased
from footwatch_care.delivery.channels import open_channel
from footwatch_care.settings import Team, care_settings
from footwatch_care.store import canary
from footwatch_care.store.deliveries import failed_deliveries
from footwatch_cli.operations.ledger import Ledger
from footwatch_cli.operations.people import still_archived
from footwatch_cli.operations.stores import require_migrated
from footwatch_cli.wiring import MODEL_SERVICES, SERVICES, models
from footwatch_gateway.archive.store import Archive
from footwatch_gateway.ehr.client import Ehr
from footwatch_gateway.inbound.credentials import all_credentials
from footwatch_gateway.inbound.kafka_feed import client_settings

_PATIENCE_SECONDS = 5
_SHORTEST_TOKEN = 16
_CERTIFICATE_NOTICE = timedelta(days=14)
_READ_ELSEWHERE = ("FOOTWATCH_DATASETS", "FOOTWATCH_WOUND_MODELS")

# Its name, what it does, and what to look at if that fails in a way that it did not foresee.
Check = tuple[str, Callable[[], str], str]


class Caution(Exception):
    """It works as it was set up to, which may not be what was meant."""


class Doctor:
    def __init__(self, settings: Settings, site: Site, services: Sequence[str]) -> None:
        self._settings, self._site, self._services = settings, site, services

    def checks(self) -> Iterator[Check]:
        settings = self._settings
        yield "settings", self._spelling, ""
        yield "secrets", self._secrets, ""
        yield "site file", self._site_file, "correct the site file"
        yield "photo store", self._blobs, "check FOOTWATCH_BLOBS, its credentials and free space"
        yield "operations", self._operations, "mend the databases first"
        for service in self._services:
            advice = "check FOOTWATCH_DATABASE_URL, and that the server lets this host in"
            yield f"{service} database", partial(self._database, service), advice
        if settings.kafka:
            yield "Kafka", self._kafka, "check FOOTWATCH_KAFKA, and its TLS and SASL settings"
        if settings.tls:
            yield "certificate", self._certificate, ""
        for peer in settings.peers:
            advice = f"check that it runs at FOOTWATCH_PEERS__{peer.upper()}, and its certificate"
            yield f"{peer} service", partial(self._peer, peer), advice
        if settings.otlp_url:
            yield "collector", partial(_reach, settings.otlp_url), "check FOOTWATCH_OTLP_URL"
        if "gateway" in self._services:
            yield from self._source_checks()
        if "care" in self._services:
            yield "alert routes", self._routes, "correct the site file's care section"
            yield "deliveries", self._deliveries, "mend the care database first"
            yield "canary", self._canary, "mend the care database first"

    def _source_checks(self) -> Iterator[Check]:
        yield "sources", self._sources, "mend the gateway database first"
        yield "erasures", self._erasures, "mend the gateway database and the photo store first"
        for name, source in self._site.sources.items():
            if source.fhir:
                advice = f"check sources.{name}.fhir: its url, ca_file and credentials"
                yield f"{name} FHIR server", partial(_fhir_server, source.fhir), advice
            if source.kafka:
                yield f"{name} topics", partial(_feed, source.kafka), f"check sources.{name}.kafka"

    def _spelling(self) -> str:
        known = [f"FOOTWATCH_{name.upper()}" for name in Settings.model_fields]
        known += [*_READ_ELSEWHERE, *(f"FOOTWATCH_PEERS__{name.upper()}" for name in SERVICES)]
        # The site file may name variables of its own for secrets.
        named = self._site.model_dump_json()
        for name in sorted(os.environ):
            if name.startswith("FOOTWATCH_") and name not in known and f'"{name}"' not in named:
                suffixes = [it.removeprefix("FOOTWATCH_") for it in known]
                for meant in get_close_matches(name.removeprefix("FOOTWATCH_"), suffixes, 1, 0.8):
                    raise ConfigurationError(f"{name} is not a setting; use FOOTWATCH_{meant}")
        return "none looks misspelt"

    def _secrets(self) -> str:
        for name in type(self._settings).model_fields:
            given = getattr(self._settings, name) if name.endswith(("_token", "_secret")) else None
            if given and len(given.get_secret_value().strip()) < _SHORTEST_TOKEN:
                raise ConfigurationError(
                    f"FOOTWATCH_{name.upper()} could be guessed; use `openssl rand -hex 32`"
                )
        return "none is short"

    def _site_file(self) -> str:
        FactReader(self._site)
        if not set(self._services).isdisjoint(MODEL_SERVICES):
            models(self._site)
        return f"{self._settings.site or 'none'}, time zone {self._site.timezone}"

    def _blobs(self) -> str:
        blobs = open_blobs(self._settings)
        url = blobs.put(uuid.uuid4().bytes)
        blobs.get(url)
        blobs.delete(url)
        return "written, read and deleted"

    def _open(self, service: str) -> closing[Database]:
        return closing(open_database(self._settings, service))

    def _operations(self) -> str:
        with self._open(journal.NAME) as database:
            records = journal.Journal(database)
            records.require_whole()
            if interrupted := records.interrupted():
                raise ConfigurationError("; ".join(operation.advice for operation in interrupted))
            under_way = ", ".join(records.unfinished())
        return f"under way: {under_way}" if under_way else "none was interrupted"

    def _database(self, service: str) -> str:
        with self._open(service) as database:
            require_migrated(service, database)
            if count := DeadLetters(database).count():
                raise ConfigurationError(f"{count} dead letters: see `footwatch dead-letters`")
        return "up to date, with no dead letters"

    def _kafka(self) -> str:
        from footwatch.runtime.topics import Topics

        if faults := Topics(self._settings, _PATIENCE_SECONDS).faults():
            raise ConfigurationError("; ".join(faults))
        return f"topics keep messages for {self._settings.kafka_retention_days} days"

    def _certificate(self) -> str:
        assert self._settings.tls
        ends = Identity.within(self._settings.tls).expires()
        if ends - datetime.now(UTC) < _CERTIFICATE_NOTICE:
            raise ConfigurationError(f"it ends on {ends:%F}: renew it, and restart the services")
        return f"valid until {ends:%F}"

    def _peer(self, name: str) -> str:
        with closing(Peers(self._settings, self._settings.peers)) as peers:
            answer = peers.call(name, lambda it: HealthStub(it).Check, HealthCheckRequest())  # type: ignore[attr-defined]
        if answer.status != HealthCheckResponse.SERVING:
            raise ConfigurationError("one of its workers is stuck: read its log, and restart it")
        return "serving"

    def _sources(self) -> str:
        with self._open("gateway") as database:
            names = all_credentials(self._site, self._settings)
            heard = {name: Archive(database).last_heard(name) for name in names}
        return "; ".join(
            f"{name} last sent at {at:%F %R} UTC" if at else f"{name} has sent no live event"
            for name, at in heard.items()
        )

    def _erasures(self) -> str:
        with self._open("gateway") as database:
            gone = Erased(database).current()
            if Ledger(open_blobs(self._settings)).digests() ^ gone:
                raise ConfigurationError(
                    "the database and the photo store disagree on who was erased: "
                    "run `footwatch erase --again`"
                )
            if gone and still_archived(database, gone):
                raise ConfigurationError(
                    "an erased patient is still stored: run `footwatch erase --again`"
                )
        return "the database knows of each"

    @cached_property
    def _teams(self) -> dict[str, Team]:
        return care_settings(self._site, self._settings).teams

    def _routes(self) -> str:
        """It connects to each webhook and sends nothing, so nobody is paged."""
        with httpx2.Client() as client:
            for name, team in self._teams.items():
                open_channel(name, team, self._settings, client)
                try:
                    if team.webhook:
                        _reach(str(team.webhook))
                except OSError as error:
                    raise ConfigurationError(
                        f"team '{name}': its webhook takes no connection ({error}); check its URL"
                    ) from error
        if not self._teams:
            raise Caution("there are no teams, so an emergency shows only on the worklist")
        if care_settings(self._site, self._settings).silent:
            raise Caution("no team is told of an emergency until care.silent is removed")
        return ", ".join(self._teams)

    def _deliveries(self) -> str:
        with self._open("care") as database, database.read() as connection:
            failing = failed_deliveries(connection, time.time())
        if failing:
            teams = ", ".join(sorted({row.team for row in failing}))
            raise ConfigurationError(f"alerts are not reaching {teams}: the worklist says why")
        return "none has failed"

    def _canary(self) -> str:
        with self._open("care") as database, database.read() as connection:
            expected, stalled = (
                canary.last_sent(connection),
                canary.stalled(connection, time.time()),
            )
        if stalled:
            raise ConfigurationError(
                f"stalled for {max(stalled.values()) / 60:.0f} minutes through {', '.join(stalled)}"
                ", so alerts may be missed: check that the gateway, they and care are running"
            )
        if not expected:
            raise Caution("care is not running, so nothing shows that the whole path works")
        return f"not stalled in {', '.join(expected)}"


def outcome(check: Check) -> tuple[Literal["ok", "NOTE", "FAILED"], str]:
    _, look, advice = check
    try:
        return "ok", look()
    except Caution as caution:
        return "NOTE", str(caution)
    except ConfigurationError as error:
        return "FAILED", str(error)
    except Exception as error:
        cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
        first_line = (str(cause) or repr(cause)).partition("\n")[0]
        return "FAILED", f"{first_line}: {advice}"


def _reach(url: str) -> str:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    socket.create_connection((parts.hostname, port), _PATIENCE_SECONDS).close()
    return "takes connections"


def _fhir_server(server: FhirServer) -> str:
    with closing(Ehr(server)) as ehr:
        ehr.call("GET", "metadata")
    return "answers"


def _feed(feed: KafkaFeed) -> str:
    from footwatch.runtime.topics import topics_at

    if missing := feed.topics - topics_at(client_settings(feed), _PATIENCE_SECONDS).keys():
        raise ConfigurationError(f"there is no topic {min(missing)}, or it may not be read")
    return "all can be seen"
