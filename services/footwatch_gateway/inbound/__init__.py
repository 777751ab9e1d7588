"""The ways in that senders call: the HTTP routes, and a hospital's own Kafka topic."""
