"""Telling a lake's faults from those of a statement. DuckLake passes them on under any class, so only words tell."""

import re

PLACEHOLDER = r"\{(DATA_PATH|METADATA_[A-Z_]+)\}"

_FROM_THE_CATALOG = re.compile(
    r"((Binder|Catalog|Invalid|IO|Parser|TransactionContext) Error: )*"
    r"(Failed to .*(DuckLake|execute query|prepare COPY)|Unable to connect to Postgres)"
)
_BROKEN_STATEMENT = re.compile(
    r'(DuckLake: |ERROR:  )(syntax error|unterminated quoted|trailing junk|Referenced column|column "\w+" does not)'
)


def is_catalog_fault(error: BaseException | None) -> bool:
    return bool(_FROM_THE_CATALOG.match(str(error))) and not is_unstorable(error)


def is_unstorable(error: BaseException | None) -> bool:
    """Whether a value has broken one of DuckLake's own statements, in which it replaces placeholders even in text."""
    return bool(_FROM_THE_CATALOG.match(str(error)) and _BROKEN_STATEMENT.search(str(error)))
