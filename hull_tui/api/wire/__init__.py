"""What a server and its clients agree on: the routes, the headers, and how values and errors look in JSON."""

from importlib.metadata import version

ROOT = "/api/v1"
CALLS = "/calls"  # under ROOT: a DELETE of a call's key cancels it
STREAM = "application/x-ndjson"
RELEASE = version("hull-tui")

KEY = "Idempotency-Key"
VERSION = "Hull-Version"
RECEIVED = "Hull-Received"  # the number of the last line that arrived before a stream broke

KEEP_ALIVE_SECONDS = 1.0
KEY_SECONDS = 24 * 3600.0  # for which a server knows the key of a change or a run


def fits(release: str) -> bool:
    """Whether that release and this one have the same operations, as those that differ only in a patch do."""
    return release.split(".")[:2] == RELEASE.split(".")[:2]
