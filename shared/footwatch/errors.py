"""Errors whose messages are written for whoever runs Footwatch."""


class ConfigurationError(Exception):
    """A setting is wrong. The message says which, and is safe to print."""


class Refusal(ConfigurationError):
    """A step in training or promoting a model would not be sound. The message says what to do."""
