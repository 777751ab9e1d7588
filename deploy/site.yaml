# The site file for compose.yaml.
timezone: UTC
