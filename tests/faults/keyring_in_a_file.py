"""A keyring that several processes share, in a file that the test names."""

import json
import os
from pathlib import Path

from keyring.backend import KeyringBackend


class Keyring(KeyringBackend):
    priority = 0

    def get_password(self, service, account):
        return self._kept().get(account)

    def set_password(self, service, account, password):
        Path(os.environ["TEST_KEYRING"]).write_text(json.dumps(self._kept() | {account: password}))

    def delete_password(self, service, account):
        kept = {key: each for key, each in self._kept().items() if key != account}
        Path(os.environ["TEST_KEYRING"]).write_text(json.dumps(kept))

    def _kept(self):
        file = Path(os.environ["TEST_KEYRING"])
        return json.loads(file.read_text()) if file.exists() else {}
