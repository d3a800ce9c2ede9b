"""The ways in which a workload can fail."""


class HarnessError(Exception):
    """A build failed, a program misbehaved or an answer was wrong."""


class UnavailableError(HarnessError):
    """A data set or an installer that the workload needs is not on this machine."""
