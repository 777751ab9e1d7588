"""The UCI cohort of hospital stays: each returning patient's first stay, and what came after."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from footwatch.clinical.profile import DIAGNOSES
from footwatch.clinical.social_needs import SOCIAL_NEEDS
from footwatch.learning.features import LABELS
from footwatch.site import Site
from footwatch.terminology.catalogue import Terminology
from footwatch.training.nhanes import Cohort

CREDIT = "Diabetes 130-US hospitals, 1999-2008 (Strack et al., 2014; UCI repository), CC BY 4.0."
_CODED = {**DIAGNOSES, "dialysis": ("kidney_failure",)}
# With no examination on record, the lack of these codes leaves the answer unknown.
_IF_CODED = {"lost_sensation": ("neuropathy",), "artery_disease": ("peripheral_artery_disease",)}
INPUTS = [
    "age",
    "female",
    "insulin",
    "hba1c",
    "insurance_need",
    "hospital_stay",
    *_CODED,
    *_IF_CODED,
]


def load_uci(datasets: Path) -> Cohort:
    """Patients aged 40 or over with no skin ulcer (ICD-9 707) coded at their first stay."""
    with zipfile.ZipFile(datasets / "cohorts" / "uci-diabetes-130.zip") as archive:
        name = next(name for name in archive.namelist() if name.endswith("diabetic_data.csv"))
        stays = pd.read_csv(archive.open(name), dtype=str, keep_default_na=False)
    stays = stays.sort_values("encounter_id", key=lambda ids: ids.astype(int))
    diagnoses = ["diag_1", "diag_2", "diag_3"]
    stays["ulcer"] = (stays[diagnoses] == "707").any(axis=1)
    stays["years"] = stays["age"].str.extract(r"(\d+)", expand=False).astype(int) + 5
    again = stays.duplicated("patient_nbr")
    later = stays[again].groupby("patient_nbr")["ulcer"].any()
    first = stays[~again & stays["patient_nbr"].isin(later.index)]
    first = first[~first["ulcer"] & (first["years"] >= 40)]

    table = Terminology(Site()).diagnoses
    # The file drops leading zeros, which would turn 038 into 38x and 42 into 42x.
    padded = first[diagnoses].map(lambda code: code.zfill(3)).to_numpy()
    concepts = [set(table.coded(("icd9", code) for code in row)) for row in padded]
    columns: dict[str, object] = {**dict.fromkeys(LABELS, np.nan), **dict.fromkeys(SOCIAL_NEEDS, 0)}
    for inputs, otherwise in ((_CODED, 0.0), (_IF_CODED, np.nan)):
        for input_name, wanted in inputs.items():
            columns[input_name] = [otherwise if c.isdisjoint(wanted) else 1.0 for c in concepts]
    columns |= {
        "age": first["years"],
        "female": first["gender"] == "Female",
        "hospital_stay": first["number_inpatient"] != "0",
        "insulin": first["insulin"] != "No",
        "hba1c": first["A1Cresult"].map({"Norm": 6.0, ">7": 7.5, ">8": 9.5}),
        "insurance_need": first["payer_code"].isin(["MD", "SP"]),
        "later_ulcer": first["patient_nbr"].map(later),
    }
    return Cohort(pd.DataFrame(columns))
