"""The foot examination: a kind of entry, which becomes FHIR Observations and Conditions."""

from collections.abc import Iterator
from functools import partial

from footwatch.report import Json
from footwatch_care.web.entries import (
    Amount,
    Choice,
    Date,
    Draft,
    Field,
    Kind,
    Number,
    add_entry_routes,
    own_concept,
)
from footwatch_care.web.routing import Routes

# The right foot comes first, as it does when facing the patient.
_SIDES = ("right", "left")
_FELT = {"felt": "Felt", "not_felt": "Not felt"}
_PULSE = {"present": "Present", "absent": "Absent"}
_FOUND = {"yes": "Present", "no": "None"}
_ARTERIES = {"dorsalis_pedis": "Dorsalis pedis", "posterior_tibial": "Posterior tibial"}


def _foot_fields(side: str) -> Iterator[Field]:
    choice = partial(Choice, group=f"{side.capitalize()} foot", blank="Not tested")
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
        f"{side}.toe_pressure",
        "Toe pressure",
        unit="mm[Hg]",
        possible=(0, 250),
        likely=(5, 200),
        slip="An index, such as 0.6, goes under Toe-brachial index.",
    )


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
    resources=_resources,
    once_on="date",
)

routes = Routes()
add_entry_routes(routes, EXAMINATION)
