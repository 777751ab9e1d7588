"""The `care` section of the site file."""

from datetime import time
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, HttpUrl, PlainValidator, model_validator

from footwatch.errors import ConfigurationError
from footwatch.findings import KINDS, URGENCIES
from footwatch.hl7v2.charsets import CODECS
from footwatch.runtime.settings import Settings
from footwatch.site import Section, Site, SitePath
from footwatch_care.delivery.hours import WEEK, Hours, describe_minute

Role = Literal["viewer", "clinician", "auditor"]
ROLES: tuple[Role, ...] = get_args(Role)
# One name will do where a list is asked for.
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
WRITE_BACK = "write-back"


class ClientTls(Section):
    # Without it, the system's certificate authorities are trusted.
    ca_file: SitePath | None = None
    certificate: SitePath | None = None
    private_key: SitePath | None = None

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError("give certificate together with private_key")
        return self


class Hl7Receiver(Section):
    """An interface engine's MLLP port."""

    host: str = Field(pattern=r"^([\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F]*:[0-9a-fA-F:]+)$")
    port: int = Field(ge=1, le=65_535)
    tls: ClientTls | None = None
    message: Literal["ORU", "MDM"] = "ORU"
    acknowledgement: Literal["original", "enhanced", "enhanced-application"] = "original"
    # Whose number goes in PID-3, if not the record number's.
    authority: str | None = None
    sending_facility: str = ""
    receiving_application: str = ""
    receiving_facility: str = ""
    processing_id: Literal["P", "T", "D"] = "P"
    charset: str = "UNICODE UTF-8"

    @model_validator(mode="after")
    def _charset_is_known(self) -> Self:
        if self.charset not in CODECS:
            raise ValueError(f"charset must be one of {', '.join(CODECS)}")
        return self


class Team(Section):
    """Who is told, and how."""

    webhook: HttpUrl | None = None
    secret_env: str | None = None
    # An Apprise URL holds a password, so the file names the variable that holds it.
    apprise_env: str | None = None
    hl7v2: Hl7Receiver | None = None
    # Only a program that stays inside the hospital is told who the patient is.
    inside_hospital: bool = False
    digest: bool | None = None
    # Its practitioners, organisations and locations, as Type/id.
    members: Names = []

    @property
    def is_program(self) -> bool:
        return self.apprise_env is None

    @property
    def takes_digest(self) -> bool:
        """People get routine alerts once a day; a program gets each at once."""
        return not self.is_program if self.digest is None else self.digest

    @model_validator(mode="after")
    def _has_one_channel(self) -> Self:
        if [self.webhook, self.apprise_env, self.hl7v2].count(None) != 2:
            raise ValueError("give either a webhook or an apprise_env, or else hl7v2")
        if self.inside_hospital and not self.is_program:
            raise ValueError("inside_hospital is for webhooks; Apprise never carries patient data")
        if self.hl7v2 and not self.inside_hospital:
            raise ValueError("hl7v2 names the patient, so it needs 'inside_hospital: true'")
        if self.hl7v2 and self.digest:
            raise ValueError("hl7v2 has no digest, since each message is about one patient")
        return self


class Route(Section):
    to: Names = Field(min_length=1)
    urgency: Names = Field(default=list(URGENCIES))
    kinds: Names = Field(default=list(KINDS))
    hours: Annotated[Hours, PlainValidator(lambda text: Hours.parse(str(text)))] = Hours()
    # For emergencies: this route joins in once nobody has acknowledged for so long.
    after_minutes: float = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for given, known in ((self.urgency, URGENCIES), (self.kinds, KINDS)):
            if unknown := set(given).difference(known):
                raise ValueError(f"'{min(unknown)}' is not one of {', '.join(known)}")
        if self.after_minutes and self.urgency != ["emergency"]:
            raise ValueError("after_minutes needs 'urgency: emergency'; only emergencies escalate")
        return self

    def takes(self, kind: str, urgency: str) -> bool:
        # Whoever hears of a foot problem needs to hear that there may be one.
        alike = kind == "possible_foot_problem" and "active_foot_problem" in self.kinds
        return (alike or kind in self.kinds) and urgency in self.urgency


class SignIn(Section):
    """An OpenID Connect provider."""

    issuer: HttpUrl
    client_id: str
    secret_env: str | None = None
    # Asked for besides openid, profile and email. Some providers send groups only under a scope.
    scopes: Names = []
    groups_claim: str = "groups"
    # For each role, the groups that have it.
    roles: dict[Role, Names] = Field(min_length=1)


class EhrLaunch(Section):
    """An EHR that may open a patient's page by SMART launch."""

    fhir_url: HttpUrl
    client_id: str
    secret_env: str | None = None
    source: str = "ehr"
    role: Literal["viewer", "clinician"] = "viewer"


class CdsCaller(Section):
    """An EHR that may call the CDS Hooks service."""

    issuer: str
    jwks_url: HttpUrl
    # Its pages that call from a browser, besides those at the issuer's own origin.
    origins: list[HttpUrl] = []
    source: str = "ehr"


class CareSettings(Section):
    silent: bool = False
    # Shown on every page: that this is a test system, say.
    notice: str = ""
    teams: dict[str, Team] = {}
    routes: list[Route] = []
    escalate_minutes: float = Field(default=15, gt=0)
    digest_at: time = time(7, 30)
    quiet_feed_hours: float = Field(default=6, gt=0)
    # The model services that the site runs, through each of which the canary must come.
    canary: Names = ["risk", "survival", "wound", "healing"]
    # The sources whose EHR gets results written back.
    write_back: Names = []
    show_mortality: bool = False
    # Patients who send photos from home are told to call this number.
    patient_phone: str | None = None
    # How a surgeon can reach the team. It is printed on every referral.
    referral_contact: str = ""
    sign_in: SignIn | None = None
    launch: list[EhrLaunch] = []
    cds: list[CdsCaller] = []

    @model_validator(mode="after")
    def _nobody_is_missed(self) -> Self:
        if WRITE_BACK in self.teams:
            raise ValueError(f"a team cannot be named '{WRITE_BACK}'")
        if unknown := {team for route in self.routes for team in route.to} - self.teams.keys():
            raise ValueError(f"a route goes to '{min(unknown)}', which is not under teams")
        first = [route for route in self.routes if not route.after_minutes]
        raised = [(name, kind.urgency) for name, kind in KINDS.items()]
        for kind, urgency in [*raised, ("photo_review", "urgent")] if self.routes else ():
            covered = set().union(*(r.hours.minutes for r in first if r.takes(kind, urgency)))
            if urgency != "routine" and not covered:
                raise ValueError(f"no route takes {urgency} {kind} alerts")
            if urgency == "emergency" and (gap := set(WEEK) - covered):
                raise ValueError(f"no route takes emergencies on {describe_minute(min(gap))}")
        return self


def care_settings(site: Site, settings: Settings) -> CareSettings:
    """With no routes, every team gets every alert. FOOTWATCH_WEBHOOK_URL is one more team."""
    care = site.section("care", CareSettings)
    listed = {name for source in site.sources.values() for name in source.hl7v2.authorities}
    for name, team in care.teams.items():
        if team.hl7v2 and team.hl7v2.authority not in (None, *listed):
            raise ConfigurationError(
                f"team '{name}': list its authority under a source's hl7v2.authorities"
            )
    teams, routes = dict(care.teams), list(care.routes)
    if teams and not routes:
        routes.append(Route(to=list(teams)))
    if url := settings.webhook_url:
        if "webhook" in teams or not url.startswith(("http://", "https://")):
            raise ConfigurationError(
                "FOOTWATCH_WEBHOOK_URL must be an http(s) URL, and no team may be named 'webhook'"
            )
        teams["webhook"] = Team(webhook=HttpUrl(url))
        routes.append(Route(to=["webhook"]))
    return care.model_copy(update={"teams": teams, "routes": routes})
