"""What is trimmed from identifiers. The hub and the journal must agree on it, or an erasure would miss rows."""

BLANKS = " \t\r\n\v\f\u00a0\u2007\u202f\u200b\u3000\ufeff"
