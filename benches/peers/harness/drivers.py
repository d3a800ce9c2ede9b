"""The harness's end of the driver protocol."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from .errors import HarnessError
from .programs import Command, number, thread_limit, wait_for_peak_rss


@dataclass(frozen=True)
class Driver:
    """A running program that answers each one-line request with one line."""

    name: str
    process: subprocess.Popen[bytes]

    def read(self) -> str:
        assert self.process.stdout is not None
        if line := self.process.stdout.readline():
            return line.decode(errors="replace").strip()
        self.finish()  # A failed exit says more than the message below.
        raise HarnessError(f"the {self.name} driver stopped without answering")

    def ask_text(self, request: str) -> str:
        assert self.process.stdin is not None
        with suppress(BrokenPipeError):  # `read` reports a driver that has stopped.
            self.process.stdin.write(f"{request}\n".encode())
        return self.read()

    def ask(self, request: str) -> float:
        source = f"the {self.name} driver, asked for `{request}`,"
        return number(self.ask_text(request), source)

    def finish(self) -> int:
        """End the driver's input, and return its peak resident bytes."""
        assert self.process.stdin is not None
        self.process.stdin.close()
        return wait_for_peak_rss(self.process, f"the {self.name} driver")


@contextmanager
def started(name: str, command: Command, threads: int = 1) -> Iterator[Driver]:
    """Start a driver and wait until it is ready; on leaving, kill it if it runs."""
    with subprocess.Popen(
        command,
        env={**os.environ, **thread_limit(threads)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as process:
        try:
            driver = Driver(name, process)
            if (line := driver.read()) != "ready":
                raise HarnessError(f"the {name} driver said {line!r}, not 'ready'")
            yield driver
        finally:
            process.kill()
