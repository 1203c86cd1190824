"""What one member may ask of the server."""

BODY_BYTES = 16 << 20
BODY_SECONDS = 60.0  # for a request's body to arrive
PLAIN_ANSWER_BYTES = 64 << 20  # pages that are gathered into one answer; a stream may be longer
CALLS_AT_ONCE = 24
QUERIES_AT_ONCE = 3
SECONDS = {"read": 300.0, "query": 300.0, "change": 900.0}  # by effect; a run takes as long as it needs
BLOCKING_SECONDS = 3.0  # for which a query may keep a backup or another process, and all behind it, from the hub
LARGEST_NUMBER = 2**53  # what every JSON parser reads exactly
RANGES = {"limit": (1, 100_000), "most_events": (1, 100_000), "hours": (1, 24 * 366), "timeout": (0, 86_400)}  # by name

GRACE_SECONDS = 10.0  # for a client to come back, before its call is cancelled
RESENDABLE_BYTES = 16 << 20  # of a stream's latest lines, which may have been lost on the way
KEPT_ANSWERS = 5000  # of changes and runs, for requests that are repeated
