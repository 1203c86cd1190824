import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_has_every_file_and_runs_outside_the_checkout(tmp_path):
    target = tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--target", target]
    subprocess.run([*pip, ROOT], check=True)

    def files(folder):
        return {file.relative_to(folder) for file in folder.rglob("*.*") if file.suffix != ".pyc"}

    assert files(target / "hull_tui") == files(ROOT / "hull_tui")
    environment = os.environ | {"PYTHONPATH": str(target)}
    subprocess.run([target / "bin/hull", "demo", "--no-tui"], check=True, cwd=tmp_path, env=environment)
