"""Verifying the token that says whom an item is about: a JWT, signed by HS256 and nothing else.

Each item has its own. PyJWT takes as long over one as all the rest of accepting the item, and reads long
numeric ids as floats.
"""

import base64
import binascii
import hmac
import time
from functools import lru_cache
from typing import Any

from hull_tui.connectors.sources.firehose.exact_json import decoded, is_number
from hull_tui.connectors.sources.firehose.refusals import RequestError

_LEEWAY_SECONDS = 60  # for the sender's clock
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class TokenVerifier:
    """Verifies the tokens of one request."""

    def __init__(self, connector_id: str, secret: bytes) -> None:
        self._connector_id = connector_id
        # A copy of this is quicker than `hmac.digest`, which also gives up the interpreter's lock each time.
        self._signer = hmac.new(secret, digestmod="sha256")
        self._verified: dict[str, dict[str, Any]] = {}

    def claims(self, token: str) -> dict[str, Any]:
        if claims := self._verified.get(token):
            return claims
        try:
            signed = self._signed_payload(token.encode())
        except ValueError:
            signed = None
        if not isinstance(signed, dict):
            raise RequestError(401, "An item's token is not a JWT signed with this connector's secret, by HS256.")
        if str(signed.get("iss")).lower() != self._connector_id:
            raise RequestError(401, "An item's token does not have this connector's id as its iss.")
        if "exp" in signed or "nbf" in signed:
            _check_times(signed)
        self._verified[token] = signed
        return signed

    def _signed_payload(self, token: bytes) -> Any:
        header, payload, signature = token.split(b".")
        signer = self._signer.copy()
        signer.update(header + b"." + payload)
        wanted = base64.urlsafe_b64encode(signer.digest())
        is_signed = hmac.compare_digest(signature.rstrip(b"="), wanted.rstrip(b"=")) and _says_hs256(header)
        return _read(payload) if is_signed else None


def _check_times(claims: dict[str, Any]) -> None:
    for name, sign, fault in (("exp", 1, "has expired"), ("nbf", -1, "is not valid yet")):
        limit = claims.get(name)
        if limit is not None and (not is_number(limit) or sign * (time.time() - float(str(limit))) > _LEEWAY_SECONDS):
            raise RequestError(401, f"An item's token {fault}.")


@lru_cache(maxsize=8)
def _says_hs256(header: bytes) -> bool:
    fields = _read(header)
    return isinstance(fields, dict) and fields.get("alg") == "HS256" and "crit" not in fields


def _read(part: bytes) -> Any:
    return decoded(binascii.a2b_base64(part.translate(_FROM_URL_SAFE) + b"=="))
