"""Keeping a lake's files few, and taking what was deleted out of them. All of it needs the writer's turn."""

from hull_tui.hub.storage.lake.session import LakeSession

_DELETED_SHARE = 0.2  # of a file's rows, from which on it is written anew
_SMALL_BYTES = 8_000_000  # larger files are left unmerged, so that upkeep costs no more in a large hub


def newest_snapshot(session: LakeSession) -> int:
    return int(session.one("FROM ducklake_current_snapshot('hub')"))


def compact(session: LakeSession) -> None:
    _rewrite(session, _DELETED_SHARE)
    session.run(f"CALL ducklake_merge_adjacent_files('hub', max_file_size => {_SMALL_BYTES})")


def rewrite_files_with_deleted_rows(session: LakeSession) -> None:
    _rewrite(session, 0)


def delete_unused_files(session: LakeSession, orphans_too: bool) -> None:
    """Forget all snapshots but the newest, which every reader must be on. Orphans are what a killed writer leaves."""
    older = f"SELECT snapshot_id FROM ducklake_snapshots('hub') WHERE snapshot_id < {newest_snapshot(session)}"
    if versions := session.column(older):
        session.run(f"SELECT count(*) FROM ducklake_expire_snapshots('hub', versions => {versions})")
    session.run("CALL ducklake_cleanup_old_files('hub', cleanup_all => true)")
    if orphans_too:
        session.run("CALL ducklake_delete_orphaned_files('hub', cleanup_all => true)")


def _rewrite(session: LakeSession, deleted_share: float) -> None:
    session.run(f"CALL ducklake_rewrite_data_files('hub', delete_threshold => {deleted_share})")
