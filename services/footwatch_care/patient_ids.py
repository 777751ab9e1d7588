"""How a patient's FHIR reference is written in a URL, and read back from one."""

import re


def path_id(reference: str) -> str:
    """A patient in a URL: their id or, while only an identifier is known, that in hex."""
    return (
        reference.removeprefix("Patient/")
        if "?" not in reference
        else f"~{reference.encode().hex()}"
    )


def reference_of(patient_id: str) -> str:
    if re.fullmatch(r"~(?:[2-7][0-9a-f])+", patient_id):
        return bytes.fromhex(patient_id[1:]).decode()
    return f"Patient/{patient_id}".replace("\x00", "")
