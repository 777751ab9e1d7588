"""Keys: a patient or a resource is named by its source and its reference, as `ehr|Patient/1`."""

from footwatch.v1.common_pb2 import PatientKey


def join_key(source: str, reference: str) -> str:
    return f"{source}|{reference}"


def split_key(key: str) -> tuple[str, str]:
    """The source and the reference. A reference by identifier has a bar of its own."""
    source, _, reference = key.partition("|")
    return source, reference


def key_source(key: str) -> str:
    return key.partition("|")[0]


def key_reference(key: str) -> str:
    return key.partition("|")[2]


def to_key(patient: str) -> PatientKey:
    source, reference = split_key(patient)
    return PatientKey(source=source, reference=reference)


def from_key(key: PatientKey) -> str:
    return join_key(key.source, key.reference)
