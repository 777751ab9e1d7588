"""What `footwatch doctor` looks at. Each check says what it saw, or raises with how to mend it."""

import os
import socket
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Literal
from urllib.parse import urlsplit

import httpx2
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from footwatch.errors import ConfigurationError
from footwatch.fhir.reader import FactReader
from footwatch.runtime.maintenance.checks import Caution, Check
from footwatch.runtime.rpc import Peers
from footwatch.runtime.settings import Settings
from footwatch.runtime.tls import Identity
from footwatch.site import Site
from footwatch_care.delivery.channels import open_channel
from footwatch_care.delivery.hl7v2_channel import open_sender
from footwatch_care.settings import Team, care_settings
from footwatch_cli.operations.source_checks import SourceChecks
from footwatch_cli.operations.stores import Stores
from footwatch_cli.wiring import MODEL_SERVICES, SERVICES, models

_PATIENCE_SECONDS = 5
_SHORTEST_TOKEN = 16
_CERTIFICATE_NOTICE = timedelta(days=14)
_READ_ELSEWHERE = ("FOOTWATCH_DATASETS", "FOOTWATCH_WOUND_MODELS")


class Doctor:
    def __init__(self, stores: Stores, site: Site, services: Sequence[str]) -> None:
        self._stores, self._settings = stores, stores.settings
        self._site, self._services = site, services

    def checks(self) -> Iterator[Check]:
        settings, stores = self._settings, self._stores
        services = [service for service in stores.services if service.name in self._services]
        yield Check("settings", self._spelling)
        yield Check("secrets", self._secrets)
        yield Check("site file", self._site_file, "correct the site file")
        advice = "check FOOTWATCH_BLOBS, its credentials and free space"
        yield Check("photo store", self._blobs, advice)
        yield Check("operations", self._operations, "mend the databases first")
        for service in services:
            advice = "check FOOTWATCH_DATABASE_URL, and that the server lets this host in"
            yield Check(f"{service.name} database", service.check_database, advice)
        if settings.kafka:
            advice = "check FOOTWATCH_KAFKA, and its TLS and SASL settings"
            yield Check("Kafka", self._kafka, advice)
        if settings.tls:
            yield Check("certificate", self._certificate)
        for peer in settings.peers:
            advice = f"check that it runs at FOOTWATCH_PEERS__{peer.upper()}, and its certificate"
            yield Check(f"{peer} service", partial(self._peer, peer), advice)
        if settings.otlp_url:
            yield Check("collector", partial(_reach, settings.otlp_url), "check FOOTWATCH_OTLP_URL")
        for service in services:
            if service is stores.care:
                yield Check("alert routes", self._routes, "correct the site file's care section")
            yield from service.checks(self._site)
            if service is stores.gateway:
                for name in self._site.sources:
                    yield from SourceChecks(self._site, name, settings).in_brief(stores.gateway)

    def _spelling(self) -> str:
        known = [f"FOOTWATCH_{name.upper()}" for name in Settings.model_fields]
        known += [*_READ_ELSEWHERE, *(f"FOOTWATCH_PEERS__{name.upper()}" for name in SERVICES)]
        # The site file may name variables of its own for secrets.
        named = self._site.model_dump_json()
        for name in sorted(os.environ):
            if name.startswith("FOOTWATCH_") and name not in known and f'"{name}"' not in named:
                suffixes = [setting.removeprefix("FOOTWATCH_") for setting in known]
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
        blobs = self._stores.blobs
        url = blobs.put(uuid.uuid4().bytes)
        blobs.get(url)
        blobs.delete(url)
        return "written, read and deleted"

    def _operations(self) -> str:
        journal = self._stores.journal
        journal.require_whole()
        if interrupted := journal.interrupted():
            raise ConfigurationError("; ".join(operation.advice for operation in interrupted))
        under_way = ", ".join(journal.unfinished())
        return f"under way: {under_way}" if under_way else "none was interrupted"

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
            answer = HealthStub(peers.channel(name)).Check(HealthCheckRequest())  # type: ignore[attr-defined]
        if answer.status != HealthCheckResponse.SERVING:
            raise ConfigurationError("one of its workers is stuck: read its log, and restart it")
        return "serving"

    @cached_property
    def _teams(self) -> dict[str, Team]:
        return care_settings(self._site, self._settings).teams

    def _routes(self) -> str:
        """It connects to each webhook and receiver and sends nothing, so nobody is paged."""
        with httpx2.Client() as client:
            for name, team in self._teams.items():
                if not team.hl7v2:
                    open_channel(name, team, self._settings, client)
                try:
                    if team.hl7v2:
                        open_sender(name, team.hl7v2).connect().close()
                    elif team.webhook:
                        _reach(str(team.webhook))
                except OSError as error:
                    what, where = ("receiver", "hl7v2") if team.hl7v2 else ("webhook", "URL")
                    raise ConfigurationError(
                        f"team '{name}': its {what} takes no connection ({error}); "
                        f"check its {where}"
                    ) from error
        if not self._teams:
            raise Caution("there are no teams, so an emergency shows only on the worklist")
        if care_settings(self._site, self._settings).silent:
            raise Caution("no team is told of an emergency until care.silent is removed")
        return ", ".join(self._teams)


def outcome(check: Check) -> tuple[Literal["ok", "NOTE", "FAILED"], str]:
    try:
        return "ok", check.run()
    except Caution as caution:
        return "NOTE", str(caution)
    except ConfigurationError as error:
        return "FAILED", str(error)
    except Exception as error:
        # A database's error wraps the driver's, whose message is the plainer one.
        cause = getattr(error, "orig", None) or error
        first_line = (str(cause) or repr(cause)).partition("\n")[0]
        return "FAILED", f"{first_line}: {check.advice}"


def _reach(url: str) -> str:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    socket.create_connection((parts.hostname, port), _PATIENCE_SECONDS).close()
    return "takes connections"
