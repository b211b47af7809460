"""Runs the executable, which the variable GRIDWRIGHT names."""

import os
import shlex
import subprocess
from pathlib import Path

GRIDWRIGHT = Path(os.environ["GRIDWRIGHT"]).resolve()


def finished(words, code):
    command = [GRIDWRIGHT, *shlex.split(words)]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == code, ran.stderr
    return ran


def run(words, code=0):
    """Gives what it printed, or for a failure its message."""
    ran = finished(words, code)
    return ran.stderr if code else ran.stdout


def told(words):
    """Gives the summary of a run that succeeds."""
    return finished(words, 0).stderr


def index(words, out="out"):
    run(f"index {words} {out}")
    run(f"verify {out}")


def refused(words, *causes):
    message = run(f"index {words} refused", code=1)
    assert all(cause in message for cause in causes), message
    assert not Path("refused").exists()
