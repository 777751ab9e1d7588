"""Real servers for tests: an address in the environment, else a container, else local programs."""
