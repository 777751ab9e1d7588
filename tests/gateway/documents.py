"""Notes in each format, and the resources that carry them."""

import base64

from tests.fhir import ago

GANGRENE = "Wet gangrene of the left great toe."
PRIVATE = "Lives with her sister Philomena."
NOTE = f"{PRIVATE}\n{GANGRENE}"


def pdf(*pages, trailer=""):
    """Each page is a text, whose lines are drawn one under another."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for text in pages:
        lines = " ".join(f"({line}) '" for line in text.splitlines())
        drawn = f"BT /F 11 Tf 14 TL 50 750 Td {lines} ET"
        objects += [
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R {trailer} >>\n%%EOF".encode()


def cda(text):
    paragraphs = "".join(f"<paragraph>{line}</paragraph>" for line in text.splitlines())
    section = f"<section><title>Assessment</title><text>{paragraphs}</text></section>"
    body = f"<component><structuredBody><component>{section}</component></structuredBody>"
    return (
        f'<ClinicalDocument xmlns="urn:hl7-org:v3">{body}</component></ClinicalDocument>'.encode()
    )


HTML = f"<style>p {{}}</style><p>{PRIVATE}<p>Wet gan<b>grene</b> of the\n left great toe."
XHTML = f"<div xmlns='http://www.w3.org/1999/xhtml'><pre>{NOTE}</pre></div>"
RTF = rf"{{\rtf1\ansi {PRIVATE}\par Wet {{\b gangrene}} of the left great toe.}}"
FORMATS = {
    "text/plain": NOTE.encode(),
    "text/plain; charset=UTF-16": NOTE.encode("utf-16"),
    "text/plain; charset=windows-1252": NOTE.encode() + b"\0",
    "text/html": HTML.encode(),
    "application/xhtml+xml": XHTML.encode(),
    "text/rtf": RTF.encode(),
    "application/xml": cda(NOTE),
    "application/pdf": pdf(PRIVATE, GANGRENE),
}


def inline(content=NOTE, kind="text/plain"):
    data = content if isinstance(content, bytes) else content.encode()
    return {"contentType": kind, "data": base64.b64encode(data).decode()}


def binary(id="b1", content=NOTE, kind="text/plain"):
    return {"resourceType": "Binary", "id": id} | inline(content, kind)


def note(*attachments, id="n1", patient="p1", days=0, **fields):
    return {
        "resourceType": "DocumentReference",
        "id": id,
        "status": "current",
        "subject": {"reference": f"Patient/{patient}"},
        "date": ago(days),
        "content": [{"attachment": each} for each in attachments or [inline()]],
    } | fields


def report(*forms, id="r1", patient="p1", days=0, **fields):
    return {
        "resourceType": "DiagnosticReport",
        "id": id,
        "status": "final",
        "subject": {"reference": f"Patient/{patient}"},
        "effectiveDateTime": ago(days),
        "presentedForm": list(forms),
    } | fields


def order(medication="m1", id="o1", patient="p1"):
    return {
        "resourceType": "MedicationRequest",
        "id": id,
        "status": "active",
        "subject": {"reference": f"Patient/{patient}"},
        "authoredOn": ago(3),
        "medicationReference": {"reference": f"Medication/{medication}"},
    }


def medication(name="insulin glargine", id="m1"):
    return {"resourceType": "Medication", "id": id, "code": {"text": name}}
