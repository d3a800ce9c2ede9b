"""Running other programs and reading what they report."""

import math
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from .errors import HarnessError

PEERS = Path(__file__).resolve().parent.parent
ROOT = PEERS.parent.parent

Command = Sequence[str | Path]


def thread_limit(threads: int) -> dict[str, str]:
    """The environment variables that hold rayon and OpenMP to `threads`."""
    return {"RAYON_NUM_THREADS": str(threads), "OMP_NUM_THREADS": str(threads)}


def output_of(
    command: Command, cwd: Path = ROOT, env: Mapping[str, str] | None = None
) -> str:
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        shown = " ".join(map(str, command))
        raise HarnessError(f"`{shown}` exited with status {done.returncode}")
    return done.stdout


def wait_for_peak_rss(process: subprocess.Popen[bytes], name: str) -> int:
    """Wait for `process` to succeed, and return its peak resident bytes."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = code = os.waitstatus_to_exitcode(status)
    if code == -signal.SIGKILL:
        raise HarnessError(f"{name} was killed, probably for lack of memory")
    if code != 0:
        raise HarnessError(f"{name} exited with status {code}")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def number(text: str, source: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise HarnessError(f"{source} gave {text!r} where a finite number was expected")
