"""Two steps that writing profiles and writing events share."""

from hull_tui.hub.session import Session


def folded(session: Session, name: str, source: str, keys: str, aggregates: dict[str, str], keys_from: str) -> None:
    """Make the view `name`: one row for each key. Only keys that repeat pay for the aggregates."""
    single = f"SELECT {', '.join([keys, *aggregates])} FROM {source}"
    repeats = f"{name}_repeats"
    if not session.table(repeats, f"SELECT {keys} FROM {keys_from} GROUP BY ALL HAVING count(*) > 1"):
        session.view(name, single)
        return
    listed = ", ".join([keys, *(f"{aggregate} AS {column}" for column, aggregate in aggregates.items())])
    session.table(f"{name}_folded", f"SELECT {listed} FROM {source} SEMI JOIN {repeats} USING ({keys}) GROUP BY {keys}")
    session.view(name, f"{single} ANTI JOIN {repeats} USING ({keys}) UNION ALL FROM {name}_folded")


def in_order(column: str, overwrite: bool) -> str:
    """The aggregate that gives what applying the rows one after the other would."""
    return f"arg_max_null({column}, row)" if overwrite else f"arg_min({column}, row)"


def replace_rows(session: Session, table: str, select: str) -> int:
    """Put whole rows in the place of those with their hull_id. In DuckDB that is several times faster than UPDATE."""
    count = session.table("replacements", select)
    if count:
        session.run(f"DELETE FROM {table} WHERE hull_id IN (SELECT hull_id FROM replacements)")
        session.run(f"INSERT INTO {table} BY NAME FROM replacements")
    return count
