"""What the gateway, which receives HL7 v2, has in common with care, which sends it."""
