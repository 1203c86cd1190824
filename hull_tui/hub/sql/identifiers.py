"""SQL that turns identifiers, as sources hold them, into the form by which profiles are matched."""

from hull_tui.blanks import BLANKS
from hull_tui.hub.sql.casts import without_exponent
from hull_tui.hub.sql.quoting import literal
from hull_tui.hub.sql.values import as_text, without_padding
from hull_tui.spool import Kind

_UUID = r"(?i)\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?"
_HOST = r"^(?:[a-z][a-z0-9+.-]*://|//)?(?:[^/@]*@)?(?:www\.)?([^\s/:?#@.,;]+(?:\.[^\s/:?#@.,;]+)+)\.?(?:[:/?#].*)?$"
_FREE_MAIL = "|".join(
    [
        r"(gmail|googlemail|ymail|rocketmail|msn|icloud|me|mac|aol|aim|mail|email|protonmail|tutanota|tuta)\.com",
        r"(fastmail|zohomail|qq|163|126|sina|foxmail|naver|rediffmail|btinternet|hushmail|inbox)\.com",
        r"(yahoo|hotmail|outlook|live|gmx|yandex|aol)\.(com|net|[a-z]{2}|com?\.[a-z]{2})",
        r"(proton|pm)\.me|(web|t-online|freenet|posteo)\.de|(orange|wanadoo|free|sfr)\.fr|(libero|virgilio)\.it",
        r"(mail|bk|list|inbox|rambler|ya)\.ru|(wp|o2|onet|interia)\.pl|seznam\.cz|(uol|bol)\.com\.br",
        r"(comcast|verizon|att|sbcglobal|bellsouth|cox|laposte|hanmail|daum)\.net",
    ]
)


def trimmed(text: str) -> str:
    """NULL when blank. Looking at both ends first is several times faster than trimming every value."""
    clean = f"{text} >= '!' AND {text} < chr(127) AND ascii({text}[-1]) BETWEEN 33 AND 126"
    return f"CASE WHEN {clean} THEN {text} ELSE nullif(trim({text}, {literal(BLANKS)}), '') END"


def unwrapped(text: str, kind: Kind) -> str:
    """`payload -> 'id'` gives the JSON string "u1", or JSON's null, where u1 or NULL is meant."""
    if kind is not Kind.JSON:
        return text
    return f"""CASE WHEN {text} = 'null' OR starts_with({text}, '"') THEN ({text} ->> '$') ELSE {text} END"""


def opaque_id(text: str, kind: Kind, prefix: str = "") -> str:
    if kind is Kind.INTEGER:
        value = text
    elif kind is Kind.DECIMAL:
        value = f"nullif({without_padding(text)}, 'NaN')"
    elif kind is Kind.FLOAT:
        value = f"nullif({without_exponent(as_text(f'CAST({text} AS DOUBLE)', kind))}, 'NaN')"
    else:
        text = trimmed(text)
        is_uuid = f"strlen({text}) BETWEEN 36 AND 38 AND regexp_full_match({text}, '{_UUID}')"
        value = f"CASE WHEN {is_uuid} THEN lower(trim({text}, '{{}}')) ELSE {text} END"
    return f"({literal(prefix)} || {value})" if prefix else value


def email(text: str) -> str:
    # The comparisons spare most values a second trimming.
    has_more = f"({text} BETWEEN '!' AND '?' OR {text} BETWEEN 'A' AND '~' OR {trimmed(text)} != '@')"
    return f"CASE WHEN contains({text}, '@') AND {has_more} THEN lower({trimmed(text)}) END"


def host_name(text: str) -> str:
    """NULL for text such as n/a, which would otherwise join every account that has it."""
    return f"nullif(regexp_extract(lower({trimmed(text)}), '{_HOST}', 1), '')"


def is_free_mail(host: str) -> str:
    return f"regexp_full_match({host}, '{_FREE_MAIL}')"


def domain(text: str) -> str:
    return f"CASE WHEN NOT {is_free_mail(host_name(text))} THEN {host_name(text)} END"
