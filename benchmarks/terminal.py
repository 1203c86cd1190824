"""A program in a pseudo-terminal: keys go in, and the clock stops when a text comes out."""

import codecs
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time

from benchmarks.timer import ENVIRONMENT

ROWS, COLUMNS = 48, 160
_PATIENCE_SECONDS = 30
_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_UNFINISHED = re.compile(r"\x1b(\[[0-?]*[ -/]*)?\Z")


class Terminal:
    def __init__(self, command, home, **variables):
        """`home` takes the settings and caches that the program keeps."""
        self._screen, far_end = pty.openpty()
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
        environment = {key: value for key, value in ENVIRONMENT.items() if not key.startswith("XDG_")}
        environment |= {"HOME": str(home), "TERM": "xterm-256color", "COLUMNS": str(COLUMNS), "LINES": str(ROWS)}
        environment |= variables
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._output, self._unfinished, self._since = "", "", time.perf_counter()
        self._process = subprocess.Popen(
            command, stdin=far_end, stdout=far_end, stderr=far_end, env=environment, cwd=home, start_new_session=True
        )
        os.close(far_end)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._screen)

    def press(self, keys, until, patience=_PATIENCE_SECONDS):
        """Seconds from the keys to the text."""
        self._output, self._unfinished, self._since = "", "", time.perf_counter()
        os.write(self._screen, keys.encode())
        return self.wait_for(until, patience)

    def wait_for(self, text, patience=_PATIENCE_SECONDS):
        """Seconds from the last keys, or from the launch."""
        while not self.has_shown(text):
            if time.perf_counter() > self._since + patience or self.has_shown("Import failed") or not self._read(1):
                sys.exit(f"{self._process.args[0]} never showed {text!r}:\n{self._output[-4000:]}")
        return time.perf_counter() - self._since

    def has_shown(self, text):
        """Since the last keys."""
        return text in self._output

    def rest(self, seconds):
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0 and self._read(left):
            pass

    def _read(self, seconds):
        """False once the program has gone."""
        try:
            if select.select([self._screen], [], [], seconds)[0]:
                data = os.read(self._screen, 1 << 20)
                self._take(self._decode(data))
                return bool(data)
        except OSError:
            return False
        return True

    def _take(self, text):
        """Escapes are dropped as they come: doing so for all the output at each look would slow a long wait."""
        text = _ESCAPE.sub("", self._unfinished + text)
        cut = match.start() if (match := _UNFINISHED.search(text)) else len(text)
        self._output, self._unfinished = self._output + text[:cut], text[cut:]


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"
