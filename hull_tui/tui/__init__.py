"""The terminal interface."""

from hull_tui.tui.app import HullApp
from hull_tui.workspace import Workspace


def run(workspace: Workspace) -> None:
    app = HullApp(workspace)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
