"""One certificate for a service's servers and calls, from a folder like a Kubernetes Secret."""

import ssl
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import grpc

from footwatch.errors import ConfigurationError


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path
    authority: Path

    @classmethod
    def within(cls, folder: Path) -> "Identity":
        found = cls(folder / "tls.crt", folder / "tls.key", folder / "ca.crt")
        try:
            context = ssl.create_default_context(cafile=found.authority)
            context.load_cert_chain(found.certificate, found.key)
        except OSError as error:
            raise ConfigurationError(
                f"FOOTWATCH_TLS: {folder} must hold ca.crt, and a tls.crt with its tls.key, "
                f"in PEM ({error})"
            ) from error
        return found

    def expires(self) -> datetime:
        from cryptography import x509

        return x509.load_pem_x509_certificate(self.certificate.read_bytes()).not_valid_after_utc

    def for_server(self) -> grpc.ServerCredentials:
        pair = (self.key.read_bytes(), self.certificate.read_bytes())
        return grpc.ssl_server_credentials(
            [pair], self.authority.read_bytes(), require_client_auth=True
        )

    def for_client(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(
            self.authority.read_bytes(), self.key.read_bytes(), self.certificate.read_bytes()
        )
