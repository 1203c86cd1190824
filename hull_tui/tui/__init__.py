"""The terminal interface."""

import gc
import os
import sys

from hull_tui.api.backend import Backend
from hull_tui.api.chosen_backend import MissingTokenError


def run(backend: Backend | MissingTokenError) -> None:
    os.environ.setdefault("TEXTUAL_FPS", "120")  # a key's effect waits for the next frame
    # Importing makes many objects and no garbage. Frozen, they cost no later collection its time either.
    gc.disable()
    from hull_tui.tui.app import HullApp

    app = HullApp(backend)
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    # The screen gives up the interpreter at each read and write, and must soon have it back from a busy import.
    sys.setswitchinterval(0.001)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
