"""One spelling for each email, domain and id. The hub and the journal share it, so that an erasure misses no row.

Imports clean plain values in SQL, with the patterns here, and bring only the others to these functions.
"""

import re
import unicodedata
from contextlib import suppress
from urllib.parse import unquote

BLANKS = " \t\r\n\v\f\u00a0\u2007\u202f\u200b\u3000\ufeff"

UUID = r"(?i)\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?"
# These are clean as they are. Punycode has two hyphens in a row, and so is not plain.
PLAIN_DOMAIN = r"[a-z0-9]+(?:[.-][a-z0-9]+)*"
PLAIN_EMAIL = rf"[a-z0-9._+-]+@{PLAIN_DOMAIN}"

_is_uuid = re.compile(UUID).fullmatch
_IN_BRACKETS = re.compile(r".*<([^<>]*@[^<>]*)>[^<>@]*", re.DOTALL)
_BEFORE_A_NAME = re.compile(r"(\S+@\S+)\s+\([^@]*\)")
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)


def clean_email(text: str) -> str | None:
    """Return the bare address in lower case, or None if the text holds none."""
    text = _visible(text)
    if found := _IN_BRACKETS.fullmatch(text) or _BEFORE_A_NAME.fullmatch(text):
        text = found[1].strip()
    if text.lower().startswith("mailto:"):
        text = _visible(unquote(text.partition(":")[2].partition("?")[0]))
    text = text.rstrip(",; ")
    if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'":
        text = text[1:-1]
    local, _, domain = text.rpartition("@")
    local, domain = unicodedata.normalize("NFC", local.strip().lower()), clean_domain(domain)
    return f"{local}@{domain}" if local and domain else None


def clean_domain(host: str) -> str:
    """Return the host name in lower case, and in its own script where it came as punycode."""
    host = _visible(host).lower().replace("\u3002", ".").rstrip(".")
    if host.isascii() and "xn--" not in host:
        return host
    import idna

    with suppress(UnicodeError):  # no registry would take it, so it has no other spelling
        return idna.decode(host, uts46=True)
    return host


def clean_id(text: str) -> str:
    text = text.strip(BLANKS)
    return text.strip("{}").lower() if len(text) >= 36 and _is_uuid(text) else text


def _visible(text: str) -> str:
    """Remove direction marks and other invisible characters, and make look-alike forms plain."""
    if not text.isascii():
        shown = (c for c in text if unicodedata.category(c) != "Cf" and ord(c) not in _VARIATION_SELECTORS)
        text = unicodedata.normalize("NFKC", "".join(shown))
    return text.strip()
