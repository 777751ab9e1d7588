"""The foot examination: a kind of entry, which becomes FHIR Observations and Conditions."""

from collections.abc import Iterator
from functools import partial

from footwatch.report import Json
from footwatch_care.web import foot_map
from footwatch_care.web.entries import (
    Amount,
    Buttons,
    Date,
    Draft,
    Field,
    Kind,
    Number,
    Problem,
    Query,
    add_entry_routes,
    own_concept,
)
from footwatch_care.web.routing import Routes

# The right foot comes first, as it does when facing the patient.
_SIDES = ("right", "left")
_FELT = {"felt": "Felt", "not_felt": "Not felt"}
_PULSE = {"present": "Present", "absent": "Absent"}
# In every row the normal finding comes first.
_FOUND = {"no": "None", "yes": "Present"}
_ARTERIES = {"dorsalis_pedis": "Dorsalis pedis", "posterior_tibial": "Posterior tibial"}


def _foot_fields(side: str) -> Iterator[Field]:
    choice = partial(Buttons, group=f"{side.capitalize()} foot", blank="Not tested")
    number = partial(Number, group=f"{side.capitalize()} foot")
    for artery, label in _ARTERIES.items():
        yield choice(f"{side}.{artery}", f"{label} pulse", options=_PULSE)
    yield choice(f"{side}.monofilament", "Monofilament", options=_FELT)
    yield choice(f"{side}.deformity", "Deformity", options=_FOUND, blank="Not checked")
    yield choice(f"{side}.callus", "Callus", options=_FOUND, blank="Not checked")
    yield number(
        f"{side}.abi",
        "Ankle-brachial index",
        possible=(0, 3),
        likely=(0.2, 2),
        hint="Such as 0.85 or >1.3",
        slip="Check the decimal point.",
    )
    yield number(
        f"{side}.tbi",
        "Toe-brachial index",
        possible=(0, 2),
        likely=(0.1, 1.3),
        slip="A pressure in mmHg goes under Toe pressure.",
    )
    yield number(
        f"{side}.ankle_pressure",
        "Ankle pressure",
        unit="mm[Hg]",
        possible=(0, 320),
        likely=(20, 260),
        slip="An index, such as 0.9, goes under Ankle-brachial index.",
    )
    yield number(
        f"{side}.toe_pressure",
        "Toe pressure",
        unit="mm[Hg]",
        possible=(0, 250),
        likely=(5, 200),
        slip="An index, such as 0.6, goes under Toe-brachial index.",
    )


def _check(draft: Draft) -> Iterator[Problem]:
    """A result for a foot that is gone is most likely the other foot's."""
    for lost in draft.assessments["healing"].healing.amputations:
        tested = [name for name in draft.values if name.startswith(f"{lost.foot}.")]
        gone = foot_map.cut([lost], lost.foot) == foot_map.LENGTH
        if tested and gone and lost.date < str(draft.values["date"]):
            yield Query(tested[0], f"The {lost.foot} foot is on record as amputated.")
            return


def _resources(draft: Draft) -> Iterator[Json]:
    when = draft.moment(draft.values["date"])
    for name, value in draft.values.items():
        side, _, test = name.partition(".")
        if side not in _SIDES:
            continue
        if test in ("deformity", "callus") and value == "yes":
            found = {"code": own_concept(test), "recordedDate": when}
            yield draft.resource("Condition", name, side) | found
            continue
        code = own_concept(f"foot_{test}" if test in ("deformity", "callus") else test)
        if test in _ARTERIES:
            code = own_concept("pedal_pulse") | {"text": f"{_ARTERIES[test]} pulse"}
        yield draft.resource("Observation", name, side) | {
            "status": "final",
            "effectiveDateTime": when,
            "code": code,
            **(
                {"valueQuantity": value.quantity}
                if isinstance(value, Amount)
                else {"valueCodeableConcept": own_concept(value)}
            ),
        }


EXAMINATION = Kind(
    name="examination",
    title="Foot examination",
    fields=(
        Date("date", "Examined on", required=True, default="today"),
        *(field for side in _SIDES for field in _foot_fields(side)),
    ),
    check=_check,
    resources=_resources,
    once_on="date",
)

routes = Routes()
add_entry_routes(routes, EXAMINATION)
