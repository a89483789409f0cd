"""Running Python in a new process."""

import os
import subprocess
import sys


def run_python(*arguments, path=None, cwd=None):
    """What the process prints. `path` is a folder that it may also import from."""
    environment = os.environ | ({"PYTHONPATH": str(path)} if path else {})
    done = subprocess.run([sys.executable, *arguments], env=environment, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
