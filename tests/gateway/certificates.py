"""Keys made for one test."""

from datetime import timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.fhir import NOW


def private_key(path, kind="ec"):
    key = (
        rsa.generate_private_key(65_537, 2_048)
        if kind == "rsa"
        else ec.generate_private_key(ec.SECP384R1())
    )
    path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return key


def self_signed(folder):
    """A certificate for 127.0.0.1, and its key."""
    key = private_key(folder / "key.pem")
    name = x509.Name.from_rfc4514_string("CN=test")
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(
        name, name, key.public_key(), 1, NOW - timedelta(1), NOW + timedelta(1)
    )
    certificate = draft.add_extension(address, critical=False).sign(key, hashes.SHA384())
    (folder / "certificate.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    return folder / "certificate.pem", folder / "key.pem"
