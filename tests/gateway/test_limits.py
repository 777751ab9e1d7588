"""Input that is too large or too deep is refused within a cap on memory."""

import json
import subprocess
import sys

import pytest

# Each makes about as many bytes as a request may hold.
HOSTILE = {
    "b'[' + b'1,' * 30_000_000 + b'1]'": "over 4,000,000 values",
    "b'[' + b'1,' * 3_900_000 + b'1]'": "more than 100,000 resources",
    "BUNDLE + b'{},' * 3_900_000 + b'{}]}'": "more than 100,000 resources",
    'b\'{"resourceType":"Basic"}\\n\' * 2_000_000': "more than 100,000 resources",
    'b\'{"resourceType":"Basic","a":\' + b\'[\' * 60_000_000': "nested too deeply",
    "(BUNDLE + b'{\"resource\":') * 9 + b'{}' + b'}]}' * 9": "nested more than 4 deep",
    "MEDIA + b'[[[[[[[[]]]]]]]],' * 3_000_000 + b'1]}'": "without its attachments",
    "XML + b'<a/>' * 15_000_000": "elements",
    "XML + b'<a>' * 100_000 + b'</a>' * 100_000 + b'</Basic>'": "nested too deeply",
    "b'<!DOCTYPE a [<!ENTITY b \"c\">]>' + XML": "DTD",
    "MSH + b'|' * 60_000_000": "over 100,000 fields",
    "MSH + b'\\rA' * 30_000_000": "over 100,000 fields",
    "(MSH + b'\\r') * 2_000_000": "messages",
}
PROGRAM = r"""
import json, resource, sys
from footwatch.fhir.reader import FactReader
from footwatch.site import Hl7Feed, Site
from footwatch_gateway.parsing.admission import admit
from footwatch_gateway.hl7v2.translation import unpack_hl7
from footwatch_gateway.parsing.documents import Refused
from footwatch_gateway.parsing.unpacking import unpack

BUNDLE = b'{"resourceType":"Bundle","entry":['
MEDIA = b'{"resourceType":"Media","a":['
XML = b'<Basic xmlns="http://hl7.org/fhir">'
MSH = b"MSH|^~\\&|||||||SIU"
reader = FactReader(Site())
resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))

def reason(body):
    try:
        document = unpack_hl7(body, Hl7Feed()) if body.startswith(b"MSH") else unpack(body)
    except Refused as error:
        return str(error)
    return admit(document.entries[0], "ehr", reader, str).reason

print(json.dumps({recipe: reason(eval(recipe)) for recipe in sys.argv[1:]}))
"""


@pytest.fixture(scope="module")
def reasons():
    ran = subprocess.run(
        [sys.executable, "-c", PROGRAM, *HOSTILE], capture_output=True, timeout=300
    )
    assert ran.returncode == 0, ran.stderr.decode()[-2_000:]
    return json.loads(ran.stdout)


@pytest.mark.parametrize("recipe", HOSTILE)
def test_it_is_refused_with_its_cause(reasons, recipe):
    assert HOSTILE[recipe] in reasons[recipe]
