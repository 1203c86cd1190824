"""Two triggers that hull adds to a new lake's catalog."""

from hull_tui.hub.storage.lake.connection import in_catalog
from hull_tui.hub.storage.lake.session import LakeSession

# DuckLake notes each column's least and greatest value. Only those of hull's own numbers are kept, which is what files
# are skipped by. So no customer's value is ever stored in the catalog. Nor can one mislead a query, as DuckLake's
# bounds do for a text that holds a NUL or one of its own placeholders.
_BOUNDS = """
CREATE FUNCTION {schema}.hull_drop_bounds() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF NOT EXISTS (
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

# Two writers that have read the same snapshot collide on the next one's key, unless that has expired meanwhile.
_FENCE = """
CREATE FUNCTION {schema}.hull_fence() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF EXISTS (SELECT FROM {schema}.ducklake_snapshot WHERE snapshot_id > NEW.snapshot_id)
    THEN RAISE 'hull: a later snapshot exists'; END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER hull_fence BEFORE INSERT ON {schema}.ducklake_snapshot
    FOR EACH ROW EXECUTE FUNCTION {schema}.hull_fence()"""


def add_rules(session: LakeSession, schema: str) -> None:
    in_catalog(session, f"{_BOUNDS}; {_FENCE}".format(schema=schema))
