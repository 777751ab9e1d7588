"""The error that a view raises to refuse a request."""


class HttpError(Exception):
    """Ends the request with this status, and a page that shows the message."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
