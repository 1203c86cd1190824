"""Timing whole processes, and reporting medians."""

import json
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import tomli_w

HULL = str(Path(sys.executable).with_name("hull"))
PEERS = Path(os.environ.get("HULL_PEERS", ".venv-peers")).absolute()
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"} | {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "DRT_TELEMETRY": "0",
    "SLING_DISABLE_TELEMETRY": "true",
}


def timed(*command, **environment):
    """Seconds and peak resident MiB of one process."""
    stopwatch = [sys.executable, "-S", Path(__file__).with_name("stopwatch.py"), *command]
    done = subprocess.run(stopwatch, env=ENVIRONMENT | environment, input="", capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return tuple(map(float, done.stdout.split()))


class Hull:
    def __init__(self, folder, program=(HULL,), **sections):
        self.command = [*program, "--workspace", str(folder / "workspace")]
        (folder / "settings.toml").write_text(tomli_w.dumps(sections))
        self.timed("apply", str(folder / "settings.toml"), "-m", "Benchmark")

    def timed(self, *arguments):
        return timed(*self.command, *arguments)

    def row(self, sql):
        output = subprocess.check_output([*self.command, "query", sql, "--format", "jsonl"], env=ENVIRONMENT)
        return list(json.loads(output).values())


class Results:
    def __init__(self):
        self._samples = defaultdict(lambda: defaultdict(list))

    def add(self, job, contestant, sample):
        self._samples[job][contestant].append(sample)

    def report(self):
        for job, contestants in self._samples.items():
            medians = {name: [*map(statistics.median, zip(*each, strict=True))] for name, each in contestants.items()}
            figures = [f"{name} {_shown(*each)}" for name, each in medians.items()]
            peers = [each for each in medians if each != "hull" and "hull" in medians]
            ratios = [f"{medians[peer][0] / medians['hull'][0]:.2f}x" for peer in peers]
            print(f"{job}: {'; '.join(figures + ratios)}", flush=True)


def _shown(seconds, memory=None):
    return f"{seconds:.3g} s" + (f", {memory:.0f} MiB" if memory else "")


def expect_same(got, wanted):
    if [*map(int, got)] != [*map(int, wanted)]:
        sys.exit(f"Wrong result: {got}, where the source has {wanted}")
