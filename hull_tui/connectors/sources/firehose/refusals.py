"""Turning a whole request away."""

MOST_BYTES = 4 * 1024 * 1024  # in a body


class RequestError(Exception):
    """A refusal, with its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
