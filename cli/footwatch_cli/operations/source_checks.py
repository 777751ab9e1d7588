"""What `footwatch doctor` looks at for one source: its FHIR server, and its Kafka topics."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

from footwatch.errors import ConfigurationError
from footwatch.runtime.maintenance.checks import Check
from footwatch.runtime.settings import Settings
from footwatch.site import KafkaFeed, Site
from footwatch_gateway.ehr.client import Ehr
from footwatch_gateway.ehr.probes import Probes
from footwatch_gateway.ehr.subscriptions import endpoint_at
from footwatch_gateway.ehr.write_probe import write_checks
from footwatch_gateway.inbound.kafka_feed import client_settings
from footwatch_gateway.maintenance import GatewayMaintenance

_PATIENCE_SECONDS = 5


class SourceChecks:
    """Run each check before taking the next, since the later ones depend on what was found."""

    def __init__(self, site: Site, name: str, settings: Settings) -> None:
        self._site, self._name, self._source = site, name, site.source(name)
        self._endpoint = endpoint_at(settings.url) if settings.public_url else None

    def in_brief(self, gateway: GatewayMaintenance) -> Iterator[Check]:
        """With what the running gateway has failed to read."""

        def rest(probes: Probes) -> Iterator[Check]:
            yield self._check("searches", probes.all_reads)
            yield self._check("Subscriptions", partial(probes.subscriptions, self._endpoint))
            reads = partial(gateway.check_reads, self._name)
            yield Check(f"{self._name} reads", reads, "mend the gateway database first")

        return self._checks(
            gateway.followed_patients(self._name) if self._source.fhir else [], rest
        )

    def in_full(self, patient: str | None, write: bool) -> Iterator[Check]:
        """It needs no installation, so it can be run before the first start."""

        def rest(probes: Probes) -> Iterator[Check]:
            yield self._check("scopes", probes.scopes)
            yield self._check("roster", probes.roster)
            if patient:
                yield self._check("patient", partial(probes.patient, patient))
                if probes.lacks_patient:
                    return
            for check in probes.reads():
                yield self._check(check.name, check.run)
            yield self._check("Subscriptions", partial(probes.subscriptions, self._endpoint))
            for check in write_checks(probes.ehr, patient) if write and patient else ():
                yield self._check(check.name, check.run)

        return self._checks([patient] if patient else [], rest)

    def _checks(
        self, patients: Sequence[str], rest: Callable[[Probes], Iterator[Check]]
    ) -> Iterator[Check]:
        if server := self._source.fhir:
            try:
                ehr = Ehr(server)
            except ConfigurationError as error:
                yield self._check("FHIR server", partial(_raise, error))
            else:
                with closing(ehr):
                    probes = Probes(self._site, self._name, ehr, patients)
                    yield self._check("FHIR server", probes.server)
                    yield from rest(probes) if probes.answered else ()
        if feed := self._source.kafka:
            advice = f"check sources.{self._name}.kafka"
            yield Check(f"{self._name} topics", partial(_topics, feed), advice)

    def _check(self, name: str, run: Callable[[], str]) -> Check:
        advice = f"check sources.{self._name}.fhir: its url, ca_file and credentials"
        return Check(f"{self._name} {name}", run, advice)


def _raise(error: Exception) -> str:
    raise error


def _topics(feed: KafkaFeed) -> str:
    from footwatch.runtime.topics import topics_at

    if missing := feed.topics - topics_at(client_settings(feed), _PATIENCE_SECONDS).keys():
        raise ConfigurationError(f"there is no topic {min(missing)}, or it may not be read")
    return "all can be seen"
