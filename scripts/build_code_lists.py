"""Builds the terminology's published.tsv from published value sets. See docs/codes.md.

A value set holds what its makers needed, so codes are taken from it by their names, not whole.
The rules for diagnoses are below. Procedures and drugs are picked by the tables' own `words`.
"""

import argparse
import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from footwatch.site import Site
from footwatch.terminology.catalogue import DATA, Terminology
from footwatch.text.places import place_tags

FOOT = r"\b(\w*foot|feet|toes?|heel|hallux)\b"
LEG = r"\b(legs?|lower (limbs?|extremit\w+)|ankle)\b"
LEG_ARTERY = r"(femor|poplit|tibial|dorsalis|(?<!internal )iliac|\bleg\b|lower (limb|extremity))"
DIABETES = r"diabet(es|ic)|diab mell"
ULCER = r"\bulcer\b|pressure (injury|sore)"
INFECTED = r"infect|cellulitis|abscess"
OPEN = r"open wound|laceration|puncture|full thickness burn"

# Names that say that something is not, or is no longer, the patient's illness.
NOT_AN_ILLNESS = (
    r"\((procedure|regime/therapy|qualifier value|substance|product|organism|observable entity"
    r"|environment|body structure|morphologic abnormality|specimen|physical object|person"
    r"|occupation|assessment scale|medicinal product.*|clinical drug|event|attribute|cell.*)\)"
    r"|\b(risk|family|relative|suspected|screening|prevention|no|not|newborn|neonat\w+|fetal|fetus"
    r"|infant|abortion|miscarriage|termination|leishmaniasis|tinea|hodgkin\w*|neoplasm"
    r"|without ulcer)\b"
)
PAST = r"history of|h/o"
# The concepts that a past event is a case of.
OF_THE_PAST = {"past_foot_ulcer", "past_amputation", "past_major_amputation"}
OF_THE_PAST |= {"past_revascularisation", "peripheral_artery_disease"}


def both(*patterns: str) -> str:
    return "^" + "".join(f"(?=.*(?:{pattern}))" for pattern in patterns)


HAS_DIABETES = (
    r"diabet(es|ic) mell|type (1|2|i|ii) diabetes|(maturity.onset|induced|diagnosed"
    r"|lipoatrophic) diabetes"
    r"|diabetic .*(path|neuritis|ulcer|amyotrophy)|^diabetic (foot \(dis|on )|^diabetes \+"
)
NOT_DIABETES = (
    r"gestational|pre-?diabet|during pregnancy|childbirth|type 1 stage [12]|self management"
)
NEUROPATHY = (
    r"(poly|peripheral |sensory |diabetic |painful |^)neuropathy|neuropathic (\w+ )?(ulcer|arthro)"
)
CHARCOT = r"charcot('s)? (arthropathy|joint)|neuropathic arthropathy"
ARTERY_DISEASE = (
    r"peripheral (arter\w+|vascular) (\w+ )?(disease|disorder|insufficiency)|peripheral (angiopathy"
    r"|circulatory|ischa?emia)|^(intermittent )?claudication|of claudication|leriche"
    r"|aorto-?iliac (dis|athero)"
    r"|(atherosclero|atheroma).*(limb|extremit)|extremity artery atheroma|arterial leg ulcer"
    rf"|ischa?emi\w+.*({FOOT}|{LEG})|({FOOT}|{LEG}).*ischa?emia|occlusion of lower limb artery"
    r"|due to (atherosclero|arterial insuff).*(limb|extremit)|arteriosclerotic gangrene"
)
ELSEWHERE = r"spine|vertebra|upper|pulmonary|pharyn|tonsil|pneumon|hernia|omphalo|intestin|meleney"

# For each concept: what its codes' names hold, and what rules one out.
DIAGNOSES = {
    "diabetes": (HAS_DIABETES, NOT_DIABETES),
    "type_1_diabetes": (r"type (1|i) diabetes|diabetes mellitus,? type (1|i[ab]?)\b", "young"),
    "type_2_diabetes": (r"type (2|ii) diabetes|diabetes mellitus,? type (2|ii)\b", "young"),
    "diabetes_itself": (
        both(
            DIABETES, r"without complication|poor control|^unstable|^insulin treated|in (non)?obese"
        ),
        NOT_DIABETES,
    ),
    "insulin_use": (r"^insulin treated|^diabetic on insulin", None),
    "hyperglycaemic_crisis": (both(DIABETES, "ketoacido|hyperosmolar"), None),
    "retinopathy": (
        both(DIABETES, "retinopathy|maculopathy|(retinal|macular) o?edema|of retina"),
        "without",
    ),
    "neuropathy": (
        NEUROPATHY,
        r"autonomic|motor neuropathy|asymmetric|optic|acute (?!painful)|inflammatory|critical"
        r"|hypoglyc|syndrome|thromboangiitis|\bbrachial|auditory|cornea",
    ),
    "lost_sensation": (
        r"monofilament sensation.*(absent|abnormal)|vibration sense.*absent"
        r"|o/e - ana?esthesia in legs",
        None,
    ),
    "foot_ulcer": (both(ULCER, FOOT), r"pressure|stage (1|i)\b"),
    "leg_ulcer": (both(r"\bulcer\b", r"lower (limb|extremity)|(?<!lower )\bleg\b"), FOOT),
    "wound": (
        rf"{both(f'{ULCER}|{OPEN}', f'{FOOT}|{LEG}')}|^(skin|neuropathic|ischemic) ulcer( \(|$)"
        rf"|{both(DIABETES, 'with ulcer|^skin ulcer')}|^(open wound|dehiscence of surgical wound"
        rf"|wound dehiscence) \("
        rf"|{both('infected (wound|abrasion)|(abrasion|blister|bite).*infect', FOOT)}",
        r"stage (1|i)\b|superficial",
    ),
    "neuropathic_ulcer": (
        r"(neuropathic|neurogenic|neuroischa?emic|mixed diabetic|perforating).*ulcer",
        "cornea|gastr|duoden|peptic",
    ),
    "ischaemic_ulcer": (
        both(r"ischa?emic|\barterial|mixed diabetic", r"\bulcer", f"{FOOT}|{LEG}"),
        None,
    ),
    "venous_ulcer": (both("venous|varicose", r"\bulcer", LEG), None),
    "past_foot_ulcer": (both(f"{PAST}|healed", r"\bulcer", FOOT), None),
    "peripheral_artery_disease": (ARTERY_DISEASE, ELSEWHERE),
    "diabetic_circulation": (both(DIABETES, "peripheral circulatory"), None),
    "claudication": (r"^(intermittent )?claudication|ischemic foot pain when walking", "distance"),
    "rest_pain": (both("pain at rest|rest pain", f"{FOOT}|{LEG}|peripheral vascular"), None),
    "critical_ischaemia": (both("critical.*ischa?emia", f"{FOOT}|{LEG}"), None),
    "acute_limb_ischaemia": (
        both(r"^(embolism|thrombosis|thromboembolus)\b", LEG_ARTERY, "arter"),
        r"graft|\barm\b",
    ),
    "leg_graft_thrombosis": (
        both("^(thrombosis|occlusion) of", "femor|aortic bifurcation", "graft"),
        None,
    ),
    "gangrene": (r"\bgangrene\b", ELSEWHERE),
    "gas_gangrene": (r"^gas gangrene", None),
    "limb_gangrene": (both(r"\bgangrene\b", rf"{FOOT}|\blimb\b|arteriosclerotic"), None),
    "osteomyelitis": (r"^((sub)?acute |chronic )?osteomyelitis", ELSEWHERE),
    "foot_infection": (both(INFECTED, FOOT), r"excluding foot|toe web|toenail"),
    "foot_abscess": (both("abscess", FOOT), None),
    "lower_limb_cellulitis": (both("cellulitis", LEG), None),
    "skin_infection": (
        r"^(cellulitis|erysipelas|infection of skin|post\S+ wound infection) \(",
        None,
    ),
    "stump_infection": (r"infection of amputation stump", None),
    "charcot": (CHARCOT, None),
    "swollen_foot": (both("swelling", FOOT), "joint|bilateral"),
    "leg_swelling": (both("^swelling of", LEG), "joint|bilateral"),
    "past_amputation": (both(f"({PAST}).*amputation|^amputated", f"{FOOT}|{LEG}|knee"), None),
    "past_major_amputation": (both(f"({PAST}).*amputation|^amputated", "knee|tibia"), None),
    "past_revascularisation": (
        rf"({PAST}).*(femoral bypass|vascular disease procedure)"
        rf"|atherosclerosis of .*graft of (lower )?limb",
        None,
    ),
    "sepsis": (r"^sepsis( \(| caused by| due to)|(due to|with) sepsis", "herpes"),
    "severe_sepsis": (r"^(acute kidney injury|.*(failure|dysfunction)) (due to|with) sepsis", None),
    "shock": (r"^((cardiogenic|hypovolemic|septic) shock|toxic shock syndrome) \(", None),
    "fever": (
        r"^(fever (greater|with chills)|pyrexia of unknown origin \(|febrile (disorder"
        r"|neutropenia))",
        None,
    ),
    "infection_elsewhere": (
        r"^((acute|bacterial|viral|lobar|aspiration|community acquired|hospital acquired|lower"
        r"|upper|recurrent) )*"
        r"((broncho)?pneumonia|influenza|pyelonephritis|urinary tract infecti\w+( disease)?"
        r"|cholecystitis|cholangitis"
        r"|appendicitis|diverticulitis|peritonitis|respiratory (tract )?infection|meningitis"
        r"|endocarditis"
        r"|gastroenteritis)( \(| caused by)|^acute (bronchitis|cystitis) \(|^covid-19"
        r"|due to urinary tract infection"
        r"|^disease caused by (2019 novel|severe acute respiratory syndrome) coronavirus",
        None,
    ),
    "pregnancy": (
        r"^gestational diabetes|^(normal |(first|second|third) trimester "
        r"|high risk )?pregnancy \(|diabetes mellitus (in|during) pregnancy"
        r"|^pregnancy and .*diabetes",
        None,
    ),
    "not_diabetes": (
        r"^(pre-?diabetes|impaired (glucose tolerance|fasting gl)|polycystic ovar)",
        None,
    ),
    "palliative_care": (
        r"^(seen by palliative|terminal illness)|care by hospice|care - hospice|seen in hospice",
        None,
    ),
    "chronic_kidney_disease": (r"^chronic kidney disease( stage| due to)", None),
}
# The sets that are taken whole, but for the names after each.
WHOLE = {
    "Diabetes": ("diagnoses", "diabetes", None),
    "Diabetes (UK)": ("diagnoses", "diabetes", None),
    "Type 1 Diabetes": ("diagnoses", "type_1_diabetes", "young"),
    "Charcot foot": ("diagnoses", "charcot", None),
    "End Stage Renal Disease": ("diagnoses", "kidney_failure", None),
    "Heart Failure": ("diagnoses", "heart_failure", None),
    "Hemodialysis": ("procedures", "dialysis", None),
    "Peritoneal Dialysis": ("procedures", "dialysis", None),
    "Body Temperature": ("measures", "temperature", "finger|toe|surface"),
    "Heart Rate": ("measures", "heart_rate", None),
    "Respiratory Rate": ("measures", "respiratory_rate", "ventilator"),
    "Systolic Blood Pressure": ("measures", "systolic", None),
    "White Blood Cells Count Lab Test": ("measures", "white_cells", "buffy"),
    "Creatinine Lab Test": ("measures", "creatinine", None),
    "HbA1c Laboratory Test": ("measures", "hba1c", None),
}
# The concepts whose codes need a side and a site.
UNPLACED = {"stump_infection", "neuropathy", "diabetes", "type_1_diabetes", "type_2_diabetes"}
PLACED = (
    set(DIAGNOSES)
    - UNPLACED
    - {"infection_elsewhere", "chronic_kidney_disease", "retinopathy", "sepsis", "severe_sepsis"}
)
PLACES = {"left", "right", "both", "foot", "toe", "forefoot", "midfoot", "heel", "toe_1", "ray"}
PLACES |= {"elsewhere", "leg"}
SYSTEMS = {"snomed": "SNOMEDCT", "loinc": "LOINC", "rxnorm": "RXNORM"}


class Row(NamedTuple):
    value_set: str
    source: str
    system: str
    code: str
    name: str


def table_rows(path: Path, terms: Terminology) -> Iterator[Row]:
    with path.open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            system, code = terms.code(row["system"], row["code"])
            yield Row(row["set"], f"{row['set']}, {row['from']}", system, code, row["name"])


def patient_set_rows(path: Path) -> Iterator[Row]:
    value_set = json.loads(path.read_bytes())
    source = f"SNOMED CT Global Patient Set {value_set['version']}"
    for rule in value_set["compose"]["include"]:
        yield from (Row("", source, "snomed", c["code"], c["display"]) for c in rule["concept"])


def canvas_rows(folder: Path) -> Iterator[Row]:
    """The eCQM value sets, whose codes have their names only as comments in the source."""
    for path in sorted(folder.glob("v20*/*.py"), reverse=True):
        for text in path.read_text().split("\nclass ")[1:]:
            about = dict(re.findall(r'(\w+) = \(?\s*"(.*)"', text))
            source = "{VALUE_SET_NAME}, VSAC {OID} {DEFINITION_VERSION}".format_map(about)
            for system, name in SYSTEMS.items():
                for block in re.findall(rf"(?s)\b{name} = \{{\n(.*?)\n    \}}", text):
                    for code, label in re.findall(r'"([\w-]+)",\s+# (.*)', block):
                        yield Row("", source, system, code, label)


def holds(pattern: str | None, name: str) -> bool:
    return bool(pattern and re.search(pattern, name, re.IGNORECASE))


def meanings(row: Row, terms: Terminology) -> Iterator[tuple[str, str]]:
    """Each table and name that the code belongs under."""
    if row.value_set in WHOLE and row.system in SYSTEMS:
        table, name, but = WHOLE[row.value_set]
        if not holds(but, row.name):
            yield table, name
    if row.system == "loinc" and holds("^body temperature - foot", row.name):
        yield "measures", "skin_temperature"
        yield "sites", "foot"
    if row.system == "rxnorm":
        yield from (("medications", name) for name in terms.medications.worded([row.name]))
    if row.system != "snomed":
        return
    places = set(place_tags([re.sub(r",? excluding.*|due to.*", "", row.name)]))
    # A UK term does not say what kind of thing it names.
    may_be_done = (
        holds(r"\((procedure|regime/therapy)\)$", row.name) or "operations" in row.value_set
    )
    if may_be_done and (done := terms.procedures.worded([row.name])):
        yield from (("procedures", name) for name in done)
        levels = terms.sites.worded([row.name]) if "amputation" in done else []
        yield from (
            ("sites", place) for place in {*places, *levels} & PLACES - {"elsewhere", "leg"}
        )
    elif not holds(NOT_AN_ILLNESS, row.name):
        found = {
            name
            for name, (words, but) in DIAGNOSES.items()
            if holds(words, row.name) and not holds(but, row.name)
        }
        found &= OF_THE_PAST if holds(PAST, row.name) else found
        found -= {"wound"} if "foot_ulcer" in found else set()
        yield from (("diagnoses", name) for name in found)
        if found & PLACED:
            places |= {"elsewhere", "leg"} if holds("lower leg", row.name) else set()
            # Ischaemia or cellulitis of the leg threatens the foot. A wound is where it is.
            elsewhere = set() if found & {"wound", "osteomyelitis"} else {"elsewhere", "leg"}
            yield from (("sites", place) for place in places & PLACES - elsewhere)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "table", type=Path, help="value sets, as TSV: set, from, system, code, name"
    )
    parser.add_argument("patient_set", type=Path, help="ValueSet-snomed-intl-gps.json")
    parser.add_argument("canvas", type=Path, help="the folder canvas_sdk/value_set")
    parser.add_argument("--names", action="store_true", help="print each code's name, for review")
    given = parser.parse_args()
    terms = Terminology(Site())
    rows = [
        *table_rows(given.table, terms),
        *patient_set_rows(given.patient_set),
        *canvas_rows(given.canvas),
    ]
    # A UK list may give a code the name of a narrower, retired term, so SNOMED CT's own is used.
    own = {(row.system, row.code): row.name for row in rows if "Exeter" not in row.source}
    lists: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
    seen = set()
    for row in rows:
        key = (row.system, row.code)
        if key in seen and row.value_set not in WHOLE:
            continue
        seen.add(key)
        for table, name in sorted(set(meanings(row._replace(name=own.get(key, row.name)), terms))):
            if (listed := (table, name, *key)) not in seen:
                seen.add(listed)
                lists[table, name, row.system, row.source].append(row.code)
                if given.names:
                    print(table, name, row.code, own.get(key, row.name), sep="\t")
    with (DATA / "published.tsv").open("w", newline="") as file:
        file.write("# Written by scripts/build_code_lists.py. Change its rules, not this file.\n")
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(["table", "name", "system", "source", "codes"])
        writer.writerows([*key, " ".join(sorted(codes))] for key, codes in sorted(lists.items()))


if __name__ == "__main__":
    main()
