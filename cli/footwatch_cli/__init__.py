"""The footwatch command, the wiring of the services, and the demo hospital."""
