"""Kafka and PostgreSQL as a hospital runs them: with TLS and passwords."""

import shutil

from cryptography.hazmat.primitives import serialization as pem

from tests.parts.servers import LocalKafka, LocalPostgres, free_port


class SecuredKafka(LocalKafka):
    """`secured` takes SCRAM over TLS, and `mutual` takes the authority's certificates.

    `address` stays open, for the test's own use.
    """

    def __init__(self, authority):
        super().__init__()
        self.secured, self.mutual = (f"127.0.0.1:{free_port()}" for _ in range(2))
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        issued = authority.issue_cert("127.0.0.1")
        key = pem.load_pem_private_key(issued.private_key_pem.bytes(), None)
        pkcs8 = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
        (self.folder / "keys.pem").write_bytes(pkcs8 + issued.cert_chain_pems[0].bytes())
        config = self.folder / "server.properties"
        listeners = f"\nlisteners=SASL_SSL://{self.secured},SSL://{self.mutual},"
        config.write_text(
            config.read_text().replace("\nlisteners=", listeners)
            + f"ssl.keystore.type=PEM\nssl.keystore.location={self.folder / 'keys.pem'}\n"
            + f"ssl.truststore.type=PEM\nssl.truststore.location={self.folder / 'ca.pem'}\n"
            + "listener.name.ssl.ssl.client.auth=required\n"
            + "listener.security.protocol.map="
            + "SSL:SSL,SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT\n"
            + "sasl.enabled.mechanisms=SCRAM-SHA-512\n"
            + "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config="
            + "org.apache.kafka.common.security.scram.ScramLoginModule required;\n"
        )

    def add_user(self, name, password):
        from kafka import KafkaAdminClient
        from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

        admin = KafkaAdminClient(bootstrap_servers=self.address)
        user = UserScramCredentialUpsertion(name, ScramMechanism.SCRAM_SHA_512, password)
        admin.alter_user_scram_credentials([user])
        admin.close()


class SecuredPostgres(LocalPostgres):
    def __init__(self, authority):
        super().__init__()
        data, issued = self.folder / "data", authority.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(data / "server.crt")
        issued.private_key_pem.write_to_path(data / "server.key")
        (data / "server.key").chmod(0o600)
        if self.user:
            shutil.chown(data / "server.key", self.user)
        (data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 trust\n")
        self.command += ["-c", "ssl=on"]
