"""Verifying the token that says whom an item is about."""

import time
import warnings
from typing import Any

import jwt

from hull_tui.connectors.firehose.wire import Number, RefusedError, decoded

_LEEWAY_SECONDS = 60  # for the sender's clock
_SIGNATURES = jwt.PyJWS(algorithms=["HS256"])

# The admin chose the secret, and a warning for each item would tell the sender nothing.
warnings.filterwarnings("ignore", message="The HMAC key is")


def verified_claims(token: str, connector_id: str, secret: str) -> dict[str, Any]:
    try:
        # Only the signature is left to PyJWT, which would read a long numeric id as a float.
        claims = decoded(_SIGNATURES.decode(token, secret, algorithms=["HS256"]))
    except (jwt.PyJWTError, ValueError, RecursionError):
        raise RefusedError(401, "An item's token is not signed with this connector's secret, by HS256.") from None
    if not isinstance(claims, dict) or str(claims.get("iss")).lower() != connector_id:
        raise RefusedError(401, "An item's token does not have this connector's id as its iss.")
    for name, sign, fault in (("exp", 1, "has expired"), ("nbf", -1, "is not valid yet")):
        limit = claims.get(name)
        if limit is not None and (
            not isinstance(limit, Number) or sign * (time.time() - float(limit.text)) > _LEEWAY_SECONDS
        ):
            raise RefusedError(401, f"An item's token {fault}.")
    return claims
