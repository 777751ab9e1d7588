"""How care's tables are migrated, erased, restored and checked."""

import time
from collections import Counter

import sqlalchemy as sa

from footwatch.errors import ConfigurationError
from footwatch.runtime.maintenance.base import Maintenance
from footwatch.runtime.maintenance.checks import Caution, Check
from footwatch.runtime.maintenance.erasure import NoPatientData, Removal, change_rows, delete_by
from footwatch.site import Site
from footwatch.store.database import Database
from footwatch_care.store import canary, tables
from footwatch_care.store.audit import record_audit
from footwatch_care.store.deliveries import failure_reasons


def _anonymise_audit(database: Database, removal: Removal) -> Counter[str]:
    """The trail still shows that somebody looked at a record, but not whose it was."""
    anonymised = tables.audit.update().values(patient=None, detail="")
    change_rows(database, anonymised, tables.audit.c.patient, removal)
    return Counter()


class CareMaintenance(Maintenance):
    history = tables.HISTORY
    erasure_rules = {
        tables.canary: NoPatientData("when the canary last came through each service"),
        tables.used_nonces: NoPatientData("the ids of used links, used tokens and ended sessions"),
        tables.audit: _anonymise_audit,
        tables.alert_steps: delete_by(tables.alert_steps.c.patient),
        tables.alerts: delete_by(tables.alerts.c.patient),
        tables.aliases: delete_by(tables.aliases.c.patient, tables.aliases.c.alias),
        tables.deliveries: delete_by(tables.deliveries.c.patient),
        tables.ehr_copies: delete_by(tables.ehr_copies.c.patient),
        tables.entries: delete_by(tables.entries.c.patient),
        tables.episodes: delete_by(tables.episodes.c.patient),
        tables.exported: delete_by(tables.exported.c.patient),
        tables.unindexed: delete_by(tables.unindexed.c.patient),
        tables.home_links: delete_by(tables.home_links.c.patient),
        tables.listed: delete_by(tables.listed.c.patient),
        tables.outcomes: delete_by(tables.outcomes.c.patient),
        tables.patients: delete_by(tables.patients.c.patient),
        tables.plan_changes: delete_by(tables.plan_changes.c.patient),
        tables.plans: delete_by(tables.plans.c.patient),
        tables.words: delete_by(tables.words.c.patient),
        tables.written: delete_by(tables.written.c.patient),
        # Last, because care writes a returning patient's other rows again only if these are gone.
        tables.assessments: delete_by(tables.assessments.c.patient),
    }
    canary_columns = [
        tables.assessments.c.patient,
        tables.patients.c.patient,
        tables.words.c.patient,
    ]
    disposable_tables = [tables.canary]

    def after_restore(self) -> None:
        """Forgets the canary's times, which would show as a stall."""
        with self.database.write() as connection:
            connection.execute(tables.canary.delete())

    def checks(self, site: Site) -> list[Check]:
        return [
            Check("deliveries", self._check_deliveries, "mend the care database first"),
            Check("canary", self._check_canary, "mend the care database first"),
        ]

    def patients_on_worklist(self) -> set[str]:
        query = sa.select(tables.alerts.c.patient).where(tables.alerts.c.place.is_not(None))
        with self.database.read() as connection:
            return set(connection.scalars(query))

    def audit_erasure(self) -> None:
        with self.database.write() as connection:
            record_audit(connection, time.time(), "operator", "erase", None)

    def _check_deliveries(self) -> str:
        with self.database.read() as connection:
            failing = failure_reasons(connection, time.time())
        if failing:
            why = "; ".join(
                f"{team}: {reason or 'nothing is sending them'}"
                for team, reasons in failing.items()
                for reason in reasons
            )
            raise ConfigurationError(f"alerts are not reaching {', '.join(failing)}. {why}")
        return "none has failed"

    def _check_canary(self) -> str:
        with self.database.read() as connection:
            expected = canary.last_sent(connection)
            stalled = canary.stalled(connection, time.time())
        if stalled:
            raise ConfigurationError(
                f"stalled for {max(stalled.values()) / 60:.0f} minutes through {', '.join(stalled)}"
                ", so alerts may be missed: check that the gateway, they and care are running"
            )
        if not expected:
            raise Caution("care is not running, so nothing shows that the whole path works")
        return f"not stalled in {', '.join(expected)}"
