"""Clearing the emails and domains that items have set to null, by the rule of an import's NULL."""

from collections.abc import Collection

from hull_tui.hub.identity.identifier_lists import sync_identifiers
from hull_tui.hub.sql.literals import listed
from hull_tui.hub.store import claims
from hull_tui.hub.store.commits import Commit, writer_of
from hull_tui.hub.store.schema import Entity


def clear_contacts(commit: Commit, entity: Entity, profiles: Collection[tuple[int, int]]) -> None:
    """End writers' claims on contacts, each given as a hull_id and a writer. One that nobody else supplies is cleared.

    The claims of the connector's events end too, since Hull's clients repeat the email in every token.
    """
    session = commit.session
    session.table("clearing", listed(profiles, hull_id="BIGINT", clearer="INTEGER"))
    of_events = [-1, *(number for number in commit.own_writers if commit.writers.all[number].entity == "events")]
    live = claims.live(commit, entity, "contact", "clearing")
    theirs = f"FROM {live} JOIN clearing USING (hull_id) WHERE writer = clearer OR writer IN {of_events}"
    if not session.table("given_up", theirs):
        return
    claims.make_explicit(commit, entity, "given_up", ["contact"])
    claims.end(commit, entity.name, "given_up", f"c.field = 'contact' AND {writer_of('c.stamp')} = s.writer")
    session.table(
        "emptied",
        f"""SELECT hull_id, NULL::VARCHAR AS contact, min(clearer) AS writer
            FROM given_up SEMI JOIN (SELECT hull_id, contact AS value FROM {entity.table}) USING (hull_id, value)
            ANTI JOIN {live} USING (hull_id, value) GROUP BY hull_id""",
    )
    sync_identifiers(commit, entity, "given_up", ["contact"], chosen="emptied")
