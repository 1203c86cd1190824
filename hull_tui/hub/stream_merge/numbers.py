"""Exact arithmetic on numbers in plain digits."""

from decimal import Context, Decimal

from hull_tui.hub.sql.values import ValueType
from hull_tui.spool import Kind

LONGEST = 400  # digits on either side of the point: more than any type holds


_EXACT = Context(prec=4 * LONGEST)
_TRUTHS = {"true": "1", "false": "0"}


def plain(number: Decimal) -> str:
    return format(number.normalize(_EXACT), "f") if number else "0"


def kind_of(digits: str) -> Kind:
    return Kind.INTEGER if _is_integer(digits) else Kind.DECIMAL


def _is_integer(digits: str) -> bool:
    return "." not in digits and (len(digits) < 19 or -(2**63) <= int(digits) < 2**63)


def from_truth(text: str) -> str:
    return _TRUTHS.get(text.lower(), text)


def added(one: str, other: str) -> str:
    if one.isdecimal() and other.isdecimal():
        return str(int(one) + int(other))
    return plain(_EXACT.add(Decimal(from_truth(one)), Decimal(other)))


def holds(target: ValueType, digits: str) -> bool:
    """Whether a type of number, as it is, has room for this one."""
    if target.kind is Kind.INTEGER:
        return _is_integer(digits)
    if target.kind is Kind.BOOLEAN:
        return digits in ("0", "1")
    if target.kind is Kind.FLOAT:
        return Decimal(repr(float(digits))) == Decimal(digits)
    before, _, after = digits.lstrip("-").partition(".")
    return len(before) <= target.digits and len(after) <= target.scale
