"""The `hull` command, for scripts that test it from outside. It first moves a new HULL_WORKSPACE to a lake.

HULL_TEST_CATALOG is the URL of the PostgreSQL database for that.
"""

import os
import sys
from contextlib import closing
from pathlib import Path

from hull_tui.api.lake import LakeChoice
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.cli import main
from hull_tui.hub.storage.lake.connection import EXTENSIONS_VARIABLE

if __name__ == "__main__":
    os.environ[EXTENSIONS_VARIABLE] = f"{sys.prefix}/duckdb-extensions"
    if not (folder := Path(os.environ["HULL_WORKSPACE"])).exists():
        with closing(Workspace(folder)) as workspace:
            choice = LakeChoice(catalog_url=os.environ["HULL_TEST_CATALOG"], data_path=str(folder / "lake"))
            workspace.lake.move_in(choice, Cancel())
    main()
