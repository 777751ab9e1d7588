"""A hospital's Kafka, for tests."""

import json
from contextlib import closing

from tests.gateway.certificates import self_signed
from tests.parts.servers import LocalKafka, free_port

PASSWORD = "kafka-password"


def produce(address, topic, records):
    """Each record is a key, and bytes or what becomes JSON."""
    from kafka import KafkaProducer

    with closing(KafkaProducer(bootstrap_servers=address)) as producer:
        for key, value in records:
            raw = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
            producer.send(topic, raw, key and key.encode(), partition=0).get(60)


class GuardedKafka(LocalKafka):
    """With a second listener, which takes only TLS with SASL."""

    def __init__(self):
        super().__init__()
        self.guarded = f"127.0.0.1:{free_port()}"
        self.certificate, key = self_signed(self.folder)
        (self.folder / "keystore.pem").write_text(key.read_text() + self.certificate.read_text())
        login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        config = self.folder / "server.properties"
        config.write_text(
            config.read_text().replace("\nlisteners=", f"\nlisteners=SASL_SSL://{self.guarded},")
            + "listener.security.protocol.map="
            "SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT\n"
            f"ssl.keystore.type=PEM\nssl.keystore.location={self.folder / 'keystore.pem'}\n"
            "sasl.enabled.mechanisms=PLAIN\n"
            f'listener.name.sasl_ssl.plain.sasl.jaas.config={login} user_footwatch="{PASSWORD}";\n'
        )
