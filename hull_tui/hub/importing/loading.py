"""Merging staged rows into the hub."""

from collections.abc import Callable

from hull_tui.hub.importing import events, profiles
from hull_tui.hub.importing.cleaning import Rules
from hull_tui.hub.importing.profiles import Batch
from hull_tui.hub.importing.staging import Staged
from hull_tui.hub.sql.casts import cast
from hull_tui.hub.store.attributes import admit
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.schema import ACCOUNTS, ENTITIES, USERS, attributes_of


def load(commit: Commit, staged: Staged, rules: Rules, force: bool, log: Callable[[str, str], None]) -> dict[str, int]:
    """Counts what became of the importer's own entity: created, updated, unchanged and merged."""
    identifiers = frozenset(staged.special.values())
    if rules.entity == "events":
        batch = Batch("accepted", identifiers, [], rules.overwrite, force)
        users = profiles.write(commit, USERS, attributes_of(commit.session, USERS), batch)
        if users["created"] or users["merged"]:
            log("info", f"For these events, {users['created']:,} users were created and {users['merged']:,} merged.")
        return events.write(commit, staged.values, rules.overwrite)

    entity = ENTITIES[rules.entity]
    attributes = admit(commit, entity, staged.values, force, log)
    values = {
        attributes[name].column: cast(each.column, each.type, attributes[name].type, rules.zone)
        for name, each in staged.values.items()
    }
    source = "accepted"
    if "account_id" in staged.special:
        _create_linked_accounts(commit, log)
        values["account_id"] = "linked"
        source += (
            f" LEFT JOIN (SELECT external_id AS account_id, hull_id AS linked FROM {ACCOUNTS.table}) USING (account_id)"
        )
    listed = ["row, external_id, contact, anonymous_id", *(f"{value} AS {column}" for column, value in values.items())]
    commit.session.view("records", f"SELECT {', '.join(listed)} FROM {source}")
    return profiles.write(
        commit, entity, attributes, Batch("records", identifiers, list(values), rules.overwrite, force)
    )


def _create_linked_accounts(commit: Commit, log: Callable[[str, str], None]) -> None:
    unknown = commit.session.table(
        "unknown_accounts",
        f"""SELECT row_number() OVER (ORDER BY min(row)) AS row, account_id AS external_id,
                   NULL::VARCHAR AS contact, NULL::VARCHAR AS anonymous_id
            FROM accepted ANTI JOIN (SELECT external_id AS account_id FROM {ACCOUNTS.table}) USING (account_id)
            WHERE account_id IS NOT NULL GROUP BY account_id""",
    )
    if unknown:
        profiles.write(commit, ACCOUNTS, {}, Batch("unknown_accounts", frozenset({"external_id"})))
        log("info", f"{unknown:,} accounts were created for users who link to them.")
