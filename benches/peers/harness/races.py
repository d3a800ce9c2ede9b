"""Library workloads: our driver against a peer's, taking turns on one thread."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from .builds import build_ours
from .checks import correct_bits, no_wrong_value, usable_bits
from .drivers import Driver, started
from .programs import Command
from .report import Result

OURS = "chimera-he"
FAST_ROUNDS, SLOW_ROUNDS = 9, 3
THREAD_ROUNDS = 7
ARITHMETIC_BITS = 15.0
LOOKUP_VALUES = 1 << 16
# An error below one half rounds to the right integer.
LOOKUP_BITS = 1.0

# One side's results, under their JSON keys less the `ours_` or `peer_` in front.
Figures = dict[str, float | None]


@dataclass(frozen=True)
class Peer:
    name: str
    install: Callable[[], Command]


def median_times(drivers: list[Driver], rounds: int) -> list[float]:
    times = [[driver.ask("time") for driver in drivers] for _ in range(rounds)]
    return [median(column) for column in zip(*times, strict=True)]


def paired(ours: Figures, peer: Figures) -> Figures:
    sides = {"ours": ours, "peer": peer}
    return {f"{side}_{key}": sides[side][key] for key in ours for side in sides}


@dataclass(frozen=True)
class Arithmetic:
    """An operation of milliseconds, for which only time and precision count."""

    peer: Peer

    def measure(self, name: str) -> Result:
        peer_command, our_command = [*self.peer.install(), name], [*build_ours(), name]
        with (
            started(self.peer.name, peer_command) as peer,
            started(OURS, our_command) as ours,
        ):
            ours_s, peer_s = median_times([ours, peer], FAST_ROUNDS)
            ours_bits = correct_bits(ours, ARITHMETIC_BITS)
            peer_bits = correct_bits(peer, ARITHMETIC_BITS)
            ours.finish()
            peer.finish()
        details = {"ours_bits": ours_bits, "peer_bits": peer_bits}
        note = f"{ours_bits:.1f} bits against {peer_bits:.1f}"
        return Result(name, ours_s, self.peer.name, peer_s, details, note)


@dataclass(frozen=True)
class SlowRace(ABC):
    """An operation of seconds, where set-up, memory and a second thread count too."""

    peer: Peer

    @abstractmethod
    def check(self, driver: Driver) -> Figures:
        """Fail unless the latest answer is right, and return how right it is."""

    @abstractmethod
    def describe(self, details: Figures, ours_s: float, peer_s: float) -> str:
        """The part of the table's note that is this workload's own."""

    def measure(self, name: str) -> Result:
        peer_command, our_command = [*self.peer.install(), name], [*build_ours(), name]
        # One is ready before the other starts, so each sets up on an idle machine.
        with (
            started(self.peer.name, peer_command) as peer,
            started(OURS, our_command) as ours,
        ):
            ours_s, peer_s = median_times([ours, peer], SLOW_ROUNDS)
            checked = paired(self.check(ours), self.check(peer))
            ours_setup_s, peer_setup_s = ours.ask("setup"), peer.ask("setup")
            ours_rss, peer_rss = ours.finish(), peer.finish()
        # The machine's speed drifts, so the speed-up too comes from taking turns.
        with (
            started(OURS, our_command) as one,
            started(OURS, our_command, threads=2) as two,
        ):
            one_thread_s, two_threads_s = median_times([one, two], THREAD_ROUNDS)
            self.check(two)
            one.finish()
            two.finish()

        details = {
            **checked,
            "ours_setup_s": ours_setup_s,
            "peer_setup_s": peer_setup_s,
            "ours_peak_rss_bytes": ours_rss,
            "peer_peak_rss_bytes": peer_rss,
            "ours_two_threads_s": two_threads_s,
            "two_thread_speed_up": round(one_thread_s / two_threads_s, 2),
        }
        note = (
            f"{self.describe(checked, ours_s, peer_s)}; "
            f"set-up {ours_setup_s:.1f} s against {peer_setup_s:.1f}; "
            f"peak {ours_rss / 2**30:.1f} GiB against {peer_rss / 2**30:.1f}; "
            f"two threads {one_thread_s / two_threads_s:.2f}x one"
        )
        return Result(name, ours_s, self.peer.name, peer_s, details, note)


@dataclass(frozen=True)
class Bootstrap(SlowRace):
    min_usable_bits: int
    min_bits: int

    def check(self, driver: Driver) -> Figures:
        return {
            "bits": correct_bits(driver, self.min_bits),
            "usable_bits": usable_bits(driver, self.min_usable_bits),
        }

    def describe(self, details: Figures, ours_s: float, peer_s: float) -> str:
        return (
            f"{details['ours_bits']:.1f} bits against {details['peer_bits']:.1f}; "
            f"{details['ours_usable_bits']:.0f} usable bits "
            f"against {details['peer_usable_bits']:.0f}"
        )


class Lookup(SlowRace):
    def check(self, driver: Driver) -> Figures:
        wrong = no_wrong_value(driver)
        # The peer's decryption rounds to integers, so it shows no precision.
        bits = correct_bits(driver, LOOKUP_BITS) if driver.name == OURS else None
        return {"bits": bits, "wrong": wrong}

    def describe(self, details: Figures, ours_s: float, peer_s: float) -> str:
        ours_ms, peer_ms = (1e3 * s / LOOKUP_VALUES for s in (ours_s, peer_s))
        return f"{ours_ms:.3f} ms a value against {peer_ms:.3f}; no wrong value"
