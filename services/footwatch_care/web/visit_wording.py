"""A wound's visits in words."""

from collections.abc import Sequence

from footwatch.v1.healing_pb2 import WoundVisit
from footwatch_care.web import wording

OFFLOADING = {
    "none": "None",
    "fixed_knee_high": "Cast, or fixed knee-high device",
    "removable_knee_high": "Removable knee-high device",
    "removable_ankle_high": "Removable ankle-high device",
    "felt_or_footwear": "Felt or footwear",
    "other": "Other",
}
SIGNS = {"erythema": "Redness", "swollen": "Swelling", "warm": "Warmth", "painful": "Pain"}
GRADES = {"1": "1, none", "2": "2, mild", "3": "3, moderate", "4": "4, severe"}


def visit_summary(visit: WoundVisit) -> str:
    parts = (f"{name.lower()} {text}" for name, text in visit_lines(visit))
    return f"{'Photo' if visit.photo_only else 'Visit'}, {'; '.join(parts)}".strip(", ")


def visit_lines(visit: WoundVisit) -> list[tuple[str, str]]:
    """Whatever was charted, each part with its name."""
    sized = visit.HasField("length_cm") and visit.HasField("width_cm")
    by_photo = "" if visit.photo_only else " (photo)"
    measured = by_photo if visit.length_from_photo else ""
    estimated = by_photo if visit.tissue_from_photo else ""
    shares = sorted(visit.tissue.items(), key=lambda share: (-share[1], share[0]))
    parts: dict[str, Sequence[str | bool]] = {
        "Size": [
            sized and f"{visit.length_cm:.3g} × {visit.width_cm:.3g} cm{measured}",
            visit.HasField("area_cm2") and wording.area(visit.area_cm2),
        ],
        "Depth": [
            visit.HasField("depth_cm") and f"{visit.depth_cm:.3g} cm",
            visit.structure and f"to {visit.structure}",
            visit.probe_to_bone and f"probe to bone {visit.probe_to_bone}",
        ],
        f"Tissue{estimated}": [f"{share:.0%} {name}" for name, share in shares if round(share, 2)],
        "Exudate": [visit.exudate],
        "Infection": [_infection(visit), visit.pus and "pus"],
        "Around the wound": _around(visit.surrounding_skin),
        "Debridement": [visit.debridement or (visit.debrided and "done")],
        "Offloading": [OFFLOADING.get(visit.offloading, "").lower()],
    }
    lines = ((name, ", ".join(map(str, filter(None, texts)))) for name, texts in parts.items())
    return [(name, text) for name, text in lines if text]


def _around(skin: Sequence[str]) -> list[str]:
    """The code for calm skin is "intact", which would read as a closed wound."""
    found = [SIGNS.get(sign, sign).lower() for sign in skin if sign != "intact"]
    return ["no redness, swelling, warmth or pain"] if skin and not found else found


def _infection(visit: WoundVisit) -> str:
    if visit.infection_grade:
        return f"grade {GRADES[str(visit.infection_grade)]}"
    return ("yes" if visit.infected else "no") if visit.HasField("infected") else ""
