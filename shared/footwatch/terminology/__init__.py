"""What codes and units mean. The tables are the YAML files in `data/`."""
