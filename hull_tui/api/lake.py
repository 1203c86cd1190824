"""Operations that move the hub between its file and a lake."""

import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from hull_tui.api.calls import OnWait, ignore
from hull_tui.api.operations import operation
from hull_tui.cancel import Cancel
from hull_tui.databases import check_connection, parse_url
from hull_tui.databases.settings import Database
from hull_tui.errors import SettingsError, UsageError
from hull_tui.hub import Hub
from hull_tui.settings import secrets
from hull_tui.settings.declaration import build, declared, setting
from hull_tui.settings.readers import VARIABLE, Text, Url, expanded

if TYPE_CHECKING:
    from hull_tui.hub.storage.lake.address import Credentials, LakeAddress

_LAKE, _S3 = "Lake", "S3"
_S3_PATH = r"s3://[a-z0-9][a-z0-9.-]+(/[\w.=/-]*)?"


@dataclass(frozen=True, kw_only=True)
class LakeChoice:
    """Where a lake is to be, as typed."""

    catalog_url: str = setting("Catalog URL", Text(), "", _LAKE, "Such as postgres://hull@db.example.com/lake.")
    data_path: str = setting("Data path", Text(), "", _LAKE, "A folder, or s3://bucket/prefix.")
    password_env: str = setting("Password variable", VARIABLE, "", _LAKE, "Read the password from this variable.")
    s3_endpoint: str = setting("S3 endpoint", Url(), "", _S3, "Empty for Amazon's.")
    s3_region: str = setting("S3 region", Text(pattern=r"[\w-]+"), "", _S3, "Empty for us-east-1.")
    s3_key_id: str = setting("S3 key id", Text(), "", _S3, "The access key's id.")
    s3_secret_env: str = setting("S3 secret variable", VARIABLE, "", _S3, "Read its secret from this variable.")


@dataclass(frozen=True)
class HubPlace:
    catalog: str = ""  # empty while the hub is in its file
    schema: str = ""
    files: str = ""
    unused: list[str] = field(default_factory=list)  # the schema and the files of a lake that is yet to be deleted

    @property
    def in_words(self) -> str:
        if not self.catalog:
            return "The hub is in its file, in the workspace."
        return f"The hub is in a lake: the schema {self.schema} of {self.catalog}, with its files in {self.files}."


class Lake:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    @operation("admin")
    def place(self) -> HubPlace:
        """Where the hub is kept."""
        from hull_tui.hub.storage.lake.address import LakeAddress

        if lake := LakeAddress.read(self._hub.folder.lake_file):
            return HubPlace(lake.server, lake.name, lake.files)
        unused = LakeAddress.read(self._hub.folder.unused_lake_file)
        return HubPlace(unused=[unused.name, unused.files] if unused else [])

    @operation("admin", "run", "change")
    def move_in(
        self, choice: LakeChoice, cancel: Cancel, password: str = "", s3_secret: str = "", on_wait: OnWait = ignore
    ) -> HubPlace:
        """Move the hub to a new lake. If it is in that lake already, only its login and address are renewed."""
        from hull_tui.hub import moves

        lake, database, given = _understood(_checked(choice), password, s3_secret, self._hub.folder.path)
        credentials = lake.credentials(cancel, given)
        check_connection(database, credentials.password or None, cancel)
        if is_renewal := self._hub.is_in_lake:
            lake = moves.checked_new_address(self._hub, lake, credentials, cancel)
        for login, secret in ((lake.catalog_login, given.password), (lake.s3_login, given.s3_secret)):
            if secret:
                secrets.store(login, secret, cancel)
        if is_renewal:
            lake.write(self._hub.folder.lake_file)
        else:
            moves.move_to_lake(self._hub, lake, credentials, cancel, on_wait)
        return self.place()

    @operation("admin", "run", "change")
    def move_out(self, cancel: Cancel, on_wait: OnWait = ignore) -> HubPlace:
        """Move the hub back to a file, and delete the lake, or what an unfinished move has left of one."""
        from hull_tui.hub import moves

        moves.move_to_file(self._hub, cancel, on_wait)
        return self.place()


def _checked(choice: LakeChoice) -> LakeChoice:
    values = {}
    for each in declared(LakeChoice):
        try:
            values[each.key] = each.reader.read(getattr(choice, each.key))
        except ValueError as error:
            raise SettingsError(f"{each.label} {error}.", key=each.key) from None
    choice = build(LakeChoice, values)
    path, on_s3 = choice.data_path, choice.data_path.startswith("s3://")
    if not (re.fullmatch(_S3_PATH, path) if on_s3 else path and path.isprintable() and "://" not in path):
        raise SettingsError("The data path must be a folder, or such as s3://bucket/prefix.", key="data_path")
    if "--" in path:  # DuckLake can splice the path into its own SQL, where that would start a comment
        raise SettingsError("The data path cannot hold two dashes in a row.", key="data_path")
    if on_s3 and not choice.s3_key_id:
        raise SettingsError("S3 needs the id of an access key.", key="s3_key_id")
    if not on_s3 and any(value for key, value in values.items() if key.startswith("s3_")):
        raise SettingsError("The settings for S3 need a data path that starts with s3://.", key="data_path")
    if choice.s3_endpoint.rstrip("/").count("/") > 2:
        raise SettingsError("The S3 endpoint takes no path.", "The bucket goes in the data path.", "s3_endpoint")
    return choice


def _understood(
    choice: LakeChoice, password: str, s3_secret: str, workspace: Path
) -> tuple["LakeAddress", Database, "Credentials"]:
    """The lake's address, its catalog as a database, and the passwords that are meant for the keyring."""
    from hull_tui.databases.engines.postgres.driver import libpq_keywords
    from hull_tui.hub.storage.lake.address import Credentials, LakeAddress

    url = parse_url(choice.catalog_url)
    database = build(Database, url.settings).anchored(Path.cwd())
    if database.type != "postgres" or not (database.name and database.user):
        message = "The catalog must be a PostgreSQL database, with its user: postgres://user@host/name."
        raise SettingsError(message, key="catalog_url")
    if url.unsupported:
        raise SettingsError(f"hull cannot honour {', '.join(url.unsupported)} in that URL.", key="catalog_url")
    given, path = Credentials(password or url.password or "", s3_secret), choice.data_path.rstrip("/") or "/"
    if (given.password and choice.password_env) or (s3_secret and choice.s3_secret_env):
        raise UsageError("Give a password or secret, or name its variable, but not both.")
    if not path.startswith("s3://"):
        path = str(expanded(path).resolve())
        if set(path) & set("*?[\\{'"):  # DuckDB and DuckLake would read these as patterns
            raise SettingsError("The data path cannot hold *, ?, [, {, ' or \\.", key="data_path")
    elif not (s3_secret or choice.s3_secret_env):
        raise SettingsError("S3 needs the key's secret, or the name of a variable that has it.", key="s3_secret_env")
    lake = LakeAddress(
        name=f"hull_{uuid.uuid4().hex[:12]}",
        catalog=libpq_keywords(database),
        data_path=path,
        workspace=str(workspace.resolve()),
        password_env=choice.password_env,
        password_in_keyring=bool(given.password),
        s3_endpoint=choice.s3_endpoint,
        s3_region=choice.s3_region or ("us-east-1" if choice.s3_key_id else ""),
        s3_key_id=choice.s3_key_id,
        s3_secret_env=choice.s3_secret_env,
    )
    return lake, database, given
