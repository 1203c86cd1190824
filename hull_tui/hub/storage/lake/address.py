"""Where a lake is, and how to log in there. The workspace keeps this in a file, which holds no password."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from hull_tui.cancel import Cancel
from hull_tui.errors import HullError
from hull_tui.settings import secrets
from hull_tui.settings.secrets import Login


@dataclass(frozen=True)
class Credentials:
    password: str = field(default="", repr=False)  # of the catalog
    s3_secret: str = field(default="", repr=False)


@dataclass(frozen=True, kw_only=True)
class LakeAddress:
    name: str  # of the catalog's schema and of the folder under `data_path`, which hull makes and has to itself
    catalog: dict[str, str]  # libpq's keywords
    data_path: str
    workspace: str  # the folder that it belongs to
    password_env: str = ""
    password_in_keyring: bool = False
    s3_endpoint: str = ""
    s3_region: str = ""
    s3_key_id: str = ""
    s3_secret_env: str = ""  # without one, the secret is in the keyring

    @classmethod
    def read(cls, file: Path) -> Self | None:
        try:
            return cls(**json.loads(file.read_text()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError):
            message = f"{file}, which says where the hub's lake is, is damaged."
            raise HullError(message, "Mend it, or restore a backup.") from None

    def write(self, file: Path) -> None:
        draft = file.with_suffix(".new")
        with draft.open("w") as opened:
            opened.write(json.dumps(asdict(self), indent=2) + "\n")
            opened.flush()
            os.fsync(opened)
        draft.replace(file)

    @property
    def is_on_s3(self) -> bool:
        return self.data_path.startswith("s3://")

    @property
    def files(self) -> str:
        """The folder of its Parquet files."""
        return f"{self.data_path.rstrip('/')}/{self.name}/"

    @property
    def server(self) -> str:
        """The catalog's user, server and database, for display."""
        user, host, port, database = (self.catalog.get(key, "") for key in ("user", "host", "port", "dbname"))
        return f"{user}@{host}:{port}/{database}".removeprefix("@")

    @property
    def catalog_login(self) -> Login:
        account = f"lake postgres://{self.server}"
        return Login(account, self.password_env, "the lake's password_env", "password", "enter_lake_login")

    @property
    def s3_login(self) -> Login:
        account = f"lake {self.s3_endpoint or 's3'} {self.s3_key_id}"
        return Login(account, self.s3_secret_env, "the lake's s3_secret_env", "secret", "enter_lake_login")

    def credentials(self, cancel: Cancel, given: Credentials | None = None) -> Credentials:
        """Fetch those that are not given."""

        def fetched(login: Login, is_in_keyring: bool) -> str:
            if login.variable:
                return secrets.from_environment(login)
            return secrets.from_keyring(login, cancel) if is_in_keyring else ""

        given = given or Credentials()
        return Credentials(
            given.password or fetched(self.catalog_login, self.password_in_keyring),
            given.s3_secret or fetched(self.s3_login, self.is_on_s3),
        )
