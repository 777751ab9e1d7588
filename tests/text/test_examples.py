"""The examples in `examples`, which are invented and model-labelled.

A line is `title || text => expected`. Each expected statement is a concept, then `?` if it is
suspected or `.` if it has ended, then its side, and then a region, a toe's number, `leg`, `nowhere`
or `elsewhere`. With none of those last three it is on the foot.
"""

from pathlib import Path

import pytest

from footwatch.text.mentions import WHOLE_BODY
from footwatch.text.reader import read_name, read_note

SHORT = {
    "foot_infection": "infection",
    "foot_abscess": "abscess",
    "deep_infection": "deep",
    "necrotising_infection": "necrotising",
    "osteomyelitis": "om",
    "exposed_bone": "bone",
    "acute_limb_ischaemia": "ali",
    "critical_ischaemia": "cli",
    "rest_pain": "rest",
    "absent_pulse": "pulse",
    "low_perfusion": "flow",
    "hot_swollen_foot": "hot",
    "septic_shock": "shock",
    "palliative_care": "palliative",
}


def examples(*names):
    for name in names:
        lines = (Path(__file__).parent / "examples" / f"{name}.txt").read_text().splitlines()
        for number, line in enumerate(lines, 1):
            if not line.startswith("#"):
                given, expected = line.replace("\\n", "\n").rsplit("=>", 1)
                title, _, text = given.strip().rpartition(" || ")
                wanted = sorted(one.strip() for one in expected.split(";") if one.strip())
                yield pytest.param(title, text, wanted, id=f"{name}:{number}")


def written(statement, concept, wanted):
    """The statement as the examples write it, with its region only if they give one."""
    site = statement.site
    parts = [SHORT.get(concept, concept) + "?" * statement.suspected + "." * statement.ended]
    parts += ["both"] if site.both else [site.side] if site.side else []
    if site.on_foot:
        finer = [" ".join([*parts, str(part)]) for part in (site.toe, *site.regions)]
        return next((one for one in finer if one in wanted), " ".join(parts))
    if concept not in WHOLE_BODY and not concept.endswith("diabetes"):
        parts.append("elsewhere" if site.on_foot is False else "leg" if site.on_leg else "nowhere")
    return " ".join(parts)


@pytest.mark.parametrize(
    ("title", "text", "wanted"),
    [
        *examples(
            "complaints",
            "clinic",
            "forms",
            "reports",
            "letters",
            "stories",
            "look_alikes",
            "figures",
        )
    ],
)
def test_a_note_is_read(title, text, wanted):
    # What is ruled out has a test of its own.
    stated = [one for one in read_note(text, title) if not (one.ended and one.suspected)]
    found = [(one, concept) for one in stated for concept in one.concepts]
    assert sorted(written(*one, wanted) for one in found if one[1] != "diabetes") == wanted, text


@pytest.mark.parametrize(
    ("title", "text", "ruled_out"),
    [
        ("MRI left foot", "IMPRESSION:\nOsteomyelitis: None.", ["osteomyelitis"]),
        ("XR left foot", "No evidence of osteomyelitis or gas.", ["gas", "osteomyelitis"]),
        ("XR left foot", "No cortical destruction.", []),
        ("MRI spine", "No osteomyelitis.", []),
        ("MRI left foot", "Osteomyelitis of the calcaneus. No osteomyelitis of the hallux.", []),
    ],
)
def test_what_a_report_rules_out(title, text, ruled_out):
    found = [one for one in read_note(text, title) if one.ended and one.suspected]
    assert sorted(concept for one in found for concept in one.concepts) == ruled_out


@pytest.mark.parametrize(("title", "name", "wanted"), [*examples("names")])
def test_a_name_is_read(title, name, wanted):
    found = [written(one, concept, wanted) for one in read_name(name) for concept in one.concepts]
    assert sorted(found) == wanted, name
