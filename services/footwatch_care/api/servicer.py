"""Care's gRPC service."""

from footwatch.keys import from_key, to_key
from footwatch.store.database import Database
from footwatch.v1 import care_pb2
from footwatch_care.alerts.reports import iso
from footwatch_care.api.responses import LONGEST_PAGE
from footwatch_care.store.worklist import load_active_alerts


class CareServicer:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ListAlerts(
        self, request: care_pb2.ListAlertsRequest, _: object
    ) -> care_pb2.ListAlertsResponse:
        patients = [from_key(request.patient)] if request.HasField("patient") else None
        limit = min(request.limit or LONGEST_PAGE, LONGEST_PAGE)
        with self._database.read() as connection:
            alerts = load_active_alerts(connection, patients, limit, request.offset)
        return care_pb2.ListAlertsResponse(
            alerts=[
                care_pb2.Alert(
                    id=alert.id,
                    patient=to_key(alert.patient),
                    finding=alert.finding,
                    state=alert.status,
                    raised=iso(alert.raised_at),
                )
                for alert in alerts
            ]
        )
