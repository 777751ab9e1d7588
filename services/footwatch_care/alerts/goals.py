"""A wound's goal of care, and the findings that it keeps from raising an alert."""

from collections.abc import Iterable, Sequence

from footwatch.runtime.outbox import Row
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.common_pb2 import Finding
from footwatch_care.wound_ids import plan_ids

# The kinds of alert that each goal of care suppresses for its wound.
GOALS = {
    "heal": (),
    "maintenance": ("not_healing",),
    "palliative": ("not_healing", "worsening", "visit_overdue"),
}
_SUPPRESSIBLE = set().union(*GOALS.values())


def may_be_suppressed(assessments: Iterable[Assessment]) -> bool:
    return any(f.kind in _SUPPRESSIBLE for assessment in assessments for f in assessment.findings)


def unsuppressed(assessment: Assessment, plans: Sequence[Row]) -> list[Finding]:
    """`plans` are the rows of this patient's checklists."""
    if not (goals := {row.wound: GOALS[row.value] for row in plans if row.item == "goal"}):
        return list(assessment.findings)
    ids = plan_ids(assessment.healing.wounds, {row.wound for row in plans})
    return [
        f for f in assessment.findings if f.kind not in goals.get(ids.get(f.wound, f.wound), ())
    ]
