"""Applying rows to events, so that importing again doubles nothing."""

from hull_tui.hub.importing.folding import folded, in_order
from hull_tui.hub.sql.casts import Values
from hull_tui.hub.sql.quoting import literal
from hull_tui.hub.store.commits import Commit, highest_id
from hull_tui.hub.store.history import rewrite_events
from hull_tui.hub.store.properties import keys_named, keys_of, members_of, only, packed, repacked, untyped
from hull_tui.hub.store.schema import AFTER_NAME
from hull_tui.hub.store.session import Session

_MOMENT = "user_id, event, timestamp"
_NO_PAIRS = "CREATE OR REPLACE TEMP TABLE pairs (row BIGINT, hull_id BIGINT, differs BOOLEAN)"


def write(commit: Commit, properties: dict[str, Values], overwrite: bool) -> dict[str, int]:
    """Write the view `accepted`, whose users the table `routes` has found."""
    session = commit.session
    routed = "(SELECT *, hull_id AS user_id FROM accepted JOIN routes USING (row))"
    aggregates = {
        column: in_order(column, overwrite) for column in ["timestamp", *(v.column for v in properties.values())]
    }
    identified = f"{routed} WHERE event_id IS NOT NULL"
    folded(session, "distinct_events", routed, "user_id, event, event_id", aggregates | {"row": "min(row)"}, identified)
    packing = packed({name: (values.column, values.type.kind) for name, values in properties.items()})
    source = literal(commit.origin.connector)
    arrivals = f"SELECT row, {_MOMENT}, event_id, {source} AS source, {packing} AS properties FROM distinct_events"

    session.run(_NO_PAIRS)
    if session.any("store.events"):
        session.table("arrivals", arrivals)
        _pair_by_id(session)
        _pair_the_rest(session)
        any_new = _any_unpaired(session)
    else:
        session.view("arrivals", arrivals)
        any_new = True
    updated = _update(commit, list(properties), overwrite)
    created = _insert_unpaired(commit) if any_new else 0
    unchanged = session.one("SELECT count(*) FROM pairs") - updated
    return {"created": created, "updated": updated, "unchanged": unchanged, "merged": 0}


def write_tracked(commit: Commit, select: str) -> None:
    """Write events that are reported as they happen, so that only an event_id makes two the same.

    `select` has `row` and an event's stored columns, with no event_id twice for one user and name.
    """
    commit.session.table("arrivals", select)
    commit.session.run(_NO_PAIRS)
    _pair_by_id(commit.session)
    _update(commit, None, overwrite=True)
    _insert_unpaired(commit)


def _insert_unpaired(commit: Commit) -> int:
    created: int = commit.session.one(f"""
        INSERT INTO store.events BY NAME
        SELECT {highest_id(commit.session, "events")} + row AS hull_id, * EXCLUDE row,
               {commit.seq} AS created_seq, {commit.seq} AS changed_seq, {commit.seq} AS written_seq
        FROM arrivals ANTI JOIN pairs USING (row)""")
    return created


def _pair_by_id(session: Session) -> None:
    """Fill `pairs` with the arrivals that are stored already, each stored event at most once."""
    session.run("""
        INSERT INTO pairs SELECT row, hull_id, new.properties != old.properties OR new.timestamp != old.timestamp
        FROM arrivals new JOIN store.events old USING (user_id, event, event_id)""")


def _pair_the_rest(session: Session) -> None:
    session.view("unpaired", "FROM arrivals ANTI JOIN pairs USING (row)")
    session.view(
        "candidates", f"FROM store.events ANTI JOIN pairs USING (hull_id) SEMI JOIN unpaired USING ({_MOMENT})"
    )

    def any_left() -> bool:
        return _any_unpaired(session) and session.any("candidates")

    if any_left():
        _pair_lone(session)
    # Identical rows are rare, and pairing only the first of each kind is many times cheaper.
    for gathering in ("[min({})]", "list({})"):
        if not any_left():
            return
        _pair_identical(session, gathering)
    while any_left() and _pair_agreeing(session):
        pass


def _any_unpaired(session: Session) -> bool:
    """A bitmap of the paired rows tells that several times sooner than a join."""
    last = session.one("SELECT coalesce(max(row), 1) FROM pairs")
    paired = f"SELECT coalesce(bit_count(bitstring_agg(row, 0, {last})), 0) FROM pairs"
    return bool(session.one(f"SELECT count(*) > ({paired}) FROM arrivals"))


def _pair_lone(session: Session) -> None:
    """The usual case, which needs no search: a moment has one event on each side, and one has all of the other's."""
    session.table(
        "lone",
        f"""SELECT min(row) AS row, min(hull_id) AS hull_id
            FROM (SELECT {_MOMENT}, row FROM unpaired UNION ALL BY NAME SELECT {_MOMENT}, hull_id FROM candidates)
            GROUP BY {_MOMENT} HAVING count(row) = 1 AND count(hull_id) = 1""",
    )
    old, new = members_of("old.properties"), members_of("new.properties")
    session.run(f"""
        INSERT INTO pairs SELECT row, hull_id, differs FROM (
            SELECT row, hull_id, new.properties != old.properties OR new.event_id IS NOT NULL AS differs,
                   CASE WHEN new.event_id IS NOT NULL AND old.event_id IS NOT NULL THEN false
                        WHEN new.properties = old.properties THEN true
                        WHEN strlen(new.properties) > strlen(old.properties) THEN list_has_all({new}, {old})
                        ELSE list_has_all({old}, {new}) END AS agrees
            FROM lone JOIN arrivals new USING (row) JOIN store.events old USING (hull_id))
        WHERE agrees""")


def _pair_identical(session: Session, gathering: str) -> None:
    same = f"{_MOMENT}, properties"

    def gathered(source: str, key: str) -> str:
        return f"(SELECT {same}, {gathering.format(key)} AS {key}s FROM {source} WHERE event_id IS NULL GROUP BY ALL)"

    session.run(f"""
        INSERT INTO pairs FROM (
            SELECT unnest(list_sort(rows)) AS row, unnest(list_sort(hull_ids)) AS hull_id, false
            FROM {gathered("unpaired", "row")} JOIN {gathered("candidates", "hull_id")} USING ({same}))
        WHERE row IS NOT NULL AND hull_id IS NOT NULL""")


def _pair_agreeing(session: Session) -> int:
    """One round of pairing events that agree on the properties both have, those that share most first.

    Comparing every two events of one moment would be quadratic. Instead each is cut down to what it shares
    with each set of keys on the other side, and equal remainders pair up in order.
    """
    # An event_id counts as one more property: two that differ keep events apart, and a missing one does not.
    own_id = f"CASE WHEN event_id IS NOT NULL THEN ['id' || {AFTER_NAME} || event_id] END"
    members = f"list_concat({untyped(members_of('properties'))}, {own_id})"
    described = f"{_MOMENT}, {members} AS members, {keys_of('members')} AS keys"
    if not session.table("olds", f"SELECT hull_id AS id, {described} FROM candidates"):
        return 0
    session.table("news", f"SELECT row AS id, {described} FROM unpaired SEMI JOIN olds USING ({_MOMENT})")
    alike = f"{_MOMENT}, news_keys, olds_keys, shared"

    def cut(side: str, other: str) -> str:
        return f"""(
            SELECT *, row_number() OVER (PARTITION BY {alike} ORDER BY id) AS nth FROM (
                SELECT id, {_MOMENT}, keys AS {side}_keys, {other}_keys, {only("members", f"{other}_keys")} AS shared
                FROM {side} JOIN (SELECT DISTINCT {_MOMENT}, keys AS {other}_keys FROM {other}) USING ({_MOMENT})))"""

    return int(
        session.one(f"""
        INSERT INTO pairs SELECT row, hull_id, true FROM (
            SELECT n.id AS row, o.id AS hull_id, length(shared) AS size
            FROM {cut("news", "olds")} n JOIN {cut("olds", "news")} o USING ({alike}, nth)
            QUALIFY size = max(size) OVER (PARTITION BY {_MOMENT}))
        QUALIFY row_number() OVER (PARTITION BY row ORDER BY hull_id) = 1
            AND row_number() OVER (PARTITION BY hull_id ORDER BY row) = 1""")
    )


def _update(commit: Commit, names: list[str] | None, overwrite: bool) -> int:
    """`names` are the source's columns, if it has any."""
    if not commit.session.any("pairs WHERE differs"):
        return 0
    old, new = members_of("old.properties"), members_of("new.properties")
    if overwrite:
        # A NULL clears a property only of this connector's own events.
        own = f"old.source = {literal(commit.origin.connector)}"
        winning, filling, taken = new, old, keys_of(new)
        if names is not None:
            taken = f"CASE WHEN {own} THEN {keys_named(names)} ELSE {taken} END"
    else:
        winning, filling, taken = old, new, keys_of(old)
    combined = repacked(f"list_concat({winning}, {only(filling, 'taken', wanted=False)})")
    return rewrite_events(
        commit,
        f"""SELECT * EXCLUDE (taken, was) FROM (
                SELECT {taken} AS taken, (old.properties, old.timestamp, old.event_id) AS was, old.* REPLACE (
                    {combined} AS properties, {"new" if overwrite else "old"}.timestamp AS timestamp,
                    coalesce(old.event_id, new.event_id) AS event_id,
                    {commit.seq} AS changed_seq, {commit.seq} AS written_seq)
                FROM pairs JOIN arrivals new USING (row) JOIN store.events old USING (hull_id) WHERE differs)
            WHERE (properties, timestamp, event_id) IS DISTINCT FROM was""",
    )
