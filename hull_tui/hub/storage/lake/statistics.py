"""What a new lake's catalog is to know of its columns, and what not."""

from hull_tui.hub.storage.lake.connection import in_catalog
from hull_tui.hub.storage.lake.session import LakeSession

# DuckLake notes each column's least and greatest value, for each file and for the table. Only a file's bounds of hull's
# own numbers are kept, which is what files are skipped by. So no customer's value is ever stored in the catalog. Nor
# can bounds mislead a query: DuckLake's are wrong for a text that holds a NUL or one of its own placeholders, and a
# table's can be after a file or a row group in which the column is all NULL.
_BOUNDS = """
CREATE FUNCTION {schema}.hull_drop_bounds() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF TG_TABLE_NAME = 'ducklake_table_column_stats' OR NOT EXISTS (
        SELECT FROM {schema}.ducklake_column
        WHERE table_id = NEW.table_id AND column_id = NEW.column_id AND column_type = 'int64'
          AND column_name !~ '^a[0-9]+$'
    ) THEN NEW.min_value = NULL; NEW.max_value = NULL; END IF;
    RETURN NEW;
END $$;
CREATE INDEX ON {schema}.ducklake_column (table_id, column_id);
CREATE INDEX ON {schema}.ducklake_file_column_stats (table_id, column_id);
CREATE TRIGGER hull_drop_bounds BEFORE INSERT OR UPDATE ON {schema}.ducklake_file_column_stats
    FOR EACH ROW EXECUTE FUNCTION {schema}.hull_drop_bounds();
CREATE TRIGGER hull_drop_bounds BEFORE INSERT OR UPDATE ON {schema}.ducklake_table_column_stats
    FOR EACH ROW EXECUTE FUNCTION {schema}.hull_drop_bounds()"""


def limit_bounds(session: LakeSession, schema: str) -> None:
    in_catalog(session, _BOUNDS.format(schema=schema))


def start_statistics(session: LakeSession, empty_tables: list[str]) -> None:
    """Have each table hold a row once. Until then DuckLake asks the catalog of each column in each statement."""
    for statement in ("INSERT INTO store.{} DEFAULT VALUES", "DELETE FROM store.{}"):
        with session.transaction():
            for table in empty_tables:
                session.run(statement.format(table))
